"""Choose which scenes to learn from, and which to calibrate on."""

import math
from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.datasets.scenes import Scene
from suplid_ros.settings.commands import BuildSettings

CALIBRATION_SHARE = 0.1


class Split(NamedTuple):
    learning: list[Scene]
    calibrating: list[Scene]
    # For drawing from `learning`. A set's share grows as the square root of its size, so that a
    # small one still adds its variety, and is not learnt by heart.
    chances: list[float]


def choose_scenes(sets: Sequence[list[Scene]], recipe: BuildSettings, count: int) -> Split:
    """Up to `count` random scenes, drawn from each set in turn, and others to calibrate on."""
    rng, patterns = np.random.default_rng(recipe.seed), recipe.hold_out.split("|")
    for pattern in patterns if recipe.hold_out else ():
        if not any(fnmatch(scene.photo.name, pattern) for scenes in sets for scene in scenes):
            raise SuplidError(f"No file name matches hold_out {pattern!r}. Check the pattern.")
    kept = [
        [scene for scene in scenes if not any(fnmatch(scene.photo.name, p) for p in patterns)]
        for scenes in sets
    ]
    total = sum(map(len, kept))
    if total < 2:
        raise SuplidError("At least two frames are needed: one to learn from, one to calibrate on.")
    shuffled = [[scenes[index] for index in rng.permutation(len(scenes))] for scenes in kept]
    spare = [scenes[: math.ceil(CALIBRATION_SHARE * len(scenes))] for scenes in shuffled]
    calibrating = _in_turn(spare)[: max(1, round(CALIBRATION_SHARE * min(total, max(count, 100))))]
    learning = _in_turn(
        [[scene for scene in scenes if scene not in calibrating] for scenes in shuffled]
    )[:count]

    chosen = {scene.photo for scene in learning}
    weights: dict[Path, float] = {}
    for scenes in kept:
        photos = chosen.intersection(scene.photo for scene in scenes)
        weights |= {photo: len(photos) ** -0.5 for photo in photos}
    chances = np.array([weights[scene.photo] for scene in learning])
    return Split(learning, calibrating, (chances / chances.sum()).tolist())


def _in_turn(sets: Sequence[list[Scene]]) -> list[Scene]:
    return [scene for turn in zip_longest(*sets) for scene in turn if scene]
