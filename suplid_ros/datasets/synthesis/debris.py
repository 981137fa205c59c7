"""Drawn things that fall on roads, as RGBA pictures."""

import cv2
import numpy as np

from suplid_ros.datasets.synthesis.noise import Random, any_colour, clouds, coordinates, grain, soft
from suplid_ros.images.pixels import Pixels

SIDE = 160
SIZE = SIDE, SIDE


def draw_debris(rng: Random) -> Pixels:
    drawings = [_box, _box, _lump, _lump, _tyre, _rod, _heap]
    return drawings[rng.integers(len(drawings))](rng)


def as_rgba(colour: Pixels, shape: Pixels) -> Pixels:
    colour = np.broadcast_to(colour, (*shape.shape, 3))
    return np.dstack([colour.clip(0, 255), 255 * (shape > 0)]).astype(np.uint8)


def _surface(rng: Random) -> Pixels:
    """Plain, rough or printed."""
    colour = any_colour(rng) * (1 + rng.uniform(0, 0.25) * grain(rng, SIZE))[..., None]
    if rng.random() < 0.35:
        colour[clouds(rng, SIZE, (int(rng.integers(2, 9)), int(rng.integers(2, 9)))) > 0.6] = (
            any_colour(rng)
        )
    return colour


def _box(rng: Random) -> Pixels:
    """A carton, a crate or a pallet, with two sides and its top in view."""
    corner, tall, deep = rng.uniform(0.15, 0.85), rng.uniform(0.1, 0.75), rng.uniform(0.03, 0.12)
    foot = np.array([(0, 1 - deep), (corner, 1), (1, 1 - deep), (1 - corner, 1 - 2 * deep)])
    lid = foot - (0, tall)
    faces = [[foot[0], foot[1], lid[1], lid[0]], [foot[1], foot[2], lid[2], lid[1]], list(lid)]
    light = np.zeros(SIZE, np.float32)
    for face, level in zip(faces, (*rng.permutation([0.6, 0.95]), 1.2), strict=True):
        cv2.fillPoly(light, [(np.array(face) * (SIDE - 1)).astype(np.int32)], (float(level),))
    if rng.random() < 0.3:  # Slats.
        light *= np.where(np.sin(np.arange(SIDE) * rng.uniform(0.15, 0.5)) > 0.6, 0.35, 1)[:, None]
    return as_rgba(_surface(rng) * light[..., None], light)


def _lump(rng: Random) -> Pixels:
    """A rock, a sack or a ball: a bumpy dome, lit from above."""
    y, x = coordinates(SIZE)
    radius = np.hypot(x, (2 * y - 1) / rng.uniform(0.45, 1))
    bumps = rng.uniform(0, 0.22) * (clouds(rng, SIZE, (4, 4)) + 0.4 * clouds(rng, SIZE, (12, 12)))
    height = np.sqrt((0.65 - radius**2 + bumps).clip(0)) * (y < rng.uniform(0.7, 1))
    down, across = np.gradient(soft(height, 2) * SIDE / 2)
    light = 0.85 + 0.35 * np.tanh(down + rng.uniform(-1, 1) * across)
    return as_rgba(_surface(rng) * light[..., None], height)


def _tyre(rng: Random) -> Pixels:
    """Lying flat, as a stack of rings seen from a low angle, or standing."""
    squash, thick = (rng.uniform(0.15, 0.45), 34) if rng.random() < 0.7 else (0.9, 6)
    light = np.zeros(SIZE, np.float32)
    axes = 74, round(74 * squash)
    for rise in range(thick):
        cv2.ellipse(
            light, (80, 80 + thick // 2 - rise), axes, 0, 0, 360, (0.7 + 0.2 * (rise % 8 > 2),), -1
        )
    top = 80, 80 - thick // 2
    cv2.ellipse(light, top, axes, 0, 0, 360, (1.3,), -1)
    cv2.ellipse(
        light, top, (42, round(42 * squash)), 0, 0, 360, (float(rng.choice([0.3, 3.0])),), -1
    )
    return as_rgba((rng.uniform(20, 60) * light * (1 + 0.1 * grain(rng, SIZE)))[..., None], light)


def _rod(rng: Random) -> Pixels:
    """A log, a pipe, a bottle or a bucket, at any angle."""
    y, x = coordinates(SIZE)
    angle = rng.choice([0, np.pi / 2]) + rng.normal(0, 0.2)
    along = x * np.cos(angle) + (2 * y - 1) * np.sin(angle)
    width = rng.uniform(0.12, 0.6) * (1 + rng.uniform(-0.4, 0.4) * along)
    across = ((2 * y - 1) * np.cos(angle) - x * np.sin(angle)) / width
    light = (1.1 - 0.4 * (across + 0.4) ** 2).clip(0.3)
    return as_rgba(_surface(rng) * light[..., None], (abs(across) < 1) & (abs(along) < 0.8))


def _heap(rng: Random) -> Pixels:
    """Several things in a pile, which gives an outline that no one of them has."""
    heap = np.zeros((SIDE, 2 * SIDE, 4), np.uint8)
    for _ in range(rng.integers(2, 5)):
        side = int(rng.integers(SIDE // 2, SIDE))
        part = cv2.resize(
            [_box, _lump, _rod][rng.integers(3)](rng), (side, side), interpolation=cv2.INTER_NEAREST
        )
        left = int(rng.integers(SIDE // 3, SIDE))
        np.copyto(heap[SIDE - side :, left : left + side], part, where=part[..., 3:] > 0)
    return heap
