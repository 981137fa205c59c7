"""Put a training view together from a scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from suplid_ros.datasets.scenes import Scene
from suplid_ros.datasets.synthesis.cutouts import cut_out_known_thing, read_cutout
from suplid_ros.datasets.synthesis.debris import draw_debris
from suplid_ros.datasets.synthesis.light import change_camera, make_night
from suplid_ros.datasets.synthesis.noise import Random, log_uniform
from suplid_ros.datasets.synthesis.pasting import (
    Spot,
    camera_height_at,
    free_spot,
    paste,
    road_spot,
)
from suplid_ros.datasets.synthesis.roadworks import draw_roadworks
from suplid_ros.datasets.synthesis.surface import add_marking, add_shadows
from suplid_ros.datasets.synthesis.vehicle import add_bonnet, add_caption, add_drops, add_lens_rim
from suplid_ros.datasets.synthesis.view import OUTLIER, ROADWORKS, View
from suplid_ros.images.pixels import Pixels, size_of

VIEW_SIDE = 896  # A view of 896 x 504 has 2,304 patches, which two cores run in half a second.
# How tall the whole photo is made before a view is cut from it, in view sides.
HEIGHTS = (0.42, 1.12)
MOST_ZOOM = 2.5  # Past this a photo is too soft to look like any camera's.


@dataclass(frozen=True)
class Outliers:
    """What there is to paste."""

    cutouts: Sequence[Path] = ()
    drawn: bool = False

    def __bool__(self) -> bool:
        return bool(self.cutouts) or self.drawn

    def pick(self, rng: Random) -> Pixels:
        if self.cutouts and not (self.drawn and rng.random() < 0.3):
            return read_cutout(self.cutouts[int(rng.integers(len(self.cutouts)))])
        return draw_debris(rng)


def whole_view(scene: Scene, side: int) -> View:
    """A small photo is enlarged, so that things span about as many patches as in a camera's."""
    view = View.of(scene)
    return view.scaled(side / max(view.size)) if max(view.size) < side else view


def changed_view(scene: Scene, rng: Random, side: int = VIEW_SIDE) -> View:
    """A random part of the scene, as another camera would show it."""
    view = part_of(scene, side, rng)
    change_camera(view, rng)
    return view


def composed_view(scene: Scene, donor: Scene, outliers: Outliers, rng: Random, side: int) -> View:
    """A random part of the scene, with outliers and with oddities that are normal.

    `donor` gives vehicles and people to paste, so that being pasted is no sign of an outlier.
    """
    view = part_of(scene, side, rng)
    if rng.random() < 0.3:
        add_shadows(view, rng)
    for _ in range(rng.choice([0, 0, 1, 3])):
        add_marking(view, rng)

    things = [*_known_things(view, donor, rng), *outlier_things(view, outliers, rng)]
    if outliers.drawn and rng.random() < 0.4:
        things += _row_of_roadworks(view, rng)
    paste_all(view, things, rng)

    for chance, change in (
        (0.35, add_bonnet),
        (0.22, make_night),
        (0.05, add_drops),
        (0.04, add_lens_rim),
        (0.12, add_caption),
        (0.6, change_camera),
    ):
        if rng.random() < chance:
            change(view, rng)
    return view


@dataclass(frozen=True)
class Thing:
    rgba: Pixels
    spot: Spot
    label: int


def paste_all(view: View, things: Sequence[Thing], rng: Random) -> None:
    for thing in sorted(things, key=lambda thing: thing.spot.y):  # Near ones hide far ones.
        paste(view, thing.rgba, thing.spot, thing.label, rng)


def part_of(scene: Scene, side: int, rng: Random) -> View:
    view = View.of(scene)
    scale = side * rng.uniform(*HEIGHTS) / view.size[0]
    view = view.scaled(min(scale, max(MOST_ZOOM, side * HEIGHTS[0] / view.size[0])))
    height = side * 9 // 16
    # The road's far end stays in view, as it does for the detector.
    top = int(
        np.clip(view.horizon - rng.uniform(0.2, 0.7) * height, 0, max(view.size[0] - height, 0))
    )
    left = int(rng.integers(max(view.size[1] - side, 0) + 1))
    return view.cropped(np.s_[top : top + height, left : left + side], mirrored=rng.random() < 0.5)


def _known_things(view: View, donor: Scene, rng: Random) -> list[Thing]:
    things, count = [], rng.choice([0, 1, 2, 4])
    source = View.of(donor) if count else view
    for _ in range(count):
        if known := cut_out_known_thing(source, rng):
            x, y = road_spot(view, rng, far=rng.random() < 0.5)
            # At its true size. One of a toy's size would be an outlier.
            scale = camera_height_at(view, y) * rng.uniform(0.9, 1.4) / len(known.rgba)
            if scale <= MOST_ZOOM:
                spot = Spot(x, y, scale * max(size_of(known.rgba)))
                things.append(Thing(known.rgba, spot, view.label_for(*known.classes)))
    return things


def outlier_things(view: View, outliers: Outliers, rng: Random) -> list[Thing]:
    """A few of any size, most of them on the road, and a few tiny ones far along it."""
    spots = []
    for _ in range(rng.integers(0, 5)):
        x, y = road_spot(view, rng) if rng.random() < 0.8 else free_spot(view, rng)
        spots.append(Spot(x, y, camera_height_at(view, y) * log_uniform(rng, 0.15, 2.2)))
    for _ in range(rng.integers(0, 4) if view.road.any() else 0):
        spots.append(Spot(*road_spot(view, rng, far=True), log_uniform(rng, 8, 30)))
    return [Thing(outliers.pick(rng), spot, OUTLIER) for spot in spots]


def _row_of_roadworks(view: View, rng: Random) -> list[Thing]:
    """Like things at even steps along the ground, which crowd together with distance."""
    rgba, tall = draw_roadworks(rng), rng.uniform(0.4, 0.9)
    near = road_spot(view, rng) if rng.random() < 0.7 else free_spot(view, rng)
    end = road_spot(view, rng, far=True)[0], view.horizon
    things, step = [], rng.uniform(0.2, 0.9)
    for index in range(rng.integers(1, 8)):
        x, y = (
            round(far + (close - far) / (1 + step * index))
            for close, far in zip(near, end, strict=True)
        )
        things.append(Thing(rgba, Spot(x, y, tall * camera_height_at(view, y)), ROADWORKS))
    return things
