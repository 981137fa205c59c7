"""SegmentMeIfYouCan's component metrics (Chan et al., 2021): sIoU, PPV and mean F1."""

from typing import NamedTuple

import cv2
import numpy as np

from suplid_ros.datasets.benchmarks import ANOMALY, VOID
from suplid_ros.evaluation.metrics import Metrics
from suplid_ros.images.pixels import Pixels

LEVELS = np.arange(5, 16) / 20  # 0.25 to 0.75


class Smallest(NamedTuple):
    """The fewest pixels that a component must have to count."""

    predicted: int
    true: int


ANOMALY_TRACK, OBSTACLE_TRACK = Smallest(500, 100), Smallest(50, 10)


class ComponentScores:
    """Gathers a score for each true component, and one for each predicted component.

    sIoU     its pixels that are predicted / (its pixels + what those predictions spill on normal)
    PPV      its pixels that are anomalous / its pixels
    mean F1  2 found / (2 found + missed + false), averaged over LEVELS. A true component is found
             if its sIoU reaches the level, and a predicted one is false if its PPV does not.
    """

    def __init__(self, smallest: Smallest) -> None:
        self._smallest = smallest
        self.sious: list[float] = []
        self.ppvs: list[float] = []

    def add(self, flagged: Pixels, labels: Pixels) -> None:
        predicted = _components(flagged & (labels != VOID), self._smallest.predicted)
        true = _components(labels == ANOMALY, self._smallest.true)
        # A true component that is too small becomes void, along with what was predicted on it.
        counted = ((predicted > 0) | (true > 0)) & ~((labels == ANOMALY) & (true == 0))
        overlaps = np.zeros((true.max() + 1, predicted.max() + 1), int)
        np.add.at(overlaps, (true[counted], predicted[counted]), 1)
        for row in overlaps[1:]:
            # Touching predictions count against this component only where they lie on no other.
            spill = overlaps[0, 1:][row[1:] > 0].sum()
            self.sious.append(row[1:].sum() / (row.sum() + spill))
        self.ppvs += [column[1:].sum() / column.sum() for column in overlaps.T[1:] if column.any()]

    def metrics(self) -> Metrics:
        """In percent."""
        found = (np.array(self.sious)[:, None] >= LEVELS).sum(0)
        false = (np.array(self.ppvs)[:, None] < LEVELS).sum(0)
        counted = found + len(self.sious) + false
        f1 = 2 * found / counted.clip(min=1)
        siou, ppv, mean_f1 = (
            100 * float(np.mean(x)) for x in (self.sious or [0], self.ppvs or [0], f1)
        )
        return Metrics(siou=siou, ppv=ppv, mean_f1=mean_f1)


def _components(mask: Pixels, smallest: int) -> Pixels:
    """The 8-connected components that are large enough, numbered from 1."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    kept = stats[:, cv2.CC_STAT_AREA] >= smallest
    kept[0] = False
    return np.take(kept.cumsum() * kept, np.asarray(numbers, np.int32))
