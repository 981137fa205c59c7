"""Pictures of things to paste: from a folder, or cut out of labelled scenes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from suplid_ros.base.classes import MOVABLE
from suplid_ros.base.errors import SuplidError
from suplid_ros.base.folders import files_in
from suplid_ros.datasets.synthesis.debris import as_rgba
from suplid_ros.datasets.synthesis.noise import Random
from suplid_ros.datasets.synthesis.view import View
from suplid_ros.images.codecs import opened_picture, upright
from suplid_ros.images.pixels import Pixels

CUTOUT_SUFFIXES = (".png", ".webp", ".tif", ".tiff")
FEWEST_PIXELS = 500  # Of a vehicle or a person that is worth cutting out.


def find_cutouts(folders: Sequence[Path]) -> list[Path]:
    """At any depth. Each is read now, so that a bad one stops the work before it has begun."""
    found: list[Path] = []
    for folder in folders:
        if not folder.is_dir():
            raise SuplidError(f"{folder} is not a folder of cut-outs. Check the path.")
        inside = [folder, *sorted(path for path in folder.rglob("[!.]*") if path.is_dir())]
        files = [file for path in inside for file in files_in(path, CUTOUT_SUFFIXES)]
        if not files:
            raise SuplidError(
                f"{folder} holds no cut-outs. Give PNG or WebP files with a transparent background."
            )
        found += files
    for file in found:
        read_cutout(file)
    return found


def read_cutout(path: Path) -> Pixels:
    with opened_picture(path) as image:
        rgba = np.array(upright(image).convert("RGBA"))
    solid = rgba[..., 3] > 127
    if solid.all() or not solid.any():
        problem = "has no transparent background" if solid.all() else "is wholly transparent"
        raise SuplidError(
            f"The cut-out {path} {problem}. Save it with the thing's mask as alpha, or remove it."
        )
    return rgba


class KnownThing(NamedTuple):
    rgba: Pixels
    classes: tuple[str, ...]


def cut_out_known_thing(view: View, rng: Random, classes: set[str] = MOVABLE) -> KnownThing | None:
    """A vehicle or a person of this view, if it has one of some size."""
    values = [
        value
        for value in np.unique(view.ids).tolist()
        if view.legend[value] and set(view.legend[value]) <= classes
    ]
    for value in rng.permutation(values).tolist():
        _, parts, stats, _ = cv2.connectedComponentsWithStats((view.ids == value).view(np.uint8))
        _, _, width, height, area = stats.T
        # Anything longer is a row of parked cars, and anything emptier is half hidden.
        whole = (area >= FEWEST_PIXELS) & (width < 2.6 * height) & (area > 0.4 * width * height)
        if len(choices := np.flatnonzero(whole[1:]) + 1):
            part = rng.choice(choices)
            x, y, width, height = stats[part, :4]
            window = np.s_[y : y + height, x : x + width]
            return KnownThing(as_rgba(view.rgb[window], parts[window] == part), view.legend[value])
    return None
