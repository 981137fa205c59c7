"""How transforms travel, as tf2_ros sends and takes them."""

from importlib.util import find_spec
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

from suplid_ros.images.topic_names import TF, TF_STATIC

INSTALLED = find_spec("tf2_msgs") is not None
QOS = {
    TF: QoSProfile(depth=100),
    TF_STATIC: QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}


def message_type() -> Any:
    from tf2_msgs.msg import TFMessage

    return TFMessage
