"""Plain fields as rclpy's messages."""

import array
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image

from suplid_ros.images.fields import Fields, header_fields, image_fields
from suplid_ros.images.messages import UnnamedColours
from suplid_ros.recordings.frames import RecordedFrame


@cache
def message_class(type_name: str) -> Any:
    """None if its package is not installed."""
    package, *_, name = type_name.split("/")
    return getattr(import_module(f"{package}.msg"), name, None) if find_spec(package) else None


def filled(message: Any, fields: Fields) -> Any:
    for name, value in fields.items():
        if isinstance(value, dict):
            filled(getattr(message, name), value)
        elif isinstance(value, memoryview):
            setattr(message, name, to_data(value))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            sequence = message.get_fields_and_field_types()[name]
            kind = message_class(sequence.removeprefix("sequence<").removesuffix(">"))
            setattr(message, name, [filled(kind(), item) for item in value])
        else:
            setattr(message, name, value)
    return message


def to_time(nanoseconds: int) -> Time:
    return filled(Time(), header_fields(nanoseconds, "")["stamp"])


def to_data(buffer: Any) -> "array.array[int]":
    """rclpy takes an array.array as it is, but checks any other sequence byte by byte."""
    data = array.array("B")
    data.frombytes(buffer)
    return data


def frame_to_image(frame: RecordedFrame) -> Image:
    try:
        pixels = frame.decode()
        fields = image_fields(pixels, f"rgb{8 * pixels.itemsize}")
    except UnnamedColours as unnamed:  # The node has the setting for these.
        fields = image_fields(unnamed.pixels, f"{8 * unnamed.pixels.itemsize}UC3")
    return filled(Image(), fields | {"header": header_fields(frame.stamp, frame.frame_id)})
