"""From a vehicle's messages to frames, for the node and for bags alike."""

from collections.abc import Iterable
from typing import Any

from suplid_ros.base.stamps import SECOND
from suplid_ros.camera.frame import Frame
from suplid_ros.geometry.lens import Calibration
from suplid_ros.geometry.transforms import Pose, TransformTree
from suplid_ros.images.pixels import Pixels
from suplid_ros.images.topic_names import TF_STATIC
from suplid_ros.recordings.records import CAMERA_INFO, ODOMETRY, TRANSFORMS, Topic
from suplid_ros.settings.stream import StreamSettings

# Odometry that trails a frame by more has stopped. It would make the vehicle seem to stand.
ODOMETRY_LAG = 3 * SECOND // 10
BODY_FRAME = "base_link"  # REP 105's, which serves for odometry where there is no ground_frame.


class Sensors:
    """One thread may add messages while another makes frames."""

    def __init__(self) -> None:
        self._calibration: Calibration | None = None
        self._transforms, self._odometry = TransformTree(), TransformTree()
        self._odometry_frame: str | None = None  # That of which the odometry topic speaks.

    def add(self, topic: Topic, message: Any) -> None:
        """A CameraInfo, a TFMessage or an Odometry, from rclpy or from rosbags."""
        if topic.type == CAMERA_INFO:
            self._calibration = Calibration.from_message(message)
        elif topic.type == TRANSFORMS:
            for stamped in message.transforms:
                self._transforms.add(stamped, static=topic.absolute_name == TF_STATIC)
        elif topic.type == ODOMETRY:
            pose = message.pose.pose
            self._odometry.add_link("fixed", "own", message.header, pose.position, pose.orientation)
            self._odometry_frame = message.child_frame_id

    def frame(self, pixels: Pixels, stamp: int, frame_id: str, settings: StreamSettings) -> Frame:
        mount = self._transforms.pose(frame_id, settings.ground_frame, stamp)
        odometry = self._odometry_at(stamp, settings)
        return Frame(pixels, stamp, self._calibration, mount, odometry, frame_id=frame_id)

    def _odometry_at(self, stamp: int, settings: StreamSettings) -> Pose | None:
        for body in (settings.ground_frame, BODY_FRAME):
            if pose := self._transforms.pose(body, settings.odom_frame, stamp, ODOMETRY_LAG):
                return pose
        pose = self._odometry.pose("own", "fixed", stamp, ODOMETRY_LAG)
        if pose is None or self._odometry_frame is None:
            return None
        offset = self._transforms.pose(settings.ground_frame, self._odometry_frame, stamp)
        return offset.then(pose) if offset else pose


def odometry_topic(topics: Iterable[str], camera: str, settings: StreamSettings) -> str | None:
    """Among a system's Odometry topics, the one that belongs to this camera's vehicle."""
    if settings.odom_topic:
        return "/" + settings.odom_topic.lstrip("/")
    topics = list(topics)
    usual = [t for t in topics if t.endswith("/odom") and camera.startswith(t.removesuffix("odom"))]
    return topics[0] if len(topics) == 1 else max(usual, key=len, default=None)
