"""Combine the confidence S with the geometry of the coreset into an anomaly score.

SupLID is Udayangani et al., 2025, https://arxiv.org/abs/2511.18816.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.scoring.confidence import UNBOUNDED
from suplid_ros.scoring.neighbours import Search

CONFIDENCE_POWER = 1.5  # p in log LID - p log S.
TINY = 1e-6
RIDGE = 1e-3  # Added to the covariance, as a share of its mean variance, so that it inverts.

Measure = Callable[[Tensor], Tensor]


def make_measure(
    guidance: str, rows: Tensor, labels: Tensor, weights: Tensor, energies: Tensor, k: int
) -> Measure:
    """The function that takes each unit embedding z to this guidance's measure D.

    With c for a coreset row, w for its weight and e for its energy, D is:

        direct       the LID of z among its k nearest c
        weighted     the LID of z among the w c, over ranks 2 to k + 1
        distance     the mean distance from z to the w c, over those ranks
        knn          the mean of the k largest z . c
        nnguide      the mean of the k largest z . (e c)
        mahalanobis  the least Mahalanobis distance from z to a class's mean
        none         1
    """
    if guidance == "direct":
        return Search.by_distance(rows, None, k, "lid")
    if guidance == "weighted":
        return Search.by_distance(rows, weights, k, "lid", skip_nearest=True)
    if guidance == "distance":
        return Search.by_distance(rows, weights, k, "distance", skip_nearest=True)
    if guidance in ("knn", "nnguide"):
        search = Search.by_inner_product(
            rows, energies.clamp(min=TINY) if guidance == "nnguide" else None, k
        )
        return lambda embeddings: -search(embeddings)
    if guidance == "mahalanobis":
        return _mahalanobis(rows, labels)
    return lambda embeddings: embeddings.new_ones(len(embeddings), dtype=torch.float32)


def anomaly_score(
    measured: Tensor, confidence: Tensor, guidance: str, confidence_name: str
) -> Tensor:
    """Combine the measure D and the confidence S, so that higher is more anomalous.

    direct, mahalanobis               log D - 1.5 log S, with softplus on S if it is a logit
    weighted, distance, knn, nnguide  -S D
    weighted, with entropy            (1 - S) / D
    none                              -S
    """
    if guidance == "none":
        return -confidence
    if guidance in ("direct", "mahalanobis"):
        positive = F.softplus(confidence) if confidence_name in UNBOUNDED else confidence
        return measured.clamp(min=TINY).log() - CONFIDENCE_POWER * positive.clamp(min=TINY).log()
    if guidance == "weighted" and confidence_name == "entropy":
        return (1 - confidence) / measured
    # A negative confidence would turn the guidance round.
    return -confidence.clamp(min=TINY) * measured


def _mahalanobis(rows: Tensor, labels: Tensor) -> Measure:
    """The least distance to a class's mean, under the covariance that the classes share."""
    members = F.one_hot(labels.unique(return_inverse=True)[1]).double()
    means = members.T @ rows.double() / members.sum(0)[:, None]
    residuals = rows.double() - members @ means
    variances, axes = torch.linalg.eigh(residuals.T @ residuals / len(rows))
    whiten = axes / (variances + RIDGE * variances.mean().clamp(min=TINY)).sqrt()
    centres, whiten = (means @ whiten).float(), whiten.float()
    return lambda embeddings: torch.cdist(embeddings.float() @ whiten, centres).amin(1)
