"""Lines along the ground that a costmap may clear, because they were seen to be free road.

A costmap clears all of a ray but its first few metres, so a ray is given only if the ground was
seen all the way from `clear_from` to its end.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from suplid_ros.geometry.lens import Points
from suplid_ros.geometry.planar import Places
from suplid_ros.geometry.view import OUTSIDE, GroundView
from suplid_ros.images.pixels import Pixels, Size, size_of, widened
from suplid_ros.regions.components import Mask

BEARINGS = 4096  # All the way round, which is under 5 cm apart at 30 m.
NEAR_STEPS, FAR_STEPS = 16, 64  # Places tested on each: before `clear_from`, and from there on.
MARGIN = 0.2  # Metres that a ray keeps to each side of an object.


class Fan(NamedTuple):
    bearings: Places  # Those on which the frame shows the ground at `clear_from`.
    ranges: Points
    cells: Pixels  # bearings x ranges: where each place lies in a flattened map, or OUTSIDE.


def clear_rays(view: GroundView, free: Mask, suspect: Mask) -> Points:
    """Each ray's end. The maps cover the frame as the camera sends it, at any small size."""
    bearings, ranges, cells = _fan(view, size_of(free))
    # Each map gains a last cell for OUTSIDE, which is neither free nor suspect. They are widened
    # because far places are a few cells apart, and a thin thing must not slip between them.
    blocked, suspect = np.append(widened(~free, 1), True), np.append(widened(suspect, 1), False)
    stops: Any = np.ones((len(cells), len(ranges) + 1), bool)
    stops[:, :NEAR_STEPS] = suspect[cells[:, :NEAR_STEPS]]
    stops[:, NEAR_STEPS:-1] = blocked[cells[:, NEAR_STEPS:]]
    last_free = stops.argmax(1) - 1
    reaches = last_free > NEAR_STEPS
    return view.ground.points((bearings * ranges[last_free])[reaches])


def short_of(ends: Places, outline: Places, range_error: float, clear_from: float) -> Any:
    """The rays, with those that would meet an object cut off at its nearest likely range."""
    nearest = outline[np.abs(outline).argmin()]
    angles, limit = np.angle(outline / nearest), abs(nearest) - range_error
    margin, own = MARGIN / abs(nearest), np.angle(ends / nearest)
    meets: Any = (own > angles.min() - margin) & (own < angles.max() + margin)
    if limit <= clear_from:  # A costmap clears from there on, and such a ray would end before it.
        return ends[~meets] if abs(nearest) + range_error > clear_from else ends
    return np.where(meets & (np.abs(ends) > limit), ends * limit / np.abs(ends), ends)


def clearing_problem(view: GroundView) -> str:
    """Why this camera can never clear anything. Empty if it can."""
    if view.clear_from >= view.max_range:
        return "clear_from is not below max_range. Lower it."
    if len(_bearings_in_view(view)):
        return ""
    return (
        f"The camera does not see the ground at clear_from, {view.clear_from:g} m. "
        "Set it, and Nav2's raytrace_min_range, to the nearest ground in view."
    )


@lru_cache(64)  # A fixed camera has one fan for each step of its pitch.
def _fan(view: GroundView, size: Size) -> Fan:
    near = np.geomspace(view.clear_from / 8, view.clear_from, NEAR_STEPS, endpoint=False)
    # Even steps in 1 / range are even steps up the frame.
    ranges = np.concatenate(
        [near, 1 / np.linspace(1 / view.clear_from, 1 / view.max_range, FAR_STEPS)]
    )
    bearings = _bearings_in_view(view)
    return Fan(bearings, ranges, view.cells(view.ground.points(bearings[:, None] * ranges), size))


@lru_cache(64)
def _bearings_in_view(view: GroundView) -> Places:
    count = BEARINGS if view.clear_from < view.max_range else 0
    bearings = np.exp(1j * np.linspace(0, 2 * np.pi, count, endpoint=False))
    starts = view.ground.points(bearings * view.clear_from)
    return np.asarray(bearings[view.cells(starts, view.lens.size) != OUTSIDE])
