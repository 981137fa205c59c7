"""Pictures as NumPy arrays."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from suplid_ros.base.errors import BadFrame
from suplid_ros.settings.detector import MAX_SIDE

Pixels = NDArray[Any]
Size = tuple[int, int]  # Height, then width.

SPARSE_SIDE = 128


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise BadFrame(f"The frame is empty ({width}x{height}). Check the camera's driver.")
    if max(width, height) > MAX_SIDE:
        raise BadFrame(
            f"The frame is {width}x{height}, over the limit of {MAX_SIDE} px a side. Scale it down."
        )


def check_frame(rgb: Any) -> None:
    if not (
        isinstance(rgb, np.ndarray)
        and rgb.dtype == np.uint8
        and rgb.ndim == 3
        and rgb.shape[2] == 3
    ):
        given = (
            f"{rgb.dtype} of shape {rgb.shape}"
            if isinstance(rgb, np.ndarray)
            else type(rgb).__name__
        )
        raise BadFrame(
            f"A frame must be a NumPy uint8 array of shape (H, W, 3) in RGB order, not {given}."
        )
    check_size(rgb.shape[1], rgb.shape[0])


def shrunk_size(size: Size, long_side: int) -> Size:
    scale = min(1.0, long_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def thumbnail(rgb: Pixels, long_side: int) -> Pixels:
    return cv2.resize(rgb, shrunk_size(size_of(rgb), long_side)[::-1], interpolation=cv2.INTER_AREA)


def sparse(picture: Pixels) -> Pixels:
    """A view of evenly spread pixels, enough for statistics whatever the picture's size."""
    step = 1 + max(picture.shape[:2]) // SPARSE_SIDE
    return picture[::step, ::step]


def resized_mask(mask: Pixels, size: Size) -> Pixels:
    scaled = cv2.resize(mask.view(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return scaled.view(bool)


def mask_as_grey(mask: Pixels) -> Pixels:
    """A bool mask as 0 and 255."""
    return mask.view(np.uint8) * np.uint8(255)


def widened(mask: Pixels, by: int) -> Pixels:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)).view(bool)


def size_of(picture: Any) -> Size:
    """Of an H x W or H x W x C array or tensor."""
    return picture.shape[0], picture.shape[1]
