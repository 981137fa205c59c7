"""The node's publishers. A message is made only while someone listens to it."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from suplid_ros.base.errors import SuplidError
from suplid_ros.detection.result import Result
from suplid_ros.detection.topics import IMAGE_TOPICS, image_fields
from suplid_ros.images.messages import IMAGE
from suplid_ros.regions.components import Region
from suplid_ros.ros.conversions import to_cloud, to_data, to_markers
from suplid_ros.ros.pose import CameraPose
from suplid_ros.settings.node import NodeSettings
from suplid_ros.stream.lens import Lens
from suplid_ros.stream.tracking import Tracker

HAS_VISION_MSGS = find_spec("vision_msgs") is not None
if HAS_VISION_MSGS:
    from suplid_ros.ros import vision

GROUND_TOPICS = {"obstacles": PointCloud2, "clearing": PointCloud2, "markers": MarkerArray}
# Always reliable, which suits reliable and best-effort readers alike.
QOS = QoSProfile(depth=5)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Outputs:
    def __init__(self, node: Node, class_names: Sequence[str]) -> None:
        self._node = node
        self._types = {
            topic: Image if kind == IMAGE else CompressedImage
            for topic, kind in IMAGE_TOPICS.items()
        }
        self._types |= GROUND_TOPICS
        self._labels = None
        if HAS_VISION_MSGS:
            self._types["detections"] = vision.Detection2DArray
            self._labels = node.create_publisher(vision.LabelInfo, "~/label_info", LATCHED)
            self._labels.publish(vision.to_label_info(Header(), class_names))
        self._publishers = {
            topic: node.create_publisher(kind, f"~/{topic}", QOS)
            for topic, kind in self._types.items()
        }
        self._tracker = Tracker()
        self._pose = CameraPose(node)
        self._last_stamp = (0, 0)
        self.ground_problem = ""  # Why the ground topics are silent although someone listens.

    def wanted(self) -> list[str]:
        return [
            topic
            for topic, publisher in self._publishers.items()
            if publisher.get_subscription_count()
        ]

    def publish(
        self, header: Header, result: Result, info: CameraInfo | None, settings: NodeSettings
    ) -> None:
        wanted = self.wanted()
        for topic in wanted:
            if topic in IMAGE_TOPICS:
                fields, data = image_fields(topic, result)
                self._publishers[topic].publish(
                    self._types[topic](header=header, data=to_data(data), **fields)
                )

        stamp = header.stamp.sec, header.stamp.nanosec
        if stamp < self._last_stamp:
            self._tracker.forget()
            self._pose.restart()
        self._last_stamp = stamp
        needs_regions = any(topic not in IMAGE_TOPICS for topic in wanted)
        regions = self._tracker.update(
            result.regions if needs_regions else [], settings.persistence
        )
        if "detections" in wanted:
            self._publishers["detections"].publish(vision.to_detections(header, regions))

        try:
            if any(topic in GROUND_TOPICS for topic in wanted):
                self._publish_on_the_ground(header, result.size, regions, info, settings)
            self.ground_problem = ""
        except SuplidError as error:  # They stay silent: an empty cloud would mean a clear road.
            self.ground_problem = f"No markers or obstacles: {error}"

    def close(self) -> None:
        self._pose.close()
        for publisher in filter(None, [*self._publishers.values(), self._labels]):
            self._node.destroy_publisher(publisher)

    def _publish_on_the_ground(
        self,
        header: Header,
        size: tuple[int, int],
        regions: list[Region],
        info: CameraInfo | None,
        settings: NodeSettings,
    ) -> None:
        if info is None:
            raise SuplidError("no camera_info has arrived.")
        lens = Lens.from_camera_info(info, size, settings.rectified)
        ground = self._pose.ground(header, settings)
        lift = settings.obstacle_height * ground.up
        obstacles = {}
        for region in regions:
            points = ground.hits(lens.rays(region.bottom_edge), settings.max_range)
            if region.on_road and len(points):
                obstacles[region.id or 0] = points + lift, float(ground.ranges(points).min())
        every_point = np.concatenate(
            [np.empty((0, 3)), *(points for points, _ in obstacles.values())]
        )
        self._publishers["obstacles"].publish(to_cloud(header, every_point))
        if self._publishers["clearing"].get_subscription_count():
            # A costmap clears along the rays to a cloud's points, so an empty cloud clears nothing.
            rim = ground.rim(lens.fan(), settings.max_range) + lift
            self._publishers["clearing"].publish(to_cloud(header, rim))
        self._publishers["markers"].publish(to_markers(header, obstacles))
