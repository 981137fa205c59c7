"""Teach a detector that some of what it finds strange is normal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress
from suplid_ros.coreset.file import Coreset
from suplid_ros.coreset.spacing import ALIKE, nearest_distances, spacing_of, spread
from suplid_ros.coreset.taught import DIFFERENT, NO_EMBEDDINGS
from suplid_ros.detection.detector import Detector
from suplid_ros.images.pixels import Pixels
from suplid_ros.monitor.keyframes import KeyFrame
from suplid_ros.monitor.monitor import Monitor
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.teach.lesson import FEWEST_FRAMES, Lesson, Spots, distances_by_frame, with_margin

# Shares of the threshold. A thing counts as present in a frame from the first, and may be learnt or
# taken for an obstacle from the second. Learning a mild backdrop would dull what stands before it.
STRANGE, SUSPECT = 0.5, 0.8
COMMON = 0.25  # What is in this share of the frames belongs to the vehicle or to its roads.
AGAIN = 1.0  # Within this many of the coreset's spacings, one thing is seen again.
PER_FRAME, MOST_EXAMPLES = 400, 8192


class Survey(NamedTuple):
    """One frame's strange superpixels."""

    spots: Spots
    obstacle: Pixels  # For each, the number of the on-road region that it lies in, or 0.
    masked: Pixels  # The embeddings of those that the ignore mask hides, which are not in `spots`.


def extended(
    base: Detector,
    stream: StreamSettings,
    frames: Sequence[KeyFrame],
    learn_obstacles: bool,
    provenance: dict[str, Any],
    progress: Progress,
) -> Lesson:
    """Learns what is strange in many frames, and what alarms beside the road in a few."""
    if base.embedder.per_pixel:
        raise SuplidError(NO_EMBEDDINGS)
    spacing, threshold = spacing_of(base.coreset), base.settings.threshold
    wary = base.with_flagging(base.settings.changed(threshold=SUSPECT * threshold, grow=1))
    # Key frames lie far apart, so none can show a frozen camera or a body.
    monitor = Monitor(wary, stream, frozen_after=0.0, learn_body=False, road_users=False)
    surveys = [
        _survey(monitor, frame, STRANGE * threshold, ALIKE * spacing)
        for frame in progress(frames, "Learning", len(frames))
    ]
    everything = [survey.spots.embeddings for survey in surveys]
    rarities = [
        (distances_by_frame(embeddings, everything) < AGAIN * spacing).sum(1)
        < max(FEWEST_FRAMES, COMMON * len(frames))
        for embeddings in everything
    ]
    left_out = [
        survey.spots.where(_in_rare_obstacles(survey, is_rare) & (not learn_obstacles))
        for survey, is_rare in zip(surveys, rarities, strict=True)
    ]
    # An example near one of these would suppress it, even from another frame or from its rim.
    obstacles = np.concatenate([spots.embeddings for spots in left_out])
    masked = np.concatenate([survey.masked for survey in surveys])
    learnt = []
    for (spots, *_), is_rare in zip(surveys, rarities, strict=True):
        is_apart = nearest_distances(spots.embeddings, obstacles) > DIFFERENT * spacing
        keep = (~is_rare | is_apart) & (spots.scores > SUSPECT * threshold)
        learnt.append(spots.where(keep))
    examples = np.concatenate([spots.embeddings for spots in learnt])
    return Lesson(with_examples(base.coreset, examples, masked, provenance), learnt, left_out)


def with_examples(
    coreset: Coreset, examples: Pixels, spared: Pixels, provenance: dict[str, Any]
) -> Coreset:
    """Adds enough examples to stand for them all, less any that would suppress the `spared`."""
    spacing = spacing_of(coreset)
    examples = examples[nearest_distances(examples, spared) > DIFFERENT * spacing]
    examples = examples[nearest_distances(examples, coreset.examples.numpy()) > ALIKE * spacing]
    chosen = torch.from_numpy(examples[spread(examples, MOST_EXAMPLES, ALIKE * spacing)])
    return replace(
        coreset,
        examples=torch.cat([coreset.examples, chosen.half()]),
        provenance=provenance | {"extends": coreset.provenance},
    )


def _survey(monitor: Monitor, frame: KeyFrame, strange: float, alike: float) -> Survey:
    result = monitor.update(frame.frame).result
    patches = result.patches
    cover = patches.everywhere(result.score)
    obstacle = np.zeros(len(patches.embeddings), int)
    for number, region in enumerate(result.regions, 1):
        if region.on_road:
            obstacle[patches.under(region.box, region.pixels, result.score).ids] = number
    hidden = near_hidden = np.zeros(len(cover.ids), bool)
    if result.ignored is not None:
        hidden = patches.everywhere(result.ignored).means > 0.5
        near_hidden = patches.everywhere(with_margin(result.ignored)).means > 0
    spots = Spots(frame.name, result.rgb, patches.embeddings[cover.ids], cover.means, cover.places)
    strangest_first = np.argsort(-spots.scores)
    keep = strangest_first[((spots.scores > strange) & ~near_hidden)[strangest_first]]
    keep = keep[spread(spots.embeddings[keep], PER_FRAME, alike)]
    masked = spots.embeddings[hidden & (spots.scores > result.threshold)]
    return Survey(
        spots.where(keep), obstacle[cover.ids[keep]], masked[spread(masked, PER_FRAME, alike)]
    )


def _in_rare_obstacles(survey: Survey, is_rare: Pixels) -> Pixels:
    """The rare spots of each on-road region that owes a good part of its score to such spots."""
    weights = survey.spots.scores**2
    rare, whole = (np.bincount(survey.obstacle, part) for part in (weights * is_rare, weights))
    return np.asarray(is_rare & (survey.obstacle > 0) & (rare > whole / 3)[survey.obstacle])
