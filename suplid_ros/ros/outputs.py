"""The node's publishers. A message is made only while someone listens to it."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from suplid_ros.detection.topics import IMAGE_TOPICS
from suplid_ros.ros.conversions import (
    IMAGE_TYPES,
    Obstacle,
    to_cloud,
    to_image,
    to_markers,
    to_obstacle_cloud,
)
from suplid_ros.runtime.jpeg import PlainCodec
from suplid_ros.stream.clearing import clearing_problem
from suplid_ros.stream.geometry import GroundView, Place
from suplid_ros.stream.observation import Observation

HAS_VISION_MSGS = find_spec("vision_msgs") is not None
if HAS_VISION_MSGS:
    from suplid_ros.ros import vision

GROUND_TOPICS = {"obstacles": PointCloud2, "clearing": PointCloud2, "markers": MarkerArray}
OVERLAYS = [name for name, topic in IMAGE_TOPICS.items() if topic.is_overlay]
# Always reliable, which suits reliable and best-effort readers alike.
QOS = QoSProfile(depth=5)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Outputs:
    def __init__(self, node: Node, class_names: Sequence[str], codec: PlainCodec) -> None:
        self._node, self.codec = node, codec
        images = {name: IMAGE_TYPES[topic.type] for name, topic in IMAGE_TOPICS.items()}
        # In the order of publishing: what a vehicle acts on comes before what people look at.
        types = {"mask": images["mask"], **GROUND_TOPICS}
        self._labels = None
        if HAS_VISION_MSGS:
            types["detections"] = vision.Detection2DArray
            self._labels = node.create_publisher(vision.LabelInfo, "~/label_info", LATCHED)
            self._labels.publish(vision.to_label_info(Header(), class_names))
        self._publishers = {
            name: node.create_publisher(kind, f"~/{name}", QOS)
            for name, kind in (types | images).items()
        }

    def wanted(self) -> list[str]:
        """The outputs whose publishers have been matched with a listener."""
        return [
            name
            for name, publisher in self._publishers.items()
            if publisher.get_subscription_count()
        ]

    def ground_problem(self, observation: Observation, heard: list[str]) -> str:
        """Why a ground topic that has a listener can tell it nothing. Empty if all is well."""
        wanted = GROUND_TOPICS.keys() & heard
        if wanted and observation.view is None:
            return f"No markers or obstacles. {observation.ground_problem}"
        if (
            "clearing" in wanted
            and observation.view
            and (why := clearing_problem(observation.view))
        ):
            return f"Nothing is ever cleared. {why}"
        return ""

    def message(self, name: str, header: Header, observation: Observation, height: float) -> Any:
        """None for a ground topic with no geometry, as an empty cloud would mean a clear road."""
        if name in IMAGE_TOPICS:
            return to_image(header, IMAGE_TOPICS[name].body(observation.result, self.codec.encode))
        if name == "detections":
            return vision.to_detections(header, observation.sightings)
        view = observation.view
        return view and _on_the_ground(name, header, observation, view, height)

    def publish(self, name: str, message: Any) -> None:
        self._publishers[name].publish(message)

    def close(self) -> None:
        for publisher in filter(None, [*self._publishers.values(), self._labels]):
            self._node.destroy_publisher(publisher)


def _on_the_ground(
    name: str, header: Header, observation: Observation, view: GroundView, height: float
) -> PointCloud2 | MarkerArray:
    lift = height * view.ground.up
    if name == "clearing":
        # A costmap clears along the rays to a cloud's points, so an empty cloud clears nothing.
        return to_cloud(header, observation.clearing + lift)
    obstacles = [
        Obstacle(seen.id, seen.region.score, Place(seen.place.points + lift, seen.place.range))
        for seen in observation.sightings
        if seen.place
    ]
    return (to_markers if name == "markers" else to_obstacle_cloud)(header, obstacles)
