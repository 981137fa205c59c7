"""Turn unlabelled examples of normal into coreset rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from suplid_ros.coreset.file import Coreset, Rows
from suplid_ros.coreset.reservoir import Reservoir
from suplid_ros.coreset.scorer import Scorer
from suplid_ros.coreset.selection import cluster_centres, select
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.embedder import Embedder, Segments
from suplid_ros.images.pixels import Pixels, size_of
from suplid_ros.learning.gathering import CALIBRATION_SAMPLE, CLASS_POOL, ENERGY, Gathered, storable
from suplid_ros.learning.preview import Preview
from suplid_ros.models.base import Prediction
from suplid_ros.scoring.pooling import mean_by_label
from suplid_ros.settings.commands import BuildSettings

STRANGE = 0.5  # Superpixels that score above this are not yet well covered.
TAUGHT_ROWS = 2000
# One drive is more uniform than the world, and calibrating on it alone would be too tight.
OWN_SAMPLE = CALIBRATION_SAMPLE // 4
CLUSTERS = 16  # From scratch, these stand in for classes.


@dataclass(frozen=True)
class Example:
    name: str
    rgb: Pixels
    prediction: Prediction
    segments: Segments
    labels: Tensor  # The model's own class for each segment.


@dataclass(frozen=True)
class Lesson:
    examples: Iterable[Example]
    held_out: Reservoir
    recipe: BuildSettings
    provenance: dict[str, Any]
    generator: torch.Generator
    preview: Preview = field(default_factory=Preview)

    def added_to(self, base: Detector) -> Coreset:
        """The base's coreset, with rows for whatever it finds strange."""
        embeddings, confidences, labels = self._strange_to(base).columns()
        parts = [base.coreset.rows]
        for label in labels.unique().tolist():
            mine = labels == label
            if mine.sum() >= 3:
                pool = embeddings[mine], confidences[mine, ENERGY]
                quota = max(3, TAUGHT_ROWS * int(mine.sum()) // len(labels))
                rows = select(
                    *pool,
                    label,
                    self._selection("random"),
                    quota,
                    base.settings.k,
                    self.recipe.seed,
                )
                parts.append(replace(rows, taught=torch.ones_like(rows.taught)))
        old = base.coreset.sample_embeddings, base.coreset.sample_confidences
        pairs = zip(self.held_out.columns(), old, strict=True)
        sample = [torch.cat([own[:OWN_SAMPLE], rest])[:CALIBRATION_SAMPLE] for own, rest in pairs]
        return replace(
            base.coreset,
            rows=Rows.joined(parts),
            sample_embeddings=sample[0],
            sample_confidences=sample[1],
            provenance=self.provenance | {"extends": base.coreset.provenance},
        )

    def from_scratch(self, embedder: Embedder) -> Coreset:
        examples = list(self.examples)
        pool = Reservoir(4 * CLASS_POOL, self.generator)
        for example in examples:
            pool.add(*storable(example.segments, example.segments.sizes > 0))
        embeddings, confidences = pool.columns()
        centres = cluster_centres(embeddings, min(CLUSTERS, len(embeddings)), self.recipe.seed)
        clusters = (embeddings.float() @ centres.T).argmax(1)
        classes = {label: Reservoir(CLASS_POOL, self.generator) for label in range(len(centres))}
        for label, members in classes.items():
            members.add(embeddings[clusters == label], confidences[clusters == label])
        gathered = Gathered(classes, self.held_out, embedder.model, self.provenance)
        coreset = gathered.select(self._selection("diverse"), embedder.settings, self.recipe.seed)
        # With nothing else to compare with, the strangest things are those least like the rest.
        scorer = Scorer(coreset, embedder.settings, embedder.model.device)
        for example in examples:
            segments = example.segments
            scores = scorer(segments.embeddings, scorer.own_confidence(segments.confidences))
            self.preview.offer(example.name, example.rgb, segments, scores)
        return coreset

    def _strange_to(self, base: Detector) -> Reservoir:
        strange = Reservoir(CLASS_POOL, self.generator)
        alarming = max(base.settings.threshold - STRANGE, STRANGE)
        for example in self.examples:
            scores = _scores(example, base)
            self.preview.offer(example.name, example.rgb, example.segments, scores)
            # Stranger superpixels are likelier to be kept. Otherwise a large, mildly odd area
            # would crowd out a small, alarming one.
            chance = ((scores - STRANGE) / alarming).clamp(0, 1) ** 2
            draws = torch.rand(len(scores), generator=self.generator).to(scores.device)
            keep = (example.segments.sizes > 0) & (draws < chance)
            strange.add(*storable(example.segments, keep), example.labels[keep].cpu())
        return strange

    def _selection(self, usual: str) -> str:
        return usual if self.recipe.selection == "auto" else self.recipe.selection


def _scores(example: Example, detector: Detector) -> Tensor:
    """Each segment's mean of the detector's whole score, the outlier head's part included."""
    segments = example.segments
    confidence = detector.scorer.own_confidence(segments.confidences)[:, None]
    score = detector.judge(
        example.prediction, replace(segments, confidences=confidence), size_of(segments.labels)
    )
    return mean_by_label(score[None], segments.labels, len(segments.sizes))[0][:, 0]
