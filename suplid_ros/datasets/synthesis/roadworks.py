"""Drawn cones, posts, drums and barricades, as RGBA pictures."""

import numpy as np

from suplid_ros.datasets.synthesis.debris import as_rgba
from suplid_ros.datasets.synthesis.noise import Random, coordinates, grain
from suplid_ros.images.pixels import Pixels

SIZE = 192, 192
RUBBER = 35.0


def draw_roadworks(rng: Random) -> Pixels:
    drawings = [_cone, _cone, _cone, _post, _drum, _drum, _barricade, _panel, _barrier]
    return drawings[rng.integers(len(drawings))](rng)


def _plastic(rng: Random) -> Pixels:
    """Orange to red, fresh or faded, and now and then yellow."""
    green = rng.uniform(50, 135) if rng.random() < 0.93 else 215
    colour = np.array([rng.uniform(225, 255), green, rng.uniform(15, 70)], np.float32)
    shade: Pixels = 1 + 0.04 * grain(rng, SIZE)
    return np.asarray(colour * shade[..., None])


def _turned(rng: Random, radius: Pixels, bands: list[tuple[float, float]], foot: float) -> Pixels:
    """Something round, from its radius at each height, with white bands and a flat foot."""
    y, x = coordinates(SIZE)
    across = x / radius
    level = (
        y + 0.06 * radius * across.clip(-1, 1) ** 2
    )  # Seen from above, a band sags in the middle.
    white = np.zeros(SIZE, bool)
    for top, bottom in bands:
        white |= (level > top) & (level < bottom)
    colour = np.where(white[..., None], rng.uniform(170, 250), _plastic(rng))
    light = (1 - rng.uniform(0.1, 0.4) * (across - rng.uniform(-0.6, 0.6)) ** 2).clip(0.4)
    body = (abs(across) < 1) & (y < 0.96)
    base = (abs(x) < foot * (1 - 3 * abs(y - 0.96))) & (y > rng.uniform(0.9, 0.94))
    base_colour = RUBBER if rng.random() < 0.6 else 0.8 * _plastic(rng)
    return as_rgba(np.where(body[..., None], colour * light[..., None], base_colour), body | base)


def _cone(rng: Random) -> Pixels:
    y, _ = coordinates(SIZE)
    wide, first = rng.uniform(0.26, 0.42), rng.uniform(0.1, 0.25)
    collars = [
        (first, first + rng.uniform(0.14, 0.22)),
        (first + 0.29, first + rng.uniform(0.4, 0.48)),
    ]
    return _turned(
        rng, 0.06 + (wide - 0.06) * y, collars[: rng.integers(3)], wide + rng.uniform(0.1, 0.22)
    )


def _post(rng: Random) -> Pixels:
    y, _ = coordinates(SIZE)
    bands = [
        (top, top + 0.08)
        for top in np.arange(0.1, 0.7, rng.uniform(0.14, 0.2))[: rng.integers(2, 5)]
    ]
    return _turned(rng, 0.07 + rng.uniform(0.01, 0.13) * y, bands, rng.uniform(0.22, 0.4))


def _drum(rng: Random) -> Pixels:
    y, _ = coordinates(SIZE)
    radius = rng.uniform(0.38, 0.48) + 0.03 * np.floor(
        y * 5
    )  # It widens in steps, so that drums stack.
    radius = np.where(y < 0.06, 0.15, radius)  # The handle.
    first, band = rng.uniform(0.1, 0.26), rng.uniform(0.11, 0.16)
    return _turned(
        rng,
        radius,
        [(first, first + band), (first + 2 * band, first + 3 * band)],
        rng.uniform(0.6, 0.75),
    )


def _stripes(rng: Random, count: float) -> Pixels:
    y, x = coordinates(SIZE)
    slant = rng.choice([-2, 2, 0], p=[0.43, 0.43, 0.14])
    is_white = np.sin((x + slant * y) * np.pi * count + rng.uniform(0, 6)) > 0
    return np.where(is_white[..., None], rng.uniform(180, 245), _plastic(rng))


def _barricade(rng: Random) -> Pixels:
    """One to three striped boards on legs."""
    y, x = coordinates(SIZE)
    wide, top = rng.uniform(0.45, 1), rng.uniform(0, 0.45)
    pitch = (1 - top) / rng.uniform(2.8, 3.4)
    boards = (
        ((y - top) % pitch < pitch * rng.uniform(0.4, 0.65))
        & (y > top)
        & (y < top + pitch * rng.integers(1, 4))
    )
    boards = boards & (abs(x) < wide)
    legs = (abs(abs(x) - wide * rng.uniform(0.6, 0.95)) < 0.035) & (y > top)
    return as_rgba(
        np.where(boards[..., None], _stripes(rng, rng.uniform(2, 4.5)), rng.uniform(60, 230)),
        boards | legs,
    )


def _panel(rng: Random) -> Pixels:
    """An upright striped board in a heavy foot."""
    y, x = coordinates(SIZE)
    wide = rng.uniform(0.18, 0.3)
    board, foot = (
        (abs(x) < wide) & (y < 0.85),
        (abs(x) < np.where(y > 0.92, 1.6 * wide, 0.05)) & (y > 0.84),
    )
    return as_rgba(
        np.where(board[..., None], _stripes(rng, rng.uniform(1.2, 2)), RUBBER), board | foot
    )


def _barrier(rng: Random) -> Pixels:
    """A run of water-filled blocks, going away from the camera."""
    y, x = coordinates(SIZE)
    shrink = 1 + rng.uniform(-0.35, 0.35) * x
    height = (0.65 - y) / (rng.uniform(0.18, 0.3) * shrink)  # From -1 at the foot to 1 at the top.
    along = (x + 1) / shrink * rng.uniform(0.5, 2)
    is_white = (along % 2 > 1) & (rng.random() < 0.4)
    colour = np.where(is_white[..., None], 225.0, _plastic(rng))
    hollow = (abs(along * 3 % 1 - 0.5) < 0.25) & (abs(height - rng.uniform(-0.9, 0.3)) < 0.25)
    light = np.where(along % 1 < 0.05, 0.4, np.where(hollow, 0.6, 0.9 - 0.12 * height))
    return as_rgba(colour * light[..., None], abs(height) < 1)
