"""Play a recording as a camera, with its camera_info, tf, odometry and clock."""

import logging
import time
from typing import Any

import rclpy
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.stamps import SECOND
from suplid_ros.images.messages import IMAGE
from suplid_ros.images.topic_names import TF, camera_info_topic, raw_topic, transport_topic
from suplid_ros.recordings.frames import Recording
from suplid_ros.recordings.records import CAMERA_INFO, CLOCK, ODOMETRY, Topic
from suplid_ros.ros import tf
from suplid_ros.ros.conversions import to_time
from suplid_ros.ros.replay.peer import ANY, Peer
from suplid_ros.ros.replay.timeline import timeline
from suplid_ros.ros.session import ros_node
from suplid_ros.settings.commands import PlaybackSettings

log = logging.getLogger(__name__)

QOS = QoSProfile(depth=10)
# Many bags hold just one camera_info, which a node that is slow to subscribe must still get.
INFO_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CLOCK_PERIOD = 0.02  # Seconds between ticks of /clock.
SETTLE = 0.3  # Seconds for the other end to act on what it has just been sent.
UPGRADE = 1.0  # Seconds that a best-effort subscriber is given to turn reliable.


class Player:
    """Publishes on `image`, or on `image/compressed` if that is what was recorded."""

    def __init__(self, node: Node, recording: Recording) -> None:
        self._node, self._recording = node, recording
        image = node.resolve_topic_name("image")
        if recording.published_as != IMAGE:
            self.camera = node.create_publisher(
                CompressedImage, transport_topic(image, "compressed"), QOS
            )
        else:
            self.camera = node.create_publisher(Image, raw_topic(image), QOS)
        self._clock = node.create_publisher(Clock, "/clock", QOS)
        self.forwarded = self._companions(image)
        self._ticks = not any(topic.type == CLOCK for topic in self.forwarded)
        self._next_tick = 0.0
        self._has_played = False

    def wait_for_subscriber(self, node_name: str = "") -> str:
        """Until that node, or else any, subscribes to the camera. Returns its full name."""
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
                if reliable or time.monotonic() > first_seen + UPGRADE:
                    return f"{found[0].node_namespace.rstrip('/')}/{found[0].node_name}"
            time.sleep(0.02)

    def wait_for_listener(self, node_name: str, output: str) -> None:
        """Until someone listens to that output of our node, which scores no frame before then."""
        topic = f"{node_name}/{'mask' if output == ANY else output}"
        which = f"an output, such as {topic}" if output == ANY else topic
        log.info("Waiting for a listener on %s. RViz or `ros2 bag record` will do.", which)
        peer = Peer(self._node, node_name)
        while not peer.has_listener(output):
            rclpy.spin_once(self._node, timeout_sec=0.1)
        self._node.destroy_subscription(peer.subscription)

    def play(self, rate: float) -> int:
        """Play once through, and return the number of frames sent."""
        origin, frames = 0.0, 0
        for cue in timeline(self._recording, self.forwarded):
            if cue.seconds is not None:
                if not self._has_played:  # So that the geometry is there before the first frame.
                    time.sleep(SETTLE)
                    self._has_played = True
                origin = origin or time.monotonic() - cue.seconds / rate
                self._wait_until(origin + cue.seconds / rate, cue.clock, rate)
            (self.forwarded[cue.topic] if cue.topic else self.camera).publish(cue.message)
            frames += cue.topic is None
        return frames

    def finish(self) -> None:
        """Stay until the last frame has been delivered."""
        self.camera.wait_for_all_acked(Duration(seconds=2))
        time.sleep(SETTLE)

    def _wait_until(self, due: float, clock: int, rate: float) -> None:
        """`due` is on the steady clock, and `clock` is what the recording's says by then."""
        while True:
            now = time.monotonic()
            if self._ticks and now >= self._next_tick:
                self._next_tick = now + CLOCK_PERIOD
                reached = clock - round(max(due - now, 0) * rate * SECOND)
                self._clock.publish(Clock(clock=to_time(max(reached, 0))))
            if now >= due:
                return
            time.sleep(min(due - now, CLOCK_PERIOD))

    def _companions(self, image: str) -> dict[Topic, Any]:
        """A publisher for each other topic that the bag has and the node may need."""
        publishers = {}
        for topic in self._recording.companions:
            name = topic.absolute_name
            if topic.type == CLOCK:
                publishers[topic] = self._clock
            elif topic.type == CAMERA_INFO:
                publishers[topic] = self._node.create_publisher(
                    CameraInfo, camera_info_topic(image), INFO_QOS
                )
            elif topic.type == ODOMETRY:
                publishers[topic] = self._node.create_publisher(Odometry, name, tf.QOS[TF])
            elif tf.INSTALLED:
                publishers[topic] = self._node.create_publisher(
                    tf.message_type(), name, tf.QOS[name]
                )
            else:
                log.warning("%s is left out, because tf2_msgs is not installed.", name)
        return publishers


def play(
    recording: Recording, settings: PlaybackSettings, loop: bool, ros_arguments: list[str]
) -> None:
    with ros_node("suplid_replay", ros_arguments) as node:
        player = Player(node, recording)
        subscriber = player.wait_for_subscriber(settings.wait_for)
        if settings.listener != "none":
            player.wait_for_listener(subscriber, settings.listener)
        log.info("Playing %s.", recording.path)
        while (frames := player.play(settings.rate)) and loop:
            time.sleep(
                0.1 / settings.rate
            )  # Or a single photo would be sent as fast as it is read.
        if not frames:
            raise SuplidError(f"{recording.path} has no readable frame in that range.")
        player.finish()
        log.info("Played %d frames. %s", frames, recording.damage or "")
