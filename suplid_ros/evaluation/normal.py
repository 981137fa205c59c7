"""Measure on driving that holds no anomaly: false alarms and, given labels, the model's mIoU."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suplid_ros.base.progress import Progress, silent
from suplid_ros.base.threads import ahead
from suplid_ros.datasets.legends import membership
from suplid_ros.datasets.scenes import Scene
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.result import Result
from suplid_ros.evaluation.metrics import Metrics
from suplid_ros.evaluation.sharing import score_under_each
from suplid_ros.images.pixels import Pixels


@dataclass
class Alarms:
    frames: int = 0
    flagged_frames: int = 0
    on_road_frames: int = 0
    regions: int = 0
    on_road_regions: int = 0

    def add(self, result: Result) -> None:
        on_road = sum(region.on_road for region in result.regions)
        self.frames += 1
        self.flagged_frames += bool(result.regions)
        self.on_road_frames += bool(on_road)
        self.regions += len(result.regions)
        self.on_road_regions += on_road

    def metrics(self) -> Metrics:
        return Metrics(
            on_road_frames=self.on_road_frames,
            on_road_per_1000=1000 * self.on_road_regions / self.frames,
            regions_per_1000=1000 * self.regions / self.frames,
            flagged_frames=self.flagged_frames,
            frames=self.frames,
        )


def evaluate_scenes(
    name: str, scenes: Sequence[Scene], detectors: Sequence[Detector], progress: Progress = silent
) -> list[Metrics]:
    """mIoU is over the set's own labels: where one covers several classes, any of them is right."""
    classes = len(detectors[0].class_names)
    confusion = np.zeros((len(detectors), 256, classes), int)
    alarms = [Alarms() for _ in detectors]
    frames = ahead((scene, *scene.read()) for scene in scenes)
    for scene, rgb, ids in progress(frames, name, len(scenes)):
        for index, result in enumerate(score_under_each(rgb, detectors)):
            alarms[index].add(result)
            if scene.labels:
                pairs = (ids.astype(int) * classes + result.classes).ravel()
                confusion[index] += np.bincount(pairs, minlength=256 * classes).reshape(256, -1)

    legend = next((scene for scene in scenes if scene.labels), scenes[0]).legend
    members = membership(legend, detectors[0].class_names)
    members[members.all(1)] = False  # A label that allows every class cannot be got wrong.
    return [
        tally.metrics() | Metrics(miou=_mean_iou(counts, members))
        for tally, counts in zip(alarms, confusion, strict=True)
    ]


def _mean_iou(confusion: Pixels, members: Pixels) -> float:
    present = members.any(1) & confusion.any(1)
    by_label = confusion[present] @ members[present].T
    right = by_label.diagonal()
    iou = right / (confusion[present].sum(1) + by_label.sum(0) - right)
    return 100 * float(iou.mean()) if len(iou) else 0.0
