"""Stand a picture of a thing in a view, so that it looks as if it had been there."""

from typing import NamedTuple

import cv2
import numpy as np

from suplid_ros.datasets.synthesis.noise import Random, soft
from suplid_ros.datasets.synthesis.view import ROADWORKS, View
from suplid_ros.images.pixels import Pixels, size_of

SMALLEST, LARGEST = 6, 440  # A thing's long side, in pixels of the view.


class Spot(NamedTuple):
    """Where a thing's foot is, and its long side."""

    x: int
    y: int
    side: float


def road_spot(view: View, rng: Random, far: bool = False) -> tuple[int, int]:
    """An (x, y) on the road. Every row is as likely, though the far ones hold few pixels."""
    rows = np.flatnonzero(view.road.any(1))
    if not len(rows):
        return free_spot(view, rng)
    y = int(rows[int(len(rows) * rng.random() ** (3 if far else 1))])
    return int(rng.choice(np.flatnonzero(view.road[y]))), y


def free_spot(view: View, rng: Random) -> tuple[int, int]:
    """An (x, y) anywhere below the horizon."""
    return int(rng.integers(view.size[1])), int(rng.integers(view.horizon, view.size[0]))


def camera_height_at(view: View, y: int) -> float:
    """How many pixels something as tall as the camera is high spans, when it stands on row y.

    That is its distance below the horizon, which lies a little above the road's visible end.
    """
    return max(y - view.horizon, 0) + 0.04 * view.size[0]


def paste(view: View, rgba: Pixels, spot: Spot, label: int, rng: Random) -> None:
    sprite = _sized(rgba, spot.side, view.zoom, rng)
    height, width = size_of(sprite)
    top, left = spot.y - height, spot.x - width // 2
    rows = slice(max(top, 0), min(spot.y, view.size[0]))
    columns = slice(max(left, 0), min(left + width, view.size[1]))
    if rows.stop <= rows.start or columns.stop <= columns.start:
        return
    sprite = sprite[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
    alpha = sprite[..., 3:]
    gain = _light(view, sprite, rows, columns, keep_hue=label == ROADWORKS, rng=rng)
    if rng.random() < 0.65:
        _cast_shadow(view, spot, width, rng)
    blended = sprite[..., :3] * gain + view.rgb[rows, columns] * (1 - alpha)
    view.rgb[rows, columns] = blended.clip(0, 255).round()
    view.ids[rows, columns][alpha[..., 0] > 0.5] = label


def _sized(rgba: Pixels, side: float, zoom: float, rng: Random) -> Pixels:
    """float32, with alpha from 0 to 1 and the colours multiplied by it, for clean edges."""
    x, y, width, height = cv2.boundingRect((rgba[..., 3] > 127).view(np.uint8))
    sprite = rgba[y : y + max(height, 1), x : x + max(width, 1)][:, :: rng.choice([1, -1])].astype(
        np.float32
    )
    sprite[..., 3] /= 255
    sprite[..., :3] *= sprite[..., 3:]
    scale = np.clip(side, SMALLEST, LARGEST) / max(size_of(sprite))
    size = [
        max(3, round(length * scale * rng.uniform(0.9, 1.1))) for length in size_of(sprite)[::-1]
    ]
    sized = cv2.resize(
        sprite, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )
    # As soft as the photo around it. Otherwise sharpness alone would give it away.
    padded = cv2.copyMakeBorder(sized, 2, 1, 2, 2, cv2.BORDER_CONSTANT)
    return soft(padded, rng.uniform(0.35, 0.65) * max(zoom, 1))


def _light(
    view: View, sprite: Pixels, rows: slice, columns: slice, keep_hue: bool, rng: Random
) -> Pixels:
    """A gain for each channel, which takes the thing part of the way to the colour around it."""
    around = view.rgb[
        max(rows.start - 20, 0) : rows.stop + 20, max(columns.start - 20, 0) : columns.stop + 20
    ]
    scene, own = (
        around.mean((0, 1)) + 10,
        sprite[..., :3].sum((0, 1)) / (sprite[..., 3].sum() + 1e-3) + 10,
    )
    ratio = np.full(3, scene.mean() / 140) if keep_hue else scene / own
    return np.asarray(ratio ** rng.uniform(0.1, 0.7))


def _cast_shadow(view: View, spot: Spot, width: int, rng: Random) -> None:
    shade = np.zeros(view.size, np.uint8)
    centre = round(spot.x + rng.uniform(-0.35, 0.35) * width), spot.y - 1
    axes = round(width * rng.uniform(0.45, 0.7)), max(1, round(width * rng.uniform(0.04, 0.12)))
    cv2.ellipse(shade, centre, axes, 0, 0, 360, (int(rng.integers(50, 160)),), -1)
    light = 255 - cv2.blur(shade, (5, 3))
    view.rgb = cv2.multiply(view.rgb, cv2.merge([light] * 3), scale=1 / 255)
