"""Quarter turns of a picture. They count anticlockwise, as in NumPy and torch."""

import cv2
import numpy as np

from suplid_ros.images.pixels import Pixels, Size

ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def turned(picture: Pixels, turns: int) -> Pixels:
    """As np.rot90, but a colour frame comes out contiguous, and several times sooner."""
    if not turns % 4:
        return picture
    if picture.ndim == 3:
        return cv2.rotate(picture, ROTATIONS[turns % 4])
    return np.ascontiguousarray(np.rot90(picture, turns))


def turned_size(size: Size, turns: int) -> Size:
    return (size[1], size[0]) if turns % 2 else size


def turned_points(points: Pixels, size: Size, turns: int) -> Pixels:
    """Where the (x, y) points of a picture of `size` land. Pixel centres are whole numbers."""
    for turn in range(turns % 4):
        width = turned_size(size, turn)[1]
        points = np.column_stack([points[:, 1], width - 1 - points[:, 0]])
    return points
