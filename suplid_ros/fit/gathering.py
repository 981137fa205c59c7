"""Build a coreset from labelled scenes of normal driving."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress, silent
from suplid_ros.coreset.file import Coreset, Rows
from suplid_ros.coreset.reservoir import Reservoir
from suplid_ros.coreset.selection import select
from suplid_ros.datasets.legends import membership
from suplid_ros.datasets.sampling import Split, choose_scenes
from suplid_ros.datasets.scenes import Scene, find_scenes
from suplid_ros.datasets.synthesis.composing import changed_view, whole_view
from suplid_ros.datasets.synthesis.view import View
from suplid_ros.detection.embedder import Embedder, Segments
from suplid_ros.models.base import Model, Prediction
from suplid_ros.runtime.transfers import upload
from suplid_ros.scoring.resampling import resize
from suplid_ros.settings.commands import BuildSettings
from suplid_ros.settings.detector import CONFIDENCES, Settings

CLASS_POOL = 2**16  # Most embeddings kept of one class, which bounds the memory.
CALIBRATION_SAMPLE = 6000
PAPER_FRAMES, FRAMES = 20, 400
CHANGE_EVERY = 3
LEAST_SIDE = 840  # Smaller photos are enlarged to this, unless the model enlarges them itself.
ENERGY = CONFIDENCES.index("energy")


class Predicted(NamedTuple):
    view: View
    prediction: Prediction


class Samples(NamedTuple):
    """Superpixels, as a coreset stores them."""

    embeddings: Tensor
    confidences: Tensor


@dataclass(frozen=True)
class Gathered:
    """Embeddings and confidences, from which a coreset of any selection can be made."""

    classes: Mapping[int, Reservoir]
    held_out: Reservoir
    model: Model
    provenance: dict[str, Any]

    def select(
        self, selection: str, settings: Settings, seed: int, progress: Progress = silent
    ) -> Coreset:
        labels = sorted(label for label, pool in self.classes.items() if len(pool) >= 3)
        if not labels or len(self.held_out) < 2:
            raise SuplidError(
                "The frames hold too few superpixels of the model's classes. "
                "Give more or larger frames."
            )
        parts = []
        for label in progress(labels, "Selecting", len(labels)):
            embeddings, confidences = self.classes[label].columns()
            parts.append(
                select(
                    embeddings,
                    confidences[:, ENERGY],
                    label,
                    selection,
                    settings.m,
                    settings.k,
                    seed,
                )
            )
        sample, confidences = self.held_out.columns()
        provenance = self.provenance | {"selection": selection, "k": settings.k}
        return Coreset(
            Rows.joined(parts),
            sample,
            confidences,
            self.model.name,
            self.model.fingerprint,
            settings.m,
            provenance,
            examples=sample[:0],
        )


def follows_paper(embedder: Embedder) -> bool:
    return embedder.settings.guidance != "direct"


def chosen_selection(embedder: Embedder, recipe: BuildSettings) -> str:
    if recipe.selection != "auto":
        return recipe.selection
    return "lid" if follows_paper(embedder) else "diverse"


def build_coreset(
    folders: Sequence[Path],
    model: Model,
    settings: Settings,
    recipe: BuildSettings,
    progress: Progress = silent,
) -> Coreset:
    embedder = Embedder(model, settings, CONFIDENCES)
    gathered = gather(folders, embedder, recipe, progress)
    return gathered.select(chosen_selection(embedder, recipe), settings, recipe.seed, progress)


def gather(
    folders: Sequence[Path], embedder: Embedder, recipe: BuildSettings, progress: Progress = silent
) -> Gathered:
    split = choose_scenes(
        [find_scenes(folder) for folder in folders],
        recipe,
        recipe.frames or (PAPER_FRAMES if follows_paper(embedder) else FRAMES),
    )
    learning = predicted_views(split.learning, embedder, recipe.seed)
    return gather_from(
        progress(learning, "Embedding", len(split.learning)),
        split,
        embedder,
        recipe.provenance(folders, len(split.learning)),
        recipe.seed,
        progress,
    )


def gather_from(
    learning: Iterable[Predicted],
    split: Split,
    embedder: Embedder,
    provenance: dict[str, Any],
    seed: int,
    progress: Progress,
) -> Gathered:
    """`learning` has been through the network already. The calibrating scenes go through here."""
    generator = torch.Generator().manual_seed(seed)
    classes: dict[int, Reservoir] = defaultdict(lambda: Reservoir(CLASS_POOL, generator))
    held_out = Reservoir(CALIBRATION_SAMPLE, generator)
    for predicted in learning:
        samples, labels = _labelled_segments(embedder, predicted)
        for label in labels.unique().tolist():
            classes[label].add(*(column[labels == label] for column in samples))
    calibrating = predicted_views(split.calibrating, embedder, seed)
    for predicted in progress(calibrating, "Calibrating", len(split.calibrating)):
        held_out.add(*_labelled_segments(embedder, predicted)[0])
    return Gathered(classes, held_out, embedder.model, provenance)


@torch.no_grad()
def predicted_views(scenes: Sequence[Scene], embedder: Embedder, seed: int) -> Iterator[Predicted]:
    """Except for the paper's coreset, some scenes are shown as another camera would see them."""
    rng = np.random.default_rng(seed)
    for number, scene in enumerate(scenes, 1):
        if not follows_paper(embedder) and number % CHANGE_EVERY == 0:
            view = changed_view(scene, rng)
        else:
            view = View.of(scene) if embedder.model.most_zoom > 1 else whole_view(scene, LEAST_SIDE)
        yield Predicted(view, embedder.predict(upload(view.rgb, embedder.model.device)))


def majority(classes: Tensor, segments: Segments, count: int) -> Tensor:
    """Each segment's commonest value in `classes`, a map of ids below `count` the labels' size."""
    votes = segments.labels.long() * count + classes
    return votes.flatten().bincount(minlength=len(segments.sizes) * count).view(-1, count).argmax(1)


def storable(segments: Segments, keep: Tensor) -> Samples:
    if not segments.checksum.isfinite():
        raise SuplidError("The model gave NaN or infinity for a frame. Check its weights.")
    return Samples(segments.embeddings[keep].half().cpu(), segments.confidences[keep].cpu())


@torch.no_grad()
def _labelled_segments(embedder: Embedder, predicted: Predicted) -> tuple[Samples, Tensor]:
    """The superpixels that have a class, and those classes."""
    model, (view, prediction) = embedder.model, predicted
    frame = upload(view.rgb, model.device)
    segments = embedder.pool(frame, prediction, embedder.cut(frame))
    height, width = segments.labels.shape
    values = cv2.resize(view.ids, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    table = upload(membership(view.legend, model.class_names), model.device)
    allowed = table[upload(values.astype(int), model.device)]
    # Where a label covers several of the model's classes, as CamVid's do, the model picks one.
    logits = resize(prediction.class_logits, (height, width), model.align_corners).permute(1, 2, 0)
    unlabelled = len(model.class_names)
    classes = (
        logits.masked_fill(~allowed, -torch.inf).argmax(2).masked_fill(~allowed.any(2), unlabelled)
    )
    labels = majority(classes, segments, unlabelled + 1)
    keep = (labels != unlabelled) & (segments.embeddings.norm(dim=1) > 0.5)
    return storable(segments, keep), labels[keep].cpu()
