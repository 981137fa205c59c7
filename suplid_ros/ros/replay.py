"""Play a recording as a camera, with its camera_info, transforms and clock."""

import logging
import time
from importlib.util import find_spec
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from suplid_ros.base.errors import SuplidError
from suplid_ros.images.messages import IMAGE
from suplid_ros.images.topic_names import camera_info_topic, compressed_topic, raw_topic
from suplid_ros.recordings.bags.camera import BagCamera
from suplid_ros.recordings.frames import SECOND, Recording
from suplid_ros.ros.conversions import to_time
from suplid_ros.ros.session import ros_node
from suplid_ros.ros.timeline import CAMERA, timeline

log = logging.getLogger(__name__)

QOS = QoSProfile(depth=10)
STATIC_TF_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CLOCK_PERIOD = 0.02  # Seconds between ticks of /clock.
SETTLE = 0.3  # Seconds for a subscriber that we can see to see us too.


class Player:
    """Publishes on `image`, or on `image/compressed` if that is what was recorded."""

    def __init__(self, node: Node, recording: Recording) -> None:
        self._node, self._recording = node, recording
        image = node.resolve_topic_name("image")
        if isinstance(recording, BagCamera) and recording.topic.type != IMAGE:
            self.camera = node.create_publisher(CompressedImage, compressed_topic(image), QOS)
        else:
            self.camera = node.create_publisher(Image, raw_topic(image), QOS)
        self._clock = node.create_publisher(Clock, "/clock", QOS)
        self._forwarded = (
            self._companions(recording, image) if isinstance(recording, BagCamera) else {}
        )
        self._next_tick = 0.0

    def wait_for_listener(self, node_name: str = "") -> None:
        """Until that node, or else any, subscribes to the camera."""
        log.info(
            "Waiting for %s to subscribe to %s.", node_name or "a node", self.camera.topic_name
        )
        first_seen = None
        while True:
            found = self._node.get_subscriptions_info_by_topic(self.camera.topic_name)
            found = [info for info in found if node_name in ("", info.node_name)]
            if found and self.camera.get_subscription_count():
                first_seen = first_seen or time.monotonic()
                # Our node turns reliable a moment after it sees us. Others may never.
                reliable = any(
                    info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in found
                )
                if reliable or time.monotonic() > first_seen + 1:
                    break
            time.sleep(0.02)
        time.sleep(SETTLE)

    def play(self, rate: float) -> int:
        """Play once through, and return the number of frames sent."""
        origin: tuple[float, int] | None = None
        frames = 0
        for event in timeline(self._recording, self._forwarded):
            if event.time is not None:
                origin = origin or (time.monotonic(), event.time)
                self._wait_until(event.time, origin, rate)
            self._forwarded.get(event.topic, self.camera).publish(event.message)
            frames += event.topic == CAMERA
        return frames

    def finish(self) -> None:
        """Stay until the last frame has been delivered."""
        self.camera.wait_for_all_acked(Duration(seconds=2))
        time.sleep(SETTLE)

    def _wait_until(self, moment: int, origin: tuple[float, int], rate: float) -> None:
        due = origin[0] + (moment - origin[1]) / SECOND / rate
        while True:
            now = time.monotonic()
            if now >= self._next_tick and "/clock" not in self._forwarded:
                self._next_tick = now + CLOCK_PERIOD
                reached = min(moment, origin[1] + round((now - origin[0]) * rate * SECOND))
                self._clock.publish(Clock(clock=to_time(reached)))
            if now >= due:
                return
            time.sleep(min(due - now, CLOCK_PERIOD))

    def _companions(self, recording: BagCamera, image: str) -> dict[str, Any]:
        """A publisher for each other topic that the bag has and the node may need."""
        recorded = {topic.name for topic, count in recording.bag.topics.items() if count}
        publishers = {"/clock": self._clock} if "/clock" in recorded else {}
        if (info := camera_info_topic(recording.topic.name)) in recorded:
            publishers[info] = self._node.create_publisher(
                CameraInfo, camera_info_topic(image), QOS
            )
        for topic, qos in (("/tf", QoSProfile(depth=100)), ("/tf_static", STATIC_TF_QOS)):
            if topic in recorded and find_spec("tf2_msgs"):
                from tf2_msgs.msg import TFMessage

                publishers[topic] = self._node.create_publisher(TFMessage, topic, qos)
            elif topic in recorded:
                log.warning("%s is left out, because tf2_msgs is not installed.", topic)
        return publishers


def replay(
    recording: Recording, rate: float, loop: bool, listener: str, ros_arguments: list[str]
) -> None:
    with ros_node("suplid_replay", ros_arguments) as node:
        player = Player(node, recording)
        player.wait_for_listener(listener)
        log.info("Playing %s.", recording.path)
        while (frames := player.play(rate)) and loop:
            time.sleep(0.1 / rate)  # Or a single photo would be sent as fast as it can be read.
        if not frames:
            raise SuplidError(f"{recording.path} has no readable frame in that range.")
        player.finish()
        log.info("Played %d frames. %s", frames, recording.damage or "")
