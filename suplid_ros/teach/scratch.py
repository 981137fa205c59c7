"""A coreset from recordings alone, for the bare backbone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress
from suplid_ros.coreset.reservoir import Reservoir
from suplid_ros.coreset.selection import cluster_centres
from suplid_ros.coreset.spacing import spread
from suplid_ros.detection.embedder import Embedder
from suplid_ros.fit.gathering import CALIBRATION_SAMPLE, CLASS_POOL, Gathered, storable
from suplid_ros.images.pixels import Pixels, resized_mask, size_of
from suplid_ros.images.turning import turned
from suplid_ros.models.loading import load_model
from suplid_ros.monitor.keyframes import KeyFrame
from suplid_ros.regions.flagging import Flagging
from suplid_ros.runtime.transfers import download, upload
from suplid_ros.settings.commands import BuildSettings
from suplid_ros.settings.detector import CONFIDENCES, Settings
from suplid_ros.teach.lesson import FEWEST_FRAMES, Lesson, Spots, distances_by_frame, with_margin

HOLD_OUT_EVERY = 5
CLUSTERS = 16  # These stand in for classes.
STAND_INS = 200  # So many of a frame's superpixels speak for it when frames are compared.
# A stray thing is this many times as far from other frames as a usual frame's strangest part is.
STRAY = 1.3
LEAST_STRAY = 0.1  # And this much farther, for frames that are all nearly the same.


def from_scratch(
    frames: Sequence[KeyFrame],
    settings: Settings,
    recipe: BuildSettings,
    learn_obstacles: bool,
    provenance: dict[str, Any],
    progress: Progress,
) -> Lesson:
    if len(frames) < 2:
        raise SuplidError(
            "At least two frames that differ are needed: one to learn from, one to calibrate on."
        )
    embedder = Embedder(load_model(settings), settings, CONFIDENCES)
    flagging = Flagging(embedder.settings, embedder.model.class_names)
    seen = [
        _spots(embedder, flagging, frame) for frame in progress(frames, "Learning", len(frames))
    ]
    seen = _scored_by_rarity(seen)
    usual = np.median([spots.scores.max(initial=0) for spots in seen])
    limit = max(STRAY * usual, usual + LEAST_STRAY)
    ordinary = [spots.where(spots.scores <= limit) for spots in seen]
    strays = [spots.where(spots.scores > limit) for spots in seen]

    generator = torch.Generator().manual_seed(recipe.seed)
    pool, held_out = Reservoir(4 * CLASS_POOL, generator), Reservoir(CALIBRATION_SAMPLE, generator)
    for index, spots in enumerate(ordinary):
        is_held = index % HOLD_OUT_EVERY == min(HOLD_OUT_EVERY, len(ordinary)) // 2
        _add(held_out if is_held else pool, spots)
    # Even when they are wanted, strays are never calibrated on. One would dull every score.
    for spots in strays if learn_obstacles else ():
        _add(pool, spots)
    embeddings, confidences = pool.columns()
    centres = cluster_centres(embeddings, min(CLUSTERS, len(embeddings)), recipe.seed)
    clusters = (embeddings.float() @ centres.T).argmax(1)
    classes = {label: Reservoir(CLASS_POOL, generator) for label in range(len(centres))}
    for label, members in classes.items():
        members.add(embeddings[clusters == label], confidences[clusters == label])
    selection = "diverse" if recipe.selection == "auto" else recipe.selection
    gathered = Gathered(classes, held_out, embedder.model, provenance)
    coreset = gathered.select(selection, embedder.settings, recipe.seed)
    return Lesson(coreset, seen, []) if learn_obstacles else Lesson(coreset, ordinary, strays)


def _add(reservoir: Reservoir, spots: Spots) -> None:
    confidences = torch.zeros(len(spots.scores), len(CONFIDENCES))  # The backbone has none.
    reservoir.add(torch.from_numpy(spots.embeddings), confidences)


@torch.no_grad()
def _spots(embedder: Embedder, flagging: Flagging, frame: KeyFrame) -> Spots:
    """Every superpixel that the ignore mask leaves, as yet with no score."""
    rgb = frame.upright
    pixels = upload(rgb, embedder.model.device)
    segments = embedder.pool(pixels, embedder.predict(pixels), embedder.cut(pixels))
    labels, sizes = download(segments.labels), download(segments.sizes)
    keep = sizes > 0
    ignored = flagging.ignored(size_of(frame.frame.pixels))
    if ignored is not None:
        keep[labels[resized_mask(turned(with_margin(ignored), frame.turns), size_of(labels))]] = (
            False
        )
    sums = [np.bincount(labels.ravel(), at.ravel(), len(sizes)) for at in np.indices(labels.shape)]
    places = np.transpose(sums[::-1])[keep] / sizes[keep, None] * len(rgb) / len(labels)
    embeddings = storable(segments, upload(keep, pixels.device)).embeddings.numpy()
    return Spots(frame.name, rgb, embeddings, np.zeros(len(places)), places)


def _scored_by_rarity(frames: list[Spots]) -> list[Spots]:
    """Each spot's score is the distance within which FEWEST_FRAMES frames have one like it."""
    stand_ins = [spots.embeddings[spread(spots.embeddings, STAND_INS)] for spots in frames]
    rank = min(FEWEST_FRAMES, len(frames)) - 1

    def rarities(embeddings: Pixels, own: Pixels) -> Pixels:
        of_stand_ins = np.sort(distances_by_frame(own, stand_ins))[:, rank]
        return np.asarray(of_stand_ins[(embeddings.astype("f4") @ own.astype("f4").T).argmax(1)])

    return [
        replace(spots, scores=rarities(spots.embeddings, own))
        for spots, own in zip(frames, stand_ins, strict=True)
    ]
