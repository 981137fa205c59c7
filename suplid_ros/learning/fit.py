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
from suplid_ros.images.pixels import Pixels
from suplid_ros.learning.gathering import FRAMES, build_coreset
from suplid_ros.learning.training import train_head
from suplid_ros.models.dinov2 import DEFAULT_BACKBONE, Dinov2
from suplid_ros.models.frozen import FittedModel
from suplid_ros.models.head import CORESET_FILE, HEAD_FILE, save_head, tapped_layers
from suplid_ros.runtime.devices import choose_device
from suplid_ros.runtime.transfers import upload
from suplid_ros.settings.commands import BuildSettings
from suplid_ros.settings.detector import Settings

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
    scenes, _ = choose_scenes(folders, recipe, recipe.frames or FRAMES)
    class_names = class_names_of(scenes)
    settings = settings.changed(input_size=settings.input_size or INPUT_SIZE)
    source = settings.backbone or DEFAULT_BACKBONE
    backbone = Dinov2(source, choose_device(settings.device))

    generator = torch.Generator().manual_seed(recipe.seed)
    quota = max(1, min(MOST_PER_VIEW, PATCHES // (2 * len(scenes))))
    both_ways = views(scenes * 2, [False] * len(scenes) + [True] * len(scenes), recipe.seed)
    samples = [
        _sample_patches(backbone, view, class_names, settings.input_size, quota, generator)
        for view in progress(both_ways, "Extracting", 2 * len(scenes))
    ]
    patches, allowed = (torch.cat(column) for column in zip(*samples, strict=True))
    del samples
    if len(patches) < 2:
        raise SuplidError("The frames have almost no labelled pixels. Check the label images.")
    head = train_head(patches, allowed, class_names, backbone.device, recipe.seed, progress)
    del patches

    facts = {
        "classes": class_names,
        "backbone": DEFAULT_BACKBONE if Path(source).is_dir() else source,
        "backbone_fingerprint": backbone.fingerprint,
        "provenance": recipe.provenance(folders, len(scenes)),
    }
    # Both files are finished before either takes its place, since one is no use without the other.
    with tempfile.TemporaryDirectory(dir=output, prefix=".") as name:
        draft = Path(name)
        save_head(head, facts, draft)
        coreset = build_coreset(
            folders, FittedModel(draft, source, backbone.device), settings, recipe, progress
        )
        dataclasses.replace(coreset, model=output.resolve().name).save(draft / CORESET_FILE)
        for file in MODEL_FILES:
            (draft / file).replace(output / file)


@torch.no_grad()
def _sample_patches(
    backbone: Dinov2,
    view: tuple[Scene, Pixels, Pixels],
    class_names: Sequence[str],
    input_size: int,
    quota: int,
    generator: torch.Generator,
) -> tuple[Tensor, Tensor]:
    """Patches that have one label, rare labels favoured, and the classes that each may be."""
    scene, rgb, ids = view
    patches = backbone(
        upload(rgb, backbone.device), input_size, tapped_layers(backbone.depth)
    ).cpu()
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
    return patches.flatten(0, 1)[usable].half(), allowed[usable]
