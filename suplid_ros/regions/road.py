"""Whether a region stands on the road."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from suplid_ros.base.errors import SuplidError
from suplid_ros.regions.components import Box, Mask

REACH = 1 / 25  # How far from the bottom edge to look, in frame heights.
ROAD_SHARE = 0.3  # Low, since the model's classes are least sure next to an unknown thing.
BONNET_SHARE = 0.8


class Surroundings(NamedTuple):
    """Small maps of one frame, upright."""

    road: Mask
    hidden: Mask  # Where the ground cannot be seen: flagged and ignored pixels.
    movable: Mask  # People and vehicles, the camera's own among them.


def is_on_road(box: Box, surroundings: Surroundings) -> bool:
    """Whether road lies under the region's bottom edge, and beside it on at least one side."""
    road, hidden, movable = surroundings
    reach = max(2, round(REACH * len(road)))
    left, right, bottom = box.x, box.x + box.width, box.y + box.height

    def is_road(rows: slice, columns: slice) -> bool | None:
        visible = ~hidden[rows, columns]
        seen = np.count_nonzero(visible)
        return (
            bool(np.count_nonzero(road[rows, columns] & visible) >= ROAD_SHARE * seen)
            if seen
            else None
        )

    under = is_road(slice(bottom, bottom + reach), slice(left, right))
    levels = [slice(max(bottom - reach // 2, 0), bottom + reach // 2)]
    below = slice(bottom + reach // 2, None), slice(left, right)
    covered = movable[below] | hidden[below]
    if under is None or np.count_nonzero(covered) > BONNET_SHARE * covered.size:
        # Its foot may be behind the bonnet, learnt or not, and then only bonnet is level with it.
        under = None
        levels.append(slice(max(bottom - 2 * reach, box.y), bottom))
    sides = slice(max(left - reach, 0), left), slice(right, right + reach)
    beside = [is_road(level, side) for level in levels for side in sides]
    # What cannot be seen counts as road: something that fills the view is in the way.
    return under is not False and (True in beside or False not in beside)


def parse_polygon(text: str) -> NDArray[np.float64]:
    """The corners in `x,y x,y x,y`, as shares of the frame's width and height."""
    try:
        corners = np.array([corner.split(",") for corner in text.replace(", ", ",").split()], float)
    except ValueError:
        corners = np.empty((0, 2))
    if len(corners) < 3 or corners.shape[1] != 2 or not ((corners >= 0) & (corners <= 1)).all():
        raise SuplidError(
            "road_polygon must be three or more corners from 0 to 1, such as "
            f"'0,1 0.4,0.5 0.6,0.5 1,1', not {text!r}."
        )
    return corners


def fill_polygon(corners: NDArray[np.float64], size: tuple[int, int]) -> Mask:
    inside = np.zeros(size, np.uint8)
    cv2.fillPoly(inside, [(corners * size[::-1]).round().astype(np.int32)], (1,))
    return inside.view(bool)
