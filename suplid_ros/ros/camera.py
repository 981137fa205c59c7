"""Subscriptions that follow the camera's transport and QoS as its publishers come and go."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from suplid_ros.images.messages import COMPRESSED_IMAGE, IMAGE
from suplid_ros.images.topic_names import TF_STATIC, camera_info_topic, compressed_topic, raw_topic
from suplid_ros.ros import tf
from suplid_ros.settings.node import NodeSettings
from suplid_ros.stream.geometry import Rig


class Route(NamedTuple):
    type: Any
    topic: str
    reliable: bool
    latched: bool = False


class Delivery(NamedTuple):
    route: Route
    header: Any


class Follower:
    """One subscription, which can move to another route without losing or repeating a message."""

    def __init__(self, node: Node, callback: Callable[[Any], None], group: CallbackGroup) -> None:
        self._node, self._callback, self._group = node, callback, group
        self._subscriptions: dict[Route, Any] = {}
        self._last: Delivery | None = None
        self.route: Route | None = None

    def follow(self, route: Route) -> None:
        if route == self.route:
            return
        # An upgrade to reliable keeps the old subscription until the new one delivers.
        self.close(keep=route._replace(reliable=False) if route.reliable else None)
        qos = QoSProfile(
            depth=1,
            reliability=ReliabilityPolicy.RELIABLE
            if route.reliable
            else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL
            if route.latched
            else DurabilityPolicy.VOLATILE,
        )
        receive = partial(self._receive, route)
        self._subscriptions[route] = self._node.create_subscription(
            route.type, route.topic, receive, qos, callback_group=self._group
        )
        self.route = route

    def close(self, keep: Route | None = None) -> None:
        for route in [route for route in list(self._subscriptions) if route != keep]:
            # Deactivation may be closing the same one from another thread.
            if subscription := self._subscriptions.pop(route, None):
                self._node.destroy_subscription(subscription)

    def _receive(self, route: Route, message: Any) -> None:
        repeated = False
        if route == self.route and len(self._subscriptions) > 1:
            repeated = self._last == Delivery(route._replace(reliable=False), message.header)
            self.close(keep=route)
        self._last = Delivery(route, message.header)
        if not repeated:
            self._callback(message)


class Camera:
    """Hands each frame to `on_frame`, and camera_info and tf to its `rig`."""

    def __init__(self, node: Node, on_frame: Callable[[Any], None], group: CallbackGroup) -> None:
        self._node = node
        # Resolved first, so that remapping `image` moves the topics derived from it too.
        self._image = node.resolve_topic_name("image")
        self._info_topic = node.resolve_topic_name("camera_info")
        if self._info_topic == node.resolve_topic_name("camera_info", only_expand=True):
            self._info_topic = camera_info_topic(self._image)
        self.rig = Rig()
        self._frames = Follower(node, on_frame, group)
        self._infos = Follower(node, self.rig.add_camera_info, group)
        self._transforms = [
            node.create_subscription(
                tf.message_type(),
                topic,
                partial(self.rig.add_transforms, static=topic == TF_STATIC),
                qos,
                callback_group=group,
            )
            for topic, qos in (tf.QOS.items() if tf.INSTALLED else ())
        ]

    @property
    def topic(self) -> str:
        return self._frames.route.topic if self._frames.route else str(self._image)

    def refresh(self, settings: NodeSettings) -> None:
        """Look at who publishes now, and subscribe to suit them."""
        raw, compressed = raw_topic(self._image), compressed_topic(self._image)
        transport = settings.image_transport
        if transport == "auto":
            only_compressed = self._offers(compressed) and not self._offers(raw)
            transport = "compressed" if only_compressed or self._image == compressed else "raw"
        route = (
            self._route(Image, raw)
            if transport == "raw"
            else self._route(CompressedImage, compressed)
        )
        if settings.reliability != "auto":
            route = route._replace(reliable=settings.reliability == "reliable")
        self._frames.follow(route._replace(latched=False))  # A kept frame would be stale.
        self._infos.follow(self._route(CameraInfo, self._info_topic))

    def others(self) -> list[str]:
        """Image topics that someone else publishes, to suggest while ours is silent."""
        own = self._node.resolve_topic_name("~") + "/"
        return [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if {IMAGE, COMPRESSED_IMAGE} & set(types)
            and not topic.startswith(own)
            and topic != self.topic
            and self._offers(topic)
        ]

    def close(self) -> None:
        self._frames.close()
        self._infos.close()
        for subscription in self._transforms:
            self._node.destroy_subscription(subscription)

    def _offers(self, topic: str) -> list[QoSProfile]:
        return [info.qos_profile for info in self._node.get_publishers_info_by_topic(topic)]

    def _route(self, message_type: Any, topic: str) -> Route:
        offers = self._offers(topic)
        reliable = {qos.reliability for qos in offers} == {ReliabilityPolicy.RELIABLE}
        latched = {qos.durability for qos in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        return Route(message_type, topic, reliable, latched)
