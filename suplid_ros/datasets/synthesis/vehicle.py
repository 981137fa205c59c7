"""What a camera sees of its own vehicle, its lens and its recorder. All of it is normal."""

import cv2
import numpy as np

from suplid_ros.datasets.legends import ANY_CLASS, OWN_CAR
from suplid_ros.datasets.synthesis.noise import Random, any_colour, clouds, coordinates, soft
from suplid_ros.datasets.synthesis.view import View
from suplid_ros.images.pixels import Pixels


def add_bonnet(view: View, rng: Random) -> None:
    """A curved panel that mirrors the scene, and often wipers and a dashboard before it."""
    (height, width), (y, x) = view.size, coordinates(view.size)
    depth = y - rng.uniform(0.72, 0.97) - rng.uniform(0, 0.14) * (x - rng.uniform(-0.4, 0.4)) ** 2
    ripple = rng.uniform(0.005, 0.05) * clouds(rng, view.size, (int(rng.integers(4, 30)), 6))
    columns = (x * rng.uniform(0.6, 1.5) + 1 + ripple) * width / 2
    rows = (0.55 - depth * rng.uniform(2, 7) + ripple) * height
    mirror = cv2.remap(view.rgb, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    body = 0.7 * any_colour(rng) * (1 + 4 * ripple[..., None]) + rng.uniform(0.1, 0.6) * soft(
        mirror, rng.uniform(0.5, 4)
    )
    if rng.random() < 0.55:
        _add_dashboard(body, depth - rng.uniform(0, 0.1), rng)
    _cover(view, soft(body, rng.uniform(0.5, 2.5)), (depth * height / 3).clip(0, 1))


def _add_dashboard(body: Pixels, depth: Pixels, rng: Random) -> None:
    inside = depth > 0
    ridges = 1 + 0.4 * np.sin(depth * rng.uniform(30, 200))
    body[inside] = (rng.uniform(8, 70) * ridges + 0.15 * body.mean(2))[inside][:, None]
    rows, columns = np.nonzero(inside[::8, ::8])
    for index in rng.integers(len(rows), size=rng.integers(6)) if len(rows) else ():
        x, y, long = 8 * int(columns[index]), 8 * int(rows[index]), int(rng.integers(15, 220))
        colour = any_colour(rng) * (1 if long < 60 else 0.3)  # A sticker, or a wiper or a vent.
        axes = long, int(rng.integers(2, 14))
        cv2.ellipse(body, (x, y), axes, rng.normal(0, 6), 0, 360, colour.tolist(), -1)


def add_lens_rim(view: View, rng: Random) -> None:
    """The dark corners of a lens whose circle is smaller than the sensor."""
    y, x = coordinates(view.size)
    beyond = np.hypot(x, (2 * y - 1) * rng.uniform(0.55, 0.9)) - rng.uniform(0.9, 1.1)
    glint = np.exp(-(((beyond - 0.04) / 0.03) ** 2))[..., None] * any_colour(rng) * rng.random()
    _cover(view, glint + rng.uniform(0, 25), (beyond / rng.uniform(0.01, 0.08)).clip(0, 1))


def add_drops(view: View, rng: Random) -> None:
    """Water on the glass, through which the scene is blurred and displaced."""
    cells = int(rng.integers(4, 22))
    wet = soft(clouds(rng, view.size, (cells, 2 * cells)) > rng.uniform(0, 1.4), rng.uniform(2, 12))
    shifted = np.roll(view.rgb, int(rng.integers(0, 50)), 0)
    view.blend(soft(shifted, rng.uniform(6, 22)), wet)
    view.ids[wet > 0.7] = view.label_for(ANY_CLASS)


def add_caption(view: View, rng: Random) -> None:
    """The time, or a maker's badge, that a recorder writes at the frame's edge."""
    height, width = view.size
    ink = np.zeros(view.size, np.uint8)
    x, y = (
        int(width * rng.choice([0.01, 0.75, 0.94])),
        int(height * rng.choice([0.05, 0.98], p=[0.3, 0.7])),
    )
    text = "".join(rng.choice(list("0123456789:/ KMHNE"), rng.integers(2, 24)))
    if rng.random() < 0.5:
        side = int(rng.integers(10, 36))
        badge = np.zeros_like(ink)
        cv2.rectangle(badge, (x, y - side), (x + round(side * rng.uniform(1, 2)), y), (1,), -1)
        _cover(view, rng.uniform(0, 255, 3).astype(np.float32), soft(badge, 0.7))
        text = text[:2]
    cv2.putText(
        ink,
        text,
        (x + 2, y - 3),
        cv2.FONT_HERSHEY_SIMPLEX,
        rng.uniform(0.3, 0.7),
        (1,),
        int(rng.integers(1, 3)),
    )
    view.blend(np.array([255, 255, rng.choice([60, 255])], np.float32), soft(ink, 0.5))


def _cover(view: View, colour: Pixels, share: Pixels) -> None:
    view.blend(colour, share)
    view.ids[share > 0.5] = view.label_for(OWN_CAR)
    view.road &= share < 0.5
