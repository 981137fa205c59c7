"""Whether the camera itself is moving, from two thumbnails of its view."""

import numpy as np

from suplid_ros.geometry.flow import follow_corners
from suplid_ros.images.pixels import Pixels
from suplid_ros.regions.flagging import SceneMasks

CORNERS = 150
STILL, MOVED = 0.3, 1.0  # How far a corner shifts, in pixels.
# Shares of the corners. On real clips under 0.18 were still while driving, and over 0.36 at a stop.
MOST_STILL, FEWEST_MOVED = 0.2, 0.15
MOST_STILL_ON_ROAD = 0.5


def is_driving(before: Pixels, after: Pixels, masks: SceneMasks) -> bool:
    """Whether the scene's corners have moved. `masks` is that of `after`.

    Corners on people and vehicles do not count. A train that fills the view may pass for scenery,
    so the road's own corners must not have stayed put either.
    """
    earlier, corners, is_sure = follow_corners(
        before, after, ~(masks.movable | masks.suspect), CORNERS
    )
    if not len(corners):
        return False
    shifts = np.linalg.norm(earlier - corners, axis=1)
    still, moved = is_sure & (shifts < STILL), is_sure & (shifts > MOVED)
    x, y = corners.astype(int).T
    on_road = masks.free[y, x]
    return bool(
        still.mean() < MOST_STILL
        and moved.mean() > FEWEST_MOVED
        and still[on_road].sum() <= MOST_STILL_ON_ROAD * on_road.sum()
    )
