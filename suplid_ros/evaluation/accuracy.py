"""Score a benchmark under many settings, with one pass of the network over each frame."""

import tempfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from typing import Any

import numpy as np
import torch
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress, silent
from suplid_ros.base.threads import ahead
from suplid_ros.datasets.benchmarks import ANOMALY, NORMAL, Benchmark
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.embedder import Segments
from suplid_ros.detection.result import Result
from suplid_ros.evaluation.components import ANOMALY_TRACK, OBSTACLE_TRACK, ComponentScores
from suplid_ros.evaluation.pixels import BINS, count_pixels, pixel_metrics
from suplid_ros.images.pixels import Pixels
from suplid_ros.models.base import Prediction
from suplid_ros.runtime.transfers import upload

Metrics = dict[str, Any]


class PixelCounts:
    """Pixel counts under one detector's settings."""

    def __init__(self) -> None:
        self.counts = torch.zeros(2, BINS, dtype=torch.int64)
        self.flagged = np.zeros(2, int)  # Normal and anomalous pixels in the detector's own mask.
        self.frames = 0

    def add(self, counts: Tensor, flagged: Pixels) -> None:
        self.counts += counts
        self.flagged += flagged
        self.frames += 1

    @property
    def is_usable(self) -> bool:
        return bool(self.counts.any(1).all())

    def metrics(self) -> Metrics:
        f1 = 200 * self.flagged[ANOMALY] / (self.flagged.sum() + int(self.counts[ANOMALY].sum()))
        return pixel_metrics(self.counts) | {"f1": float(f1), "frames": self.frames}


@torch.no_grad()
def score_under_each(rgb: Pixels, detectors: Sequence[Detector]) -> Iterator[tuple[Tensor, Result]]:
    """Detectors of one model share its prediction, and their superpixels where they can."""
    frame = upload(rgb, detectors[0].device)
    predictions: dict[int, Prediction] = {}
    cuts: dict[tuple[Any, ...], Segments] = {}
    for detector in detectors:
        settings, embedder = detector.settings, detector.embedder
        if settings.input_size not in predictions:
            predictions[settings.input_size] = embedder.predict(frame)
        prediction = predictions[settings.input_size]
        key = (
            settings.input_size,
            settings.superpixels,
            settings.N,
            settings.confidence,
            embedder.per_pixel,
        )
        if key not in cuts:
            cuts[key] = embedder.embed(frame, prediction)
        score = detector.score(cuts[key], (rgb.shape[0], rgb.shape[1]))
        yield score, detector.result(rgb, score, prediction.class_logits, score.sum().isfinite())


def evaluate(
    benchmark: Benchmark,
    detectors: Sequence[Detector],
    tuned_on: Sequence[str] = (),
    progress: Progress = silent,
) -> list[Metrics]:
    """Each detector's metrics. Under "untuned" are those without the frames that match `tuned_on`.

    The first detector gets component metrics too. They need the best threshold, which is known
    only at the end, so its score maps wait on disk.
    """
    everything, untuned = ([PixelCounts() for _ in detectors] for _ in range(2))
    samples = benchmark.labelled
    with tempfile.TemporaryFile() as spool:
        frames = ahead((sample, *benchmark.read(sample)) for sample in samples)
        for sample, rgb, labels in progress(frames, benchmark.name, len(samples)):
            is_untuned = not any(
                fnmatch(f"{benchmark.name}/{sample.name}", pattern) for pattern in tuned_on
            )
            truth = upload(labels, detectors[0].device)
            for index, (score, result) in enumerate(score_under_each(rgb, detectors)):
                counts = (
                    count_pixels(score, truth),
                    np.bincount(labels[result.mask], minlength=2)[[NORMAL, ANOMALY]],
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
            components.add(np.load(spool) > metrics[0]["best_threshold"], np.load(spool))
    metrics[0] |= components.metrics()
    if tuned_on and untuned[0].is_usable:
        for entry, tally in zip(metrics, untuned, strict=True):
            entry["untuned"] = tally.metrics()
    return metrics
