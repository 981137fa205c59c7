"""Fit a model folder: a head on the frozen backbone, and its coreset."""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress, silent
from suplid_ros.datasets.sampling import choose_scenes, views
from suplid_ros.datasets.scenes import Scene, class_names_of
from suplid_ros.detection.embedder import Embedder
from suplid_ros.learning.gathering import (
    FRAMES,
    Predicted,
    chosen_selection,
    gather_from,
    is_augmented,
)
from suplid_ros.learning.training import train_head
from suplid_ros.learning.view_store import Extracted, ViewStore
from suplid_ros.models.dinov2 import DEFAULT_BACKBONE, Dinov2
from suplid_ros.models.frozen import FittedModel
from suplid_ros.models.head import CORESET_FILE, HEAD_FILE, HeadFacts, save_head, tapped_layers
from suplid_ros.runtime.devices import choose_device
from suplid_ros.runtime.transfers import upload
from suplid_ros.settings.commands import BuildSettings
from suplid_ros.settings.detector import CONFIDENCES, Settings

MODEL_FILES = (HEAD_FILE, CORESET_FILE)
INPUT_SIZE = 1400  # The GPU's, so that a head does not depend on where it was fitted.
PATCHES, MOST_PER_VIEW = 480_000, 2000  # About 1 GB in all.
PURITY = 0.9  # The share of a patch that one label must cover.


def fit_model(
    folders: Sequence[Path],
    output: Path,
    settings: Settings,
    recipe: BuildSettings,
    progress: Progress = silent,
) -> None:
    split = choose_scenes(folders, recipe, recipe.frames or FRAMES)
    scenes, class_names = split.learning, class_names_of(split.learning)
    provenance = recipe.provenance(folders, len(scenes))
    settings = settings.changed(input_size=settings.input_size or INPUT_SIZE)
    source = settings.backbone or DEFAULT_BACKBONE
    backbone = Dinov2(source, choose_device(settings.device))

    # Both files are finished before either takes its place, since one is no use without the other.
    with tempfile.TemporaryDirectory(dir=output, prefix=".") as name:
        draft, store = Path(name), ViewStore(Path(name))
        patches, allowed = _extract(
            backbone, scenes, class_names, settings, recipe.seed, store, progress
        )
        head = train_head(patches, allowed, class_names, backbone.device, recipe.seed, progress)
        del patches
        recorded = DEFAULT_BACKBONE if Path(source).is_dir() else source
        save_head(head, HeadFacts(class_names, recorded, backbone.fingerprint, provenance), draft)

        model = FittedModel(draft, source, backbone.device)
        embedder = Embedder(model, settings, CONFIDENCES)
        stored = map(store.get, range(len(scenes)))
        predicted = (Predicted(view, model.from_patches(patches)) for view, patches in stored)
        learning = progress(predicted, "Embedding", len(scenes))
        gathered = gather_from(learning, split, embedder, provenance, recipe.seed, progress)
        coreset = gathered.select(
            chosen_selection(embedder, recipe), settings, recipe.seed, progress
        )
        dataclasses.replace(coreset, model=output.resolve().name).save(draft / CORESET_FILE)
        for file in MODEL_FILES:
            (draft / file).replace(output / file)


@torch.no_grad()
def _extract(
    backbone: Dinov2,
    scenes: list[Scene],
    class_names: Sequence[str],
    settings: Settings,
    seed: int,
    store: ViewStore,
    progress: Progress,
) -> tuple[Tensor, Tensor]:
    """Patches from each scene, plain and augmented. One of the two is stored for the coreset."""
    generator = torch.Generator().manual_seed(seed)
    quota = max(1, min(MOST_PER_VIEW, PATCHES // (2 * len(scenes))))
    both_ways = views(scenes * 2, [False] * len(scenes) + [True] * len(scenes), seed)
    samples = []
    for number, view in enumerate(progress(both_ways, "Extracting", 2 * len(scenes))):
        frame = upload(view.rgb, backbone.device)
        patches = backbone(frame, settings.input_size, tapped_layers(backbone.depth)).half().cpu()
        augmented, index = divmod(number, len(scenes))
        if augmented == is_augmented(index):
            store.put(index, Extracted(view, patches))
        samples.append(_sample_patches(Extracted(view, patches), class_names, quota, generator))
    patches, allowed = (torch.cat(column) for column in zip(*samples, strict=True))
    if len(patches) < 2:
        raise SuplidError("The frames have almost no labelled pixels. Check the label images.")
    return patches, allowed


def _sample_patches(
    extracted: Extracted, class_names: Sequence[str], quota: int, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Patches that have one label, rare labels favoured, and the classes that each may be."""
    (scene, _, ids), patches = extracted
    height, width = patches.shape[:2]
    fine = F.interpolate(
        torch.from_numpy(ids)[None, None], (4 * height, 4 * width), mode="nearest-exact"
    )
    fine = fine.view(height, 4, width, 4).transpose(1, 2).reshape(-1, 16).long()
    labels = fine.mode(1).values
    allowed = torch.from_numpy(scene.membership(class_names))[labels]
    usable = (allowed.any(1) & ((fine == labels[:, None]).float().mean(1) > PURITY)).nonzero()[:, 0]
    if len(usable) > quota:
        rarity = labels.bincount()[labels[usable]].rsqrt()
        usable = usable[rarity.multinomial(quota, generator=generator)]
    return patches.flatten(0, 1)[usable], allowed[usable]
