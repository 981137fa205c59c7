"""How far past normal each score puts an anomaly, so that each gets a threshold that suits it.

Calibration gives every score the same 0 and 1. But a logarithm goes on rising where a product of
probabilities levels off, so the same cow scores 2.5 under one and 1.2 under another.
"""

from typing import NamedTuple


class Reach(NamedTuple):
    """By the kind of confidence."""

    logit: float  # Energy and the highest logit.
    probability: float  # The others, which are made from the softmax.
    none: float


# Near the thresholds of best F1 on the tuning frames, averaged over `streets` and `novelty`.
REACHES = {
    "direct": Reach(1.65, 1.3, 1.2),
    "mahalanobis": Reach(1.55, 1.3, 1.0),
    "knn": Reach(1.35, 1.25, 0.95),
    "nnguide": Reach(1.25, 1.25, 1.05),
    "none": Reach(1.35, 1.0, 1.0),
    "distance": Reach(1.2, 1.0, 0.9),
    "weighted": Reach(1.05, 0.95, 0.9),
}
OUTLIER_REACH = 2.15  # Of the outlier head's evidence.


def reach(guidance: str, confidence: str, outlier_share: float) -> float:
    row = REACHES[guidance]
    by_confidence = {"energy": row.logit, "max_logit": row.logit, "none": row.none}
    suplid = by_confidence.get(confidence, row.probability)
    return (1 - outlier_share) * suplid + outlier_share * OUTLIER_REACH
