"""Score embeddings against a coreset, on a scale that keeps its meaning as the settings change."""

import logging
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.coreset.file import Coreset, Rows
from suplid_ros.scoring.guidance import Measure, anomaly_score, make_measure
from suplid_ros.settings.detector import CONFIDENCES, Settings

log = logging.getLogger(__name__)


class Scorer:
    """Scores embeddings, and calibrates the result on the coreset's held-out normal sample:

    calibrated = (score - the sample's median) / (its 99th percentile - its median)
    """

    def __init__(self, coreset: Coreset, settings: Settings, device: torch.device) -> None:
        rows = _rows_in_use(coreset, settings.m)
        untaught = rows.where(~rows.taught)
        self.k = min(settings.k, len(untaught.labels) - 1)  # As the authors' code does.
        if self.k < settings.k:
            log.warning("k is %d, as the coreset has no more rows.", self.k)
        self._guidance, self._confidence = settings.guidance, settings.confidence
        # Format 1 files hold what was taught among their rows. Those lie close together, which
        # raises the LID of all that is far from them, so the lower of with and without is taken.
        banks = [untaught, rows] if rows.taught.any() else [rows]
        self._measures = [_measure(bank, settings.guidance, self.k, device) for bank in banks]

        confidence = self.own_confidence(coreset.sample_confidences)
        normal = self.raw(_unit(coreset.sample_embeddings).to(device), confidence.to(device))
        self.median, high = normal.quantile(0.5).item(), normal.quantile(0.99).item()
        self.spread = high - self.median
        if not 0 < self.spread < float("inf"):
            raise SuplidError(
                f"With guidance {settings.guidance} and confidence {settings.confidence}, "
                "normal scenes all get one score. "
                "Choose other scores, or build the coreset from more varied frames."
            )

    def __call__(self, embeddings: Tensor, confidence: Tensor) -> Tensor:
        return (self.raw(embeddings, confidence) - self.median) / self.spread

    def raw(self, embeddings: Tensor, confidence: Tensor) -> Tensor:
        measured = (measure(embeddings) for measure in self._measures)
        scores = (anomaly_score(d, confidence, self._guidance, self._confidence) for d in measured)
        return reduce(torch.minimum, scores)

    def own_confidence(self, all_five: Tensor) -> Tensor:
        if self._confidence == "none":
            return torch.ones_like(all_five[:, 0])
        return all_five[:, CONFIDENCES.index(self._confidence)]


def _rows_in_use(coreset: Coreset, m: int) -> Rows:
    if m > coreset.m:
        log.warning(
            "m is %d, as the coreset has no more rows a class. "
            "For %d, build one with `suplid coreset DATA --m %d -o FILE`.",
            coreset.m,
            m,
            m,
        )
    rows = coreset.rows.first(m)
    if (~rows.taught).sum() < 3:
        raise SuplidError(f"With m = {m} the coreset has fewer than three rows. Raise m.")
    return rows


def _measure(rows: Rows, guidance: str, k: int, device: torch.device) -> Measure:
    parts = _unit(rows.embeddings), rows.labels, rows.weights, rows.energies
    embeddings, labels, weights, energies = (part.to(device) for part in parts)
    return make_measure(guidance, embeddings, labels, weights, energies, k)


def _unit(stored: Tensor) -> Tensor:
    return F.normalize(stored.float())  # Storing as float16 moved the lengths a little.
