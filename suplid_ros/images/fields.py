"""Messages as plain fields, from which rclpy and rosbags each make their own objects."""

from typing import Any

import numpy as np

from suplid_ros.base.stamps import SECOND
from suplid_ros.images.pixels import Pixels

# By name. A message within is another such dict, and bytes are a memoryview. Any field that is left
# out is zero.
Fields = dict[str, Any]


def header_fields(stamp: int, frame_id: str) -> Fields:
    return {"stamp": {"sec": stamp // SECOND, "nanosec": stamp % SECOND}, "frame_id": frame_id}


def image_fields(pixels: Pixels, encoding: str) -> Fields:
    """A view of the pixels, and no copy, unless they lie scattered in memory."""
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).data.cast("B")
    step = len(data) // height
    return {"height": height, "width": width, "encoding": encoding, "step": step, "data": data}


def jpeg_fields(jpeg: bytes) -> Fields:
    return {"format": "rgb8; jpeg compressed bgr8", "data": memoryview(jpeg)}
