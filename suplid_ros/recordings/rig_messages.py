"""The camera_info and tf messages of an ideal camera, as a bag would store them."""

from typing import Any

import numpy as np

from suplid_ros.images.pixels import Size
from suplid_ros.images.topic_names import TF_STATIC
from suplid_ros.recordings.records import CAMERA_INFO, TRANSFORMS, Message, Topic, typestore

OPTICAL = -0.5, 0.5, -0.5, 0.5  # The turn from a vehicle's axes to a level camera's: x, y, z, w.


def pinhole_info(frame_id: str, size: Size, focal_length: float) -> Message:
    height, width = size
    matrix = np.diag([focal_length, focal_length, 1.0])
    matrix[:2, 2] = (width - 1) / 2, (height - 1) / 2
    info = _make(
        CAMERA_INFO,
        header=_header(frame_id),
        height=height,
        width=width,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(matrix @ np.eye(3, 4)).ravel(),
        binning_x=0,
        binning_y=0,
        roi=_make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False),
    )
    return _stored(Topic("/camera_info", CAMERA_INFO), info)


def level_mount(frame_id: str, ground_frame: str, height: float) -> Message:
    pose = _make(
        "geometry_msgs/msg/Transform",
        _make("geometry_msgs/msg/Vector3", 0.0, 0.0, height),
        _make("geometry_msgs/msg/Quaternion", *OPTICAL),
    )
    link = _make("geometry_msgs/msg/TransformStamped", _header(ground_frame), frame_id, pose)
    return _stored(Topic(TF_STATIC, TRANSFORMS), _make(TRANSFORMS, [link]))


def _header(frame_id: str) -> Any:
    return _make("std_msgs/msg/Header", _make("builtin_interfaces/msg/Time", 0, 0), frame_id)


def _make(type_name: str, /, *values: Any, **fields: Any) -> Any:
    return typestore().types[type_name](*values, **fields)


def _stored(topic: Topic, message: Any) -> Message:
    return Message(topic, 0, bytes(typestore().serialize_cdr(message, topic.type)))
