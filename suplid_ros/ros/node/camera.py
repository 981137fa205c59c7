"""Subscriptions that follow the camera's transport and QoS as its publishers come and go."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image

from suplid_ros.camera.sensors import Sensors, odometry_topic
from suplid_ros.images.messages import (
    CAMERA_TYPES,
    COMPRESSED_IMAGE,
    FFMPEG_PACKET,
    FOXGLOVE_VIDEO,
    IMAGE,
    header_of,
)
from suplid_ros.images.topic_names import (
    TRANSPORTS,
    camera_info_topic,
    raw_topic,
    transport_topic,
)
from suplid_ros.recordings.records import CAMERA_INFO, ODOMETRY, TRANSFORMS, Topic
from suplid_ros.ros import tf
from suplid_ros.ros.conversions import message_class
from suplid_ros.settings.node import NodeSettings
from suplid_ros.settings.stream import StreamSettings

USUAL_TYPES = {"compressed": COMPRESSED_IMAGE, "foxglove": FOXGLOVE_VIDEO, "ffmpeg": FFMPEG_PACKET}
PACKETS_QUEUED = 100  # Video and odometry need every one. Of pictures only the newest matters.
ODOMETRY_SEARCH = (
    0.5  # Seconds between readings of all the topics, which is slow in a large system.
)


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
        if self.route and self.route.topic == route.topic and self.route.type != route.type:
            self.route = None  # DDS forgets the old type only once this callback has ended.
            return
        qos = QoSProfile(
            depth=1 if route.type in (Image, CameraInfo) else PACKETS_QUEUED,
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
            repeated = self._last == Delivery(route._replace(reliable=False), header_of(message))
            self.close(keep=route)
        self._last = Delivery(route, header_of(message))
        if not repeated:
            self._callback(message)


class Camera:
    """Hands each frame to `on_frame`, and camera_info, tf and odometry to its `sensors`."""

    def __init__(self, node: Node, on_frame: Callable[[Any], None], group: CallbackGroup) -> None:
        self._node = node
        # Resolved first, so that remapping `image` moves the topics derived from it too.
        self._image = node.resolve_topic_name("image")
        self._info_topic = node.resolve_topic_name("camera_info")
        if self._info_topic == node.resolve_topic_name("camera_info", only_expand=True):
            self._info_topic = camera_info_topic(self._image)
        self.sensors = Sensors()
        self._frames = Follower(node, on_frame, group)
        self._infos = Follower(node, partial(self.sensors.add, Topic("", CAMERA_INFO)), group)
        self._odometry = Follower(node, partial(self.sensors.add, Topic("", ODOMETRY)), group)
        self._next_search = 0.0
        self._transforms = [
            node.create_subscription(
                tf.message_type(),
                topic,
                partial(self.sensors.add, Topic(topic, TRANSFORMS)),
                qos,
                callback_group=group,
            )
            for topic, qos in (tf.QOS.items() if tf.INSTALLED else ())
        ]

    @property
    def topic(self) -> str:
        return self._frames.route.topic if self._frames.route else str(self._image)

    def refresh(self, settings: NodeSettings, stream: StreamSettings) -> None:
        """Look at who publishes now, and subscribe to suit them."""
        route = self._image_route(settings.image_transport)
        if settings.reliability != "auto":
            route = route._replace(reliable=settings.reliability == "reliable")
        self._frames.follow(route._replace(latched=False))  # A kept frame would be stale.
        self._infos.follow(self._route(CameraInfo, self._info_topic))
        if time.monotonic() >= self._next_search:
            self._next_search = time.monotonic() + ODOMETRY_SEARCH
            self._follow_odometry(stream)

    def advice(self) -> str:
        """For when our topic is silent: a package that it needs, or the other cameras."""
        own = self._node.resolve_topic_name("~") + "/"
        others = {
            topic: kind
            for topic, types in self._node.get_topic_names_and_types()
            for kind in set(CAMERA_TYPES) & set(types)
            if not topic.startswith(own) and self._offers(topic)
        }
        for topic, kind in others.items():
            if raw_topic(topic) == raw_topic(self._image) and not message_class(kind):
                return f"{topic} has {kind}. Install {kind.partition('/')[0]}, and restart."
        others.pop(self.topic, None)
        return f"There are images on {', '.join(others)}; choose with image:=TOPIC." * bool(others)

    def close(self) -> None:
        self._frames.close()
        self._infos.close()
        self._odometry.close()
        for subscription in self._transforms:
            self._node.destroy_subscription(subscription)

    def _follow_odometry(self, settings: StreamSettings) -> None:
        known = self._node.get_topic_names_and_types()
        offered = [name for name, types in known if ODOMETRY in types and self._offers(name)]
        if topic := odometry_topic(offered, self._image, settings):
            self._odometry.follow(self._route(message_class(ODOMETRY), topic))

    def _offers(self, topic: str) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(topic))

    def _image_route(self, transport: str) -> Route:
        """A topic's type is its publisher's, since drivers put any of them under any name."""
        if transport != "auto":
            topics = [transport_topic(self._image, transport)]
        elif self._image == raw_topic(self._image):
            topics = [transport_topic(self._image, each) for each in TRANSPORTS]
        else:
            topics = [self._image]
        for topic in topics:
            for offer in self._offers(topic):
                if offer.topic_type in CAMERA_TYPES and (kind := message_class(offer.topic_type)):
                    return self._route(kind, topic)
        usual = USUAL_TYPES.get(topics[0].removeprefix(f"{raw_topic(self._image)}/"), IMAGE)
        return self._route(message_class(usual) or Image, topics[0])

    def _route(self, message_type: Any, topic: str) -> Route:
        offers = [offer.qos_profile for offer in self._offers(topic)]
        reliable = {qos.reliability for qos in offers} == {ReliabilityPolicy.RELIABLE}
        latched = {qos.durability for qos in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        return Route(message_type, topic, reliable, latched)
