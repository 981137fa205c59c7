"""A bag's topics, and its messages as they were stored."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.msg import normalize_msgtype
from rosbags.typesys.store import Typestore

from suplid_ros.base.errors import BadFrame
from suplid_ros.recordings.foreign import DEFINITIONS, parse_foreign

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_MESSAGE_BYTES = 2**30
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
ODOMETRY = "nav_msgs/msg/Odometry"
CLOCK = "rosgraph_msgs/msg/Clock"
ROS_ENCODINGS = ("cdr", "ros1")
RENAMED = {"tf/msg/tfMessage": TRANSFORMS}  # ROS 1's first name for the same fields.


class Topic(NamedTuple):
    name: str
    type: str  # As ROS 2 spells it: sensor_msgs/msg/Image.

    @property
    def absolute_name(self) -> str:
        """ROS 1 records a name as it was typed, which may be without the first slash."""
        return "/" + self.name.lstrip("/")


@dataclass(frozen=True)
class Message:
    topic: Topic
    time: int  # When it was recorded, in nanoseconds.
    data: bytes
    encoding: str = "cdr"  # Or another of MCAP's, such as ros1 or protobuf.

    def cdr(self) -> bytes:
        """The message as ROS 2 sends it."""
        try:
            if self.encoding == "ros1":
                return bytes(typestore().ros1_to_cdr(self.data, self.topic.type))
            if self.data.startswith(ZSTD_MAGIC):  # rosbag2's per-message compression.
                return zstandard.ZstdDecompressor().stream_reader(self.data).read(MAX_MESSAGE_BYTES)
        except (SerdeError, zstandard.ZstdError):
            raise self._damaged() from None
        return self.data

    def parse(self) -> Any:
        try:
            if self.encoding not in ROS_ENCODINGS:
                return parse_foreign(self.data, self.topic.type, self.encoding)
            return typestore().deserialize_cdr(self.cdr(), self.topic.type)
        except (SerdeError, ValueError):
            raise self._damaged() from None

    def _damaged(self) -> BadFrame:
        return BadFrame(f"A message on {self.topic.name} is cut short or damaged.")


@cache
def typestore() -> Typestore:
    # The message types that we read are the same in every ROS 2 release.
    store = get_typestore(Stores.ROS2_HUMBLE)
    register(store, DEFINITIONS)
    return store


def register(store: Typestore, definitions: dict[str, str]) -> None:
    """Each type's fields, with commas between."""
    types: dict[str, Any] = {}
    for name, fields in definitions.items():
        types |= get_types_from_msg(fields.replace(", ", "\n"), name)
    store.register(types)


def ros2_type(recorded: str) -> str:
    """A ROS 1, ROS 2 or Foxglove message type, as ROS 2 spells it."""
    if recorded.startswith(("foxglove.", "foxglove::")):
        return f"foxglove_msgs/msg/{recorded.removeprefix('foxglove').lstrip('.:')}"
    name = normalize_msgtype(recorded)
    return RENAMED.get(name, name)
