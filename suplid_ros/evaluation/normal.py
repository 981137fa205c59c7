"""Measure on labelled scenes that hold no anomaly: the model's mIoU, and false alarms."""

from collections.abc import Sequence

import numpy as np

from suplid_ros.base.progress import Progress, silent
from suplid_ros.base.threads import ahead
from suplid_ros.datasets.scenes import Scene
from suplid_ros.detection.detector import Detector
from suplid_ros.evaluation.metrics import Metrics
from suplid_ros.evaluation.sharing import score_under_each


def evaluate_normal(
    name: str, scenes: Sequence[Scene], detectors: Sequence[Detector], progress: Progress = silent
) -> list[Metrics]:
    """mIoU is over the set's own labels: where one covers several classes, any of them is right."""
    classes = len(detectors[0].class_names)
    confusion = np.zeros((len(detectors), 256, classes), int)
    alarms = np.zeros((len(detectors), 3), int)
    for rgb, ids in progress(ahead(scene.read() for scene in scenes), name, len(scenes)):
        for index, result in enumerate(score_under_each(rgb, detectors)):
            pairs = ids.astype(int) * classes + result.classes
            confusion[index] += np.bincount(pairs.ravel(), minlength=256 * classes).reshape(
                256, classes
            )
            regions = result.regions
            alarms[index] += sum(region.on_road for region in regions), len(regions), bool(regions)

    members = scenes[0].membership(detectors[0].class_names)
    metrics = []
    for counts, (on_road, anywhere, flagged) in zip(confusion, alarms.tolist(), strict=True):
        present = members.any(1) & counts.any(1)
        by_label = counts[present] @ members[present].T
        right = by_label.diagonal()
        iou = right / (counts[present].sum(1) + by_label.sum(0) - right)
        metrics.append(
            Metrics(
                miou=100 * float(iou.mean()) if len(iou) else 0.0,
                on_road_per_1000=1000 * on_road / len(scenes),
                regions_per_1000=1000 * anywhere / len(scenes),
                flagged_frames=flagged,
                frames=len(scenes),
            )
        )
    return metrics
