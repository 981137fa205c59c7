"""The camera_info, tf and odometry of an ideal vehicle, as a bag would store them."""

import numpy as np

from suplid_ros.images.fields import Fields, header_fields
from suplid_ros.images.pixels import Size
from suplid_ros.images.topic_names import TF_STATIC
from suplid_ros.recordings.records import CAMERA_INFO, ODOMETRY, TRANSFORMS, Message, Topic
from suplid_ros.recordings.serialising import serialised

# The turn from a vehicle's axes to a level camera's.
OPTICAL = {"x": -0.5, "y": 0.5, "z": -0.5, "w": 0.5}


def pinhole_info(frame_id: str, size: Size, focal_length: float) -> Message:
    height, width = size
    matrix = np.diag([focal_length, focal_length, 1.0])
    matrix[:2, 2] = (width - 1) / 2, (height - 1) / 2
    info = {
        "header": header_fields(0, frame_id),
        "height": height,
        "width": width,
        "distortion_model": "plumb_bob",
        "d": np.zeros(5),
        "k": matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": (matrix @ np.eye(3, 4)).ravel(),
    }
    return _stored(Topic("/camera_info", CAMERA_INFO), info)


def level_mount(frame_id: str, ground_frame: str, height: float) -> Message:
    link = {
        "header": header_fields(0, ground_frame),
        "child_frame_id": frame_id,
        "transform": {"translation": {"z": height}, "rotation": OPTICAL},
    }
    return _stored(Topic(TF_STATIC, TRANSFORMS), {"transforms": [link]})


def straight_odometry(ground_frame: str, stamp: int, metres: float) -> Message:
    odometry = {
        "header": header_fields(stamp, "odom"),
        "child_frame_id": ground_frame,
        "pose": {"pose": {"position": {"x": metres}}},
    }
    return _stored(Topic("/odom", ODOMETRY), odometry, stamp)


def _stored(topic: Topic, fields: Fields, time: int = 0) -> Message:
    return Message(topic, time, serialised(topic.type, fields))
