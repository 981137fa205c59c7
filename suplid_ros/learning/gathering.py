"""Build a coreset from labelled scenes of normal driving."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress, silent
from suplid_ros.coreset.file import Coreset, Rows
from suplid_ros.coreset.reservoir import Reservoir
from suplid_ros.coreset.selection import select
from suplid_ros.datasets.sampling import choose_scenes, views
from suplid_ros.datasets.scenes import Scene
from suplid_ros.detection.embedder import Embedder, Segments
from suplid_ros.images.pixels import Pixels
from suplid_ros.models.base import Model
from suplid_ros.runtime.transfers import upload
from suplid_ros.scoring.resampling import resize
from suplid_ros.settings.commands import BuildSettings
from suplid_ros.settings.detector import CONFIDENCES, Settings

CLASS_POOL = 2**16  # Most embeddings kept of one class, which bounds the memory.
CALIBRATION_SAMPLE = 6000
PAPER_FRAMES, FRAMES = 20, 400
ENERGY = CONFIDENCES.index("energy")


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
    paper = follows_paper(embedder)
    learning, calibrating = choose_scenes(
        folders, recipe, recipe.frames or (PAPER_FRAMES if paper else FRAMES)
    )
    generator = torch.Generator().manual_seed(recipe.seed)
    classes: dict[int, Reservoir] = defaultdict(lambda: Reservoir(CLASS_POOL, generator))
    held_out = Reservoir(CALIBRATION_SAMPLE, generator)

    def labelled(scenes: list[Scene], title: str) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        augmented = [not paper and index % 3 == 2 for index in range(len(scenes))]
        for view in progress(views(scenes, augmented, recipe.seed + 1), title, len(scenes)):
            yield _labelled_segments(embedder, *view)

    for embeddings, confidences, labels in labelled(learning, "Embedding"):
        for label in labels.unique().tolist():
            classes[label].add(embeddings[labels == label], confidences[labels == label])
    for embeddings, confidences, _ in labelled(calibrating, "Calibrating"):
        held_out.add(embeddings, confidences)
    provenance = recipe.provenance(folders, len(learning))
    return Gathered(classes, held_out, embedder.model, provenance)


def majority(classes: Tensor, segments: Segments, count: int) -> Tensor:
    """Each segment's commonest value in `classes`, a map of ids below `count` the labels' size."""
    votes = segments.labels.long() * count + classes
    return votes.flatten().bincount(minlength=len(segments.sizes) * count).view(-1, count).argmax(1)


def storable(segments: Segments, keep: Tensor) -> tuple[Tensor, Tensor]:
    """The embeddings and confidences of those segments, as a coreset stores them."""
    if not segments.checksum.isfinite():
        raise SuplidError("The model gave NaN or infinity for a frame. Check its weights.")
    return segments.embeddings[keep].half().cpu(), segments.confidences[keep].cpu()


@torch.no_grad()
def _labelled_segments(
    embedder: Embedder, scene: Scene, rgb: Pixels, ids: Pixels
) -> tuple[Tensor, Tensor, Tensor]:
    model = embedder.model
    frame = upload(rgb, model.device)
    prediction = embedder.predict(frame)
    segments = embedder.embed(frame, prediction)
    height, width = segments.labels.shape
    values = F.interpolate(
        upload(ids, model.device)[None, None], (height, width), mode="nearest-exact"
    )[0, 0]
    allowed = upload(scene.membership(model.class_names), model.device)[values.long()]
    # Where a label covers several of the model's classes, as CamVid's do, the model picks one.
    logits = resize(prediction.class_logits, (height, width), model.align_corners).permute(1, 2, 0)
    unlabelled = len(model.class_names)
    classes = (
        logits.masked_fill(~allowed, -torch.inf).argmax(2).masked_fill(~allowed.any(2), unlabelled)
    )
    labels = majority(classes, segments, unlabelled + 1)
    keep = (labels != unlabelled) & (segments.embeddings.norm(dim=1) > 0.5)
    return *storable(segments, keep), labels[keep].cpu()
