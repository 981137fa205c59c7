"""Write ROS 2 messages to an MCAP file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcap.writer import Writer

from suplid_ros.images.fields import Fields
from suplid_ros.recordings.records import Topic, typestore
from suplid_ros.recordings.serialising import serialised

# rosbag2's numbers for keep last, reliable and transient local, which each of its versions reads.
_NEVER = "{sec: 0, nsec: 0}"
LATCHED = (
    f"- {{history: 1, depth: 1, reliability: 1, durability: 1, deadline: {_NEVER}, "
    f"lifespan: {_NEVER}, liveliness: 1, liveliness_lease_duration: {_NEVER}, "
    "avoid_ros_namespace_conventions: false}"
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._channels: dict[Topic, int] = {}

    def add(self, topic: Topic, time: int, fields: Fields, is_latched: bool = False) -> None:
        channel = self._channel(topic, LATCHED if is_latched else "")
        self._writer.add_message(channel, time, serialised(topic.type, fields), time)

    def _channel(self, topic: Topic, qos: str) -> int:
        if topic not in self._channels:
            definition, _ = typestore().generate_msgdef(topic.type, ros_version=2)
            schema = self._writer.register_schema(topic.type, "ros2msg", definition.encode())
            self._channels[topic] = self._writer.register_channel(
                topic.name, "cdr", schema, {"offered_qos_profiles": qos}
            )
        return self._channels[topic]


@contextmanager
def writing_bag(path: Path) -> Iterator[BagWriter]:
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start(profile="ros2", library="suplid_ros")
        yield BagWriter(writer)
        writer.finish()  # type: ignore[no-untyped-call]
