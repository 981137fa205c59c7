"""Views of the normal things that look most like outliers: people's legs, and a wet lens in fog."""

from collections.abc import Sequence

import numpy as np

from suplid_ros.datasets.scenes import Scene
from suplid_ros.datasets.synthesis.composing import (
    Outliers,
    Thing,
    outlier_things,
    part_of,
    paste_all,
)
from suplid_ros.datasets.synthesis.cutouts import KnownThing, cut_out_known_thing
from suplid_ros.datasets.synthesis.light import add_fog, change_camera, make_night
from suplid_ros.datasets.synthesis.noise import Random, log_uniform, soft
from suplid_ros.datasets.synthesis.pasting import Spot, camera_height_at, road_spot
from suplid_ros.datasets.synthesis.vehicle import add_bonnet, add_drops
from suplid_ros.datasets.synthesis.view import View
from suplid_ros.images.pixels import Pixels

DONORS, TALL_ENOUGH = 25, 60  # Scenes to search for people, and a person's least height in pixels.


def crowd_view(
    scene: Scene, donors: Sequence[Scene], outliers: Outliers, rng: Random, side: int
) -> View:
    """People crossing close ahead, often at night, with a few outliers among them."""
    view = part_of(scene, side, rng)
    people, things = _people(donors, rng), outlier_things(view, outliers, rng)[:2]
    for _ in range(rng.integers(4, 11) if people else 0):
        person, (x, y) = people[rng.integers(len(people))], road_spot(view, rng)
        tall = min(camera_height_at(view, y) * rng.uniform(1.0, 1.5), 4 * len(person.rgba))
        things.append(
            Thing(_dressed(person.rgba, rng), Spot(x, y, tall), view.label_for(*person.classes))
        )
    paste_all(view, things, rng)
    for chance, change in ((0.25, add_bonnet), (0.6, make_night), (0.6, change_camera)):
        if rng.random() < chance:
            change(view, rng)
    return view


def weather_view(scene: Scene, outliers: Outliers, rng: Random, side: int) -> View:
    """Fog or dusk through wet glass. Outliers that can still be seen keep their labels."""
    view = part_of(scene, side, rng)
    if rng.random() < 0.3:  # Seldom, or the head would learn that any smudge is an outlier.
        paste_all(view, outlier_things(view, outliers, rng)[:2], rng)
    if rng.random() < 0.8:
        add_fog(view, rng)
    view.paint(soft(view.rgb, log_uniform(rng, 0.7, 3)))
    for _ in range(rng.integers(1, 4)):
        add_drops(view, rng)
    if rng.random() < 0.5:
        change_camera(view, rng)
    return view


def _dressed(rgba: Pixels, rng: Random) -> Pixels:
    """Most people in the sets wear dark clothes. This lightens their tops, legs and shoes."""
    dressed, height = rgba.copy(), len(rgba)
    for part in np.split(dressed[..., :3], [height // 2, int(height * rng.uniform(0.7, 0.95))]):
        lighter = (part / 255) ** log_uniform(rng, 0.2, 1)
        part[:] = (lighter * rng.uniform(255, 380) * (1, *rng.uniform(0.75, 1.05, 2))).clip(0, 255)
    return dressed


def _people(donors: Sequence[Scene], rng: Random) -> list[KnownThing]:
    labelled = [scene for scene in donors if scene.labels and ("person",) in scene.legend.values()]
    found = (
        cut_out_known_thing(View.of(labelled[index]), rng, {"person"})
        for index in rng.permutation(len(labelled))[:DONORS]
    )
    return [thing for thing in found if thing and len(thing.rgba) >= TALL_ENOUGH]
