"""Fit a model folder: a head on the frozen backbone, and its coreset."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress, silent
from suplid_ros.base.scratch import PARTIAL, Scratch
from suplid_ros.base.threads import ahead
from suplid_ros.datasets.sampling import choose_scenes
from suplid_ros.datasets.scenes import class_names_of
from suplid_ros.datasets.synthesis.composing import VIEW_SIDE, Outliers
from suplid_ros.datasets.synthesis.cutouts import find_cutouts
from suplid_ros.detection.embedder import Embedder
from suplid_ros.fit.features import FeatureCache, read_features
from suplid_ros.fit.gathering import FRAMES, Predicted, chosen_selection, gather_from
from suplid_ros.fit.sets import open_scene_sets
from suplid_ros.fit.targets import ClassSamples, outlier_targets, sample_patches
from suplid_ros.fit.training import Exposure, train_head, train_outlier_head
from suplid_ros.fit.views import ViewPlan
from suplid_ros.images.pixels import size_of
from suplid_ros.models.dinov2 import DEFAULT_BACKBONE, Dinov2
from suplid_ros.models.frozen import FittedModel
from suplid_ros.models.head import (
    CORESET_FILE,
    HEAD_FILE,
    Head,
    HeadFacts,
    save_head,
    tapped_layers,
)
from suplid_ros.runtime.devices import choose_device
from suplid_ros.settings.commands import BuildSettings, FitSettings
from suplid_ros.settings.detector import CONFIDENCES, USUAL_THRESHOLD, Settings

MODEL_FILES = (HEAD_FILE, CORESET_FILE)
OUTLIER_VIEWS, CORESET_VIEWS = 2000, 600
SAMPLED_VALUES = 600_000_000  # Features kept in memory for the classifier: 1.2 GB.
MOST_PER_VIEW = 2000


def fit_model(
    inputs: Sequence[Path],
    cutouts: Sequence[Path],
    output: Path,
    settings: Settings,
    recipe: BuildSettings,
    fitting: FitSettings,
    progress: Progress = silent,
) -> None:
    """With `cutouts` or drawn things, the model gets an outlier head too."""
    outliers = Outliers(find_cutouts(cutouts), fitting.drawn_things)
    source = settings.backbone or DEFAULT_BACKBONE
    backbone = Dinov2(source, choose_device(settings.device))
    settings = settings.changed(input_size=settings.input_size or VIEW_SIDE)

    # Both files are finished before either takes its place, since one is no use without the other.
    with Scratch(output, PARTIAL) as draft:
        sets = open_scene_sets(inputs, draft / "frames", progress)
        split = choose_scenes(
            sets, recipe, recipe.frames or (OUTLIER_VIEWS if outliers else FRAMES)
        )
        class_names = class_names_of([scene for scenes in sets for scene in scenes])
        plan = ViewPlan(split, outliers, settings.input_size, recipe.seed)
        count = fitting.views or (OUTLIER_VIEWS if outliers else 2 * len(split.learning))
        provenance = recipe.provenance(inputs, len(split.learning)) | {
            "views": count,
            "cutouts": len(outliers.cutouts),
            "drawn_things": outliers.drawn,
        }

        folder = Path(fitting.cache).expanduser() if fitting.cache else draft / "features"
        cache = FeatureCache(folder, backbone, tapped_layers(backbone.depth), plan.side)
        head, views = _train(plan, count, cache, backbone, class_names, progress)
        # A folder's path means nothing on another machine.
        recorded = backbone.hub_name or source if Path(source).expanduser().is_dir() else source
        threshold = settings.threshold or USUAL_THRESHOLD
        facts = HeadFacts(class_names, recorded, backbone.fingerprint, threshold, provenance)
        save_head(head, facts, draft)

        model = FittedModel(draft, source, backbone.device)
        embedder = Embedder(model, settings, CONFIDENCES)
        chosen = np.random.default_rng(recipe.seed).permutation(count)[:CORESET_VIEWS].tolist()
        predicted = (
            Predicted(view, model.from_patches(read_features(views[number].features)))
            for number, view in zip(chosen, ahead(map(plan.view, chosen)), strict=True)
        )
        learning = progress(predicted, "Embedding", len(chosen))
        gathered = gather_from(learning, split, embedder, provenance, recipe.seed, progress)
        selection = chosen_selection(embedder, recipe)
        coreset = gathered.select(selection, settings, recipe.seed, progress)
        dataclasses.replace(coreset, model=output.resolve().name).save(draft / CORESET_FILE)
        for file in MODEL_FILES:
            (draft / file).replace(output / file)


def _train(
    plan: ViewPlan,
    count: int,
    cache: FeatureCache,
    backbone: Dinov2,
    class_names: Sequence[str],
    progress: Progress,
) -> tuple[Head, list[Exposure]]:
    quota = max(1, min(MOST_PER_VIEW, SAMPLED_VALUES // (3 * backbone.width * count)))
    generator = torch.Generator().manual_seed(plan.seed)
    views, parts = [], []
    for view in progress(ahead(map(plan.view, range(count))), "Extracting", count):
        file = cache.file_for(view.rgb)
        patches = read_features(file)
        parts.append(sample_patches(view, patches, class_names, quota, generator))
        views.append(Exposure(file, outlier_targets(view, size_of(patches))))
    samples = ClassSamples(*(torch.cat(column) for column in zip(*parts, strict=True)))
    del parts
    if len(samples.patches) < 2:
        raise SuplidError("The frames have almost no labelled pixels. Check the label images.")

    head = train_head(samples, class_names, backbone.device, plan.seed, progress)
    if plan.outliers:
        head.outliers = train_outlier_head(
            views, backbone.width, backbone.device, plan.seed, progress
        )
    return head, views
