"""The fields of a sensor_msgs image other than its header, for rclpy and for rosbags alike."""

from typing import NamedTuple

import numpy as np

from suplid_ros.images.pixels import Pixels


class ImageBody(NamedTuple):
    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: memoryview


class CompressedBody(NamedTuple):
    format: str
    data: memoryview


Body = ImageBody | CompressedBody


def image_body(pixels: Pixels, encoding: str) -> ImageBody:
    """A view of the pixels, and no copy, unless they lie scattered in memory."""
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).data.cast("B")
    return ImageBody(height, width, encoding, 0, len(data) // height, data)


def jpeg_body(jpeg: bytes) -> CompressedBody:
    return CompressedBody("rgb8; jpeg compressed bgr8", memoryview(jpeg))
