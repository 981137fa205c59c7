"""Where the camera is over the ground: from the parameters, or else from tf2."""

from importlib.util import find_spec

from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.node import NodeSettings
from suplid_ros.stream.ground import Ground

FROM_PARAMETERS = "Set camera_height and camera_pitch instead."


class CameraPose:
    def __init__(self, node: Node) -> None:
        self._buffer = self._listener = None
        if find_spec("tf2_ros"):
            import tf2_ros

            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)

    def ground(self, header: Header, settings: NodeSettings) -> Ground:
        if settings.camera_height:
            return Ground.from_angles(
                settings.camera_height, settings.camera_pitch, settings.camera_roll
            )
        if self._buffer is None:
            raise SuplidError(f"tf2_ros is not installed. {FROM_PARAMETERS}")
        frames = settings.ground_frame, header.frame_id.lstrip("/")
        # A moving mount's pose may trail the frame; the latest then serves.
        for when in (Time.from_msg(header.stamp), Time()):
            if self._buffer.can_transform(*frames, when):
                ground = Ground.from_transform(
                    self._buffer.lookup_transform(*frames, when).transform
                )
                if ground.height <= 0:
                    raise SuplidError(f"The camera is not above {frames[0]!r}. Set ground_frame.")
                return ground
        raise SuplidError(
            f"tf does not link {frames[1]!r} to ground_frame {frames[0]!r}. {FROM_PARAMETERS}"
        )

    def restart(self) -> None:
        """tf2 refuses transforms older than those it holds, as a looping bag's are."""
        if self._buffer is not None:
            self._buffer.clear()

    def close(self) -> None:
        if self._listener is not None:
            self._listener.unregister()
