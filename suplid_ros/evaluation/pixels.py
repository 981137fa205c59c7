"""Pixel metrics pooled over a data set, from a histogram whose size is fixed."""

import math

import numpy as np
import torch
from torch import Tensor

from suplid_ros.datasets.benchmarks import ANOMALY
from suplid_ros.evaluation.metrics import Metrics

# Bins are even in asinh(score / FINEST), so each is 0.05% of its score wide, whatever the range.
FINEST, LARGEST, BINS_PER_UNIT = 1e-6, 1e6, 2048
MIDDLE = math.ceil(math.asinh(LARGEST / FINEST) * BINS_PER_UNIT) + 1
BINS = 2 * MIDDLE


def count_pixels(score: Tensor, labels: Tensor) -> Tensor:
    """2 x BINS: the normal and the anomalous pixels of one frame. Add these up over frames."""
    scaled = score.clamp(-LARGEST, LARGEST).div_(FINEST)
    size = scaled.abs()
    # asinh, written out because torch's own is not vectorised.
    bins = (
        size.add_(scaled.square().add_(1).sqrt_())
        .log_()
        .copysign_(scaled)
        .mul_(BINS_PER_UNIT)
        .add_(MIDDLE)
        .int()
    )
    bins += labels.clamp(max=ANOMALY + 1).int() * BINS
    return torch.bincount(bins.flatten(), minlength=3 * BINS)[: 2 * BINS].view(2, BINS).cpu()


def pixel_metrics(counts: Tensor) -> Metrics:
    """In percent. With TP and FP for the anomalous and the normal pixels above a threshold:

    precision = TP / (TP + FP), recall = TP / anomalous, false positive rate = FP / normal
    AP     the sum, over thresholds, of precision times the gain in recall
    FPR95  the false positive rate where recall first reaches 95%
    AUROC  the chance that an anomalous pixel outscores a normal one
    F1     2 TP / (TP + FP + anomalous)
    """
    normal, anomalous = counts.flip(1).double().numpy()
    false, true = normal.cumsum(), anomalous.cumsum()
    f1 = 2 * true / (true + false + true[-1])
    best = int(f1.argmax())  # The highest threshold wins a tie.
    return Metrics(
        ap=100 * float(anomalous @ (true / np.maximum(true + false, 1)) / true[-1]),
        fpr95=100 * float(false[np.argmax(true >= 0.95 * true[-1])] / false[-1]),
        auroc=100 * float(normal @ (true - anomalous / 2) / (true[-1] * false[-1])),
        best_f1=100 * float(f1[best]),
        best_threshold=FINEST * math.sinh((BINS - 1 - best - MIDDLE) / BINS_PER_UNIT),
    )
