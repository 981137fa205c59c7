"""Lines along the ground that a costmap may clear, because they were seen to be free road.

A costmap clears all of a ray but its first few metres, so a ray is given only if the ground was
seen all the way from `clear_from` to its end.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from suplid_ros.images.pixels import Pixels, Size, size_of, widened
from suplid_ros.regions.components import Mask
from suplid_ros.stream.geometry import GroundView
from suplid_ros.stream.lens import Points

BEARINGS = 4096  # All the way round, which is under 5 cm apart at 30 m.
NEAR_STEPS, FAR_STEPS = 16, 64  # Places tested on each: before `clear_from`, and from there on.
OUTSIDE = -1


class Fan(NamedTuple):
    bearings: Points  # Those on which the frame shows the ground at `clear_from`.
    ranges: Points
    cells: Pixels  # bearings x ranges: where each place lies in a flattened map, or OUTSIDE.


def clear_rays(view: GroundView, free: Mask, suspect: Mask) -> Points:
    """Each ray's end. The maps cover the frame as the camera sends it, at any small size."""
    bearings, ranges, cells = _fan(view, size_of(free))
    # Each map gains a last cell for OUTSIDE, which is neither free nor suspect. They are widened
    # because far places are a few cells apart, and a thin thing must not slip between them.
    blocked, suspect = np.append(widened(~free, 1), True), np.append(widened(suspect, 1), False)
    stops = np.column_stack(
        [suspect[cells[:, :NEAR_STEPS]], blocked[cells[:, NEAR_STEPS:]], np.ones(len(cells), bool)]
    )
    last_free = stops.argmax(1) - 1
    reaches = last_free > NEAR_STEPS
    return view.ground.at(bearings[reaches], ranges[last_free[reaches]])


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


@lru_cache(4)  # A fixed camera has the same fan in every frame.
def _fan(view: GroundView, size: Size) -> Fan:
    near = np.geomspace(view.clear_from / 8, view.clear_from, NEAR_STEPS, endpoint=False)
    # Even steps in 1 / range are even steps up the frame.
    ranges = np.concatenate(
        [near, 1 / np.linspace(1 / view.clear_from, 1 / view.max_range, FAR_STEPS)]
    )
    bearings = _bearings_in_view(view)
    return Fan(bearings, ranges, _cells(view, view.ground.at(bearings[:, None], ranges), size))


@lru_cache(4)
def _bearings_in_view(view: GroundView) -> Points:
    bearings = view.ground.bearings(BEARINGS if view.clear_from < view.max_range else 0)
    starts = view.ground.at(bearings, np.array(view.clear_from))
    return bearings[_cells(view, starts, view.lens.size) != OUTSIDE]


def _cells(view: GroundView, points: Points, size: Size) -> Pixels:
    pixels = view.lens.pixels(points.reshape(-1, 3))
    x, y = np.floor((pixels + 0.5) * size[::-1] / view.lens.size[::-1]).T
    inside = (x >= 0) & (x < size[1]) & (y >= 0) & (y < size[0])
    return np.where(inside, y * size[1] + x, OUTSIDE).astype(np.int32).reshape(points.shape[:-1])
