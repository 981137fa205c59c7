"""Random numbers and textures for drawing with."""

import math

import cv2
import numpy as np

from suplid_ros.images.pixels import Pixels, Size, size_of

Random = np.random.Generator


def log_uniform(rng: Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def clouds(rng: Random, size: Size, cells: Size) -> Pixels:
    """Smooth noise of about unit spread, with that many bumps down and across."""
    coarse = rng.standard_normal(cells, np.float32)
    return cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC)


def grain(rng: Random, size: Size) -> Pixels:
    """Noise at several scales, as on stone, wood or cloth."""
    stretch = log_uniform(rng, 0.3, 3)
    layers = [clouds(rng, size, (max(2, round(n * stretch)), n)) * rng.random() for n in (3, 9, 27)]
    return np.asarray(sum(layers))


def coordinates(size: Size) -> tuple[Pixels, Pixels]:
    """A column of y from 0 at the top to 1, and a row of x from -1 at the left to 1."""
    y, x = (
        np.linspace(0, 1, size[0], dtype=np.float32),
        np.linspace(-1, 1, size[1], dtype=np.float32),
    )
    return y[:, None], x[None]


def any_colour(rng: Random) -> Pixels:
    """Mostly dull, as real things are."""
    return np.asarray(
        rng.uniform(20, 230) * np.exp(rng.normal(0, log_uniform(rng, 0.05, 0.7), 3)), np.float32
    ).clip(0, 255)


def soft(plane: Pixels, sigma: float) -> Pixels:
    """A Gaussian blur. A wide one is done on a smaller copy, which looks the same."""
    plane, step = plane.astype(np.float32), max(1, int(sigma / 2))
    if step == 1 or min(size_of(plane)) < 2 * step:
        return cv2.GaussianBlur(plane, (0, 0), sigma)
    small = cv2.resize(plane, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), size_of(plane)[::-1])
