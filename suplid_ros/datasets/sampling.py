"""Choose which labelled scenes to learn from, and which to calibrate on."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.datasets.augment import augment, enlarge
from suplid_ros.datasets.scenes import Scene, find_scenes
from suplid_ros.images.pixels import Pixels
from suplid_ros.settings.commands import BuildSettings

CALIBRATION_SHARE = 0.1


class Split(NamedTuple):
    learning: list[Scene]
    calibrating: list[Scene]


class View(NamedTuple):
    """A scene as it is learnt from: perhaps cropped, enlarged or relit."""

    scene: Scene
    rgb: Pixels
    ids: Pixels  # The scene's own label values.


def choose_scenes(folders: Sequence[Path], recipe: BuildSettings, count: int) -> Split:
    """Up to `count` random scenes, drawn from each set in turn, and others to calibrate on."""
    rng = np.random.default_rng(recipe.seed)
    sets = [find_scenes(folder) for folder in folders]
    kept = [
        [scene for scene in scenes if not fnmatch(scene.photo.name, recipe.hold_out)]
        for scenes in sets
    ]
    if recipe.hold_out and kept == sets:
        raise SuplidError(f"No file name matches hold_out {recipe.hold_out!r}. Check the pattern.")
    shuffled = [[scenes[index] for index in rng.permutation(len(scenes))] for scenes in kept]
    mixed = [scene for turn in zip_longest(*shuffled) for scene in turn if scene]
    if len(mixed) < 2:
        raise SuplidError(
            "At least two labelled frames are needed: one to learn from, one to calibrate on."
        )
    held = max(1, round(CALIBRATION_SHARE * min(len(mixed), max(count, 100))))
    return Split(mixed[held : held + count], mixed[:held])


def views(scenes: Sequence[Scene], augmented: Sequence[bool], seed: int) -> Iterator[View]:
    """Each scene as a picture and its labels, plain or augmented as its flag says."""
    rng = np.random.default_rng(seed)
    for scene, changed in zip(scenes, augmented, strict=True):
        yield View(scene, *(augment(*scene.read(), rng) if changed else enlarge(*scene.read())))
