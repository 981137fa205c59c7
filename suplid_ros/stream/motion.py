"""Whether the camera itself is moving, from two sketches of its view."""

import cv2
import numpy as np

from suplid_ros.images.pixels import Pixels
from suplid_ros.regions.flagging import Layout

CORNERS, CORNER_QUALITY, CORNER_SPACING = 150, 0.003, 8
STILL, MOVED = 0.3, 1.0  # How far a corner shifts, in pixels.
ROUND_TRIP = 1.0  # A corner that is tracked there and back must return within so many pixels.
# Shares of the corners. On real clips under 0.18 were still while driving, and over 0.36 at a stop.
MOST_STILL, FEWEST_MOVED = 0.2, 0.15
MOST_STILL_ON_ROAD = 0.5


def is_driving(before: Pixels, after: Pixels, layout: Layout) -> bool:
    """Whether the scene's corners have moved. `layout` is that of `after`.

    Corners on people and vehicles do not count. A train that fills the view may pass for scenery,
    so the road's own corners must not have stayed put either.
    """
    before, after = before.astype(np.uint8), after.astype(np.uint8)
    scenery = (~(layout.movable | layout.suspect)).view(np.uint8)
    corners = cv2.goodFeaturesToTrack(after, CORNERS, CORNER_QUALITY, CORNER_SPACING, mask=scenery)
    if corners is None:
        return False
    earlier = _tracked(after, before, corners)
    is_sure = np.linalg.norm(_tracked(before, after, earlier) - corners, axis=2)[:, 0] < ROUND_TRIP
    shifts = np.linalg.norm(earlier - corners, axis=2)[:, 0]
    still, moved = is_sure & (shifts < STILL), is_sure & (shifts > MOVED)
    x, y = corners[:, 0].astype(int).T
    on_road = layout.free[y, x]
    return bool(
        still.mean() < MOST_STILL
        and moved.mean() > FEWEST_MOVED
        and still[on_road].sum() <= MOST_STILL_ON_ROAD * on_road.sum()
    )


def _tracked(source: Pixels, target: Pixels, points: Pixels) -> Pixels:
    return cv2.calcOpticalFlowPyrLK(source, target, points, points.copy(), winSize=(13, 13))[0]
