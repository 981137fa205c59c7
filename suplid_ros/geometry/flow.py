"""How the scene moves between two grey thumbnails, and how the camera turned to make it so."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from suplid_ros.geometry.lens import Points
from suplid_ros.images.pixels import Pixels

CORNER_QUALITY, CORNER_SPACING = 0.003, 8
ROUND_TRIP = 1.0  # A corner that is tracked there and back must return within so many pixels.
FEWEST = 12  # Corners that must agree on a turn.
# Radians. The fit looks only at residuals within each of these in turn.
TOLERANCES = (0.03, 0.008, 0.003, 0.0015, 0.001)
MOST_SIGMA = np.radians(0.1)
ASIDE = 0.3  # Radians from the direction of travel.
USUAL = np.radians([3.0, 3.0, 10.0, 2.0, 2.0])  # The size of each unknown of the fit.


class Flow(NamedTuple):
    """Corners, as n x 2 pixels."""

    before: Points
    after: Points
    is_sure: Any


class Turn(NamedTuple):
    """In radians."""

    down: float
    left: float
    # How far above the level the camera has moved, and that figure's standard deviation.
    climb: float
    climb_sigma: float
    advance: float  # How far it has gone ahead, over the range of the nearer corners.


def follow_corners(before: Pixels, after: Pixels, where: Pixels, most: int) -> Flow:
    """The corners that `after` has within the mask `where`."""
    before, after = before.astype(np.uint8), after.astype(np.uint8)
    mask = where.view(np.uint8)
    corners = cv2.goodFeaturesToTrack(after, most, CORNER_QUALITY, CORNER_SPACING, mask=mask)
    if corners is None:
        return Flow(np.empty((0, 2)), np.empty((0, 2)), np.empty(0, bool))
    earlier = _tracked(after, before, corners)
    strayed = np.linalg.norm(_tracked(before, after, earlier) - corners, axis=-1).ravel()
    start, end = (np.reshape(at, (-1, 2)).astype(float) for at in (earlier, corners))
    return Flow(start, end, strayed < ROUND_TRIP)


def camera_turn(before: Any, after: Any, travel: complex) -> Turn | None:
    """From the directions of corners, as (ahead, left, up). None if they do not agree on one.

    Driving moves a direction a straight away from the direction of travel t, by an amount s that
    depends on its unknown range. So along n = t x a / |t x a|, only the camera's turn w and the
    error e of t remain:

        n . (after - before) = -w . (a x n) - s n . e
    """
    a, b = (rays / np.linalg.norm(rays, axis=1, keepdims=True) for rays in (before, after))
    t = np.array([travel.real, travel.imag, 0])
    a, moved = (a + b) / 2, b - a
    normals = a @ np.cross(t, np.eye(3))
    sines: Any = np.linalg.norm(normals, axis=1, keepdims=True).clip(min=0.02)
    normals /= sines
    outward = (a * (a @ t)[:, None] - t) / sines**2
    to_turn, to_outward = np.split(np.cross(np.vstack([normals, outward]), np.vstack([a, a])), 2)
    sideways = np.column_stack([normals @ (-t[1], t[0], 0), normals[:, 2]])
    target, radial = (normals * moved).sum(1), (outward * moved).sum(1)
    fit: Any = np.zeros(5)
    for tolerance in TOLERANCES:
        parallax = radial - to_outward @ fit[:3]
        terms: Any = np.column_stack([to_turn, -parallax[:, None] * sideways])
        weights = 1 / (1 + ((target - terms @ fit) / tolerance) ** 2) ** 2
        weighted = terms.T * weights / TOLERANCES[-1] ** 2
        spread: Any = np.linalg.inv(weighted @ terms + np.diag(USUAL**-2))
        fit = spread @ weighted @ target
    agree = weights > 0.25
    if agree.sum() < FEWEST or spread[1, 1] > MOST_SIGMA**2:
        return None
    # Near the direction of travel, a corner's noise would pass for a great advance.
    advances = np.sort((parallax * np.minimum(sines[:, 0] / ASIDE, 1))[agree])
    lower, upper = advances[[len(advances) // 4, -len(advances) // 4]]
    # USUAL has pulled the climb towards 0. That is undone, as the pitch filter has its own prior.
    shown = max(1 - spread[4, 4] / USUAL[4] ** 2, 1e-6)
    climb = float(fit[4] / shown), float((spread[4, 4] / shown) ** 0.5)
    return Turn(float(fit[1]), float(fit[2]), *climb, float(lower + upper))


def _tracked(source: Pixels, target: Pixels, points: Pixels) -> Pixels:
    return cv2.calcOpticalFlowPyrLK(source, target, points, points.copy(), winSize=(13, 13))[0]
