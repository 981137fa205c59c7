"""The node's publishers: one for each output whose type is installed."""

from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from suplid_ros.images.fields import Fields
from suplid_ros.outputs.table import OUTPUTS
from suplid_ros.outputs.vision import label_info
from suplid_ros.ros.conversions import filled, message_class

# Always reliable, which suits reliable and best-effort readers alike.
QOS = QoSProfile(depth=5)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Publishers:
    def __init__(self, node: Node, class_names: Sequence[str]) -> None:
        self._node = node
        self._publishers = {
            name: node.create_publisher(kind, f"~/{name}", LATCHED if output.is_latched else QOS)
            for name, output in OUTPUTS.items()
            if (kind := message_class(output.type))
        }
        if "label_info" in self._publishers:  # Readers want it before the first frame.
            self.publish("label_info", self.message("label_info", label_info(class_names)))

    def wanted(self) -> list[str]:
        """The outputs of each frame whose publishers have been matched with a listener."""
        return [
            name
            for name, publisher in self._publishers.items()
            if publisher.get_subscription_count() and not OUTPUTS[name].is_latched
        ]

    def message(self, name: str, fields: Fields) -> Any:
        return filled(self._publishers[name].msg_type(), fields)

    def publish(self, name: str, message: Any) -> None:
        self._publishers[name].publish(message)

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
