"""Score a benchmark under many settings, with one pass of the network over each frame."""

import tempfile
from collections.abc import Sequence
from fnmatch import fnmatch

import numpy as np
import torch
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress, silent
from suplid_ros.base.threads import ahead
from suplid_ros.datasets.benchmarks import ANOMALY, NORMAL, Benchmark
from suplid_ros.detection.detector import Detector
from suplid_ros.evaluation.components import ANOMALY_TRACK, OBSTACLE_TRACK, ComponentScores
from suplid_ros.evaluation.metrics import Metrics
from suplid_ros.evaluation.obstacles import count_obstacles
from suplid_ros.evaluation.pixels import BINS, count_pixels, pixel_metrics
from suplid_ros.evaluation.sharing import score_under_each
from suplid_ros.images.pixels import Pixels
from suplid_ros.runtime.transfers import upload


class Counts:
    """Pixels and obstacles, counted under one detector's settings."""

    def __init__(self) -> None:
        self.counts = torch.zeros(2, BINS, dtype=torch.int64)
        self.flagged = np.zeros(2, int)  # Normal and anomalous pixels in the detector's own mask.
        self.obstacles = np.zeros(4, int)
        self.frames = 0

    def add(self, counts: Tensor, flagged: Pixels, obstacles: Pixels) -> None:
        self.obstacles += obstacles
        self.counts += counts
        self.flagged += flagged
        self.frames += 1

    @property
    def is_usable(self) -> bool:
        return bool(self.counts.any(1).all())

    def metrics(self) -> Metrics:
        f1 = 200 * self.flagged[ANOMALY] / (self.flagged.sum() + int(self.counts[ANOMALY].sum()))
        large, large_found, small, small_found = self.obstacles.tolist()
        return pixel_metrics(self.counts) | Metrics(
            f1=float(f1),
            large=large,
            large_found=large_found,
            small=small,
            small_found=small_found,
            frames=self.frames,
        )


def evaluate(
    benchmark: Benchmark,
    detectors: Sequence[Detector],
    tuned_on: Sequence[str] = (),
    progress: Progress = silent,
) -> list[Metrics]:
    """Each detector's metrics. Under `untuned` are those without the frames that match `tuned_on`.

    The first detector gets component metrics too. They need the best threshold, which is known
    only at the end, so its score maps wait on disk.
    """
    everything, untuned = ([Counts() for _ in detectors] for _ in range(2))
    samples = benchmark.labelled
    with tempfile.TemporaryFile() as spool:
        frames = ahead((sample, *benchmark.read(sample)) for sample in samples)
        for sample, rgb, labels in progress(frames, benchmark.name, len(samples)):
            is_untuned = not any(
                fnmatch(f"{benchmark.name}/{sample.name}", pattern) for pattern in tuned_on
            )
            truth = upload(labels, detectors[0].device)
            for index, result in enumerate(score_under_each(rgb, detectors)):
                counts = (
                    count_pixels(result.scored.score, truth),
                    np.bincount(labels[result.mask], minlength=2)[[NORMAL, ANOMALY]],
                    count_obstacles(result.mask, labels),
                )
                for tallies in (everything, untuned) if is_untuned else (everything,):
                    tallies[index].add(*counts)
                if index == 0:
                    np.save(spool, result.score)
                    np.save(spool, labels)
        if not everything[0].is_usable:
            raise SuplidError(
                f"{benchmark.name} needs both normal (0) and anomalous (1) pixels in its labels."
            )

        metrics = [tally.metrics() for tally in everything]
        components = ComponentScores(
            OBSTACLE_TRACK if benchmark.has_small_obstacles else ANOMALY_TRACK
        )
        spool.seek(0)
        for _ in samples:
            components.add(np.load(spool) > metrics[0].best_threshold, np.load(spool))
    metrics[0] |= components.metrics()
    if tuned_on and untuned[0].is_usable:
        pairs = zip(metrics, untuned, strict=True)
        return [entry | Metrics(untuned=tally.metrics()) for entry, tally in pairs]
    return metrics
