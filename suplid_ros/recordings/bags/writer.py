"""Write ROS 2 image messages to an MCAP file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import Writer

from suplid_ros.base.stamps import SECOND
from suplid_ros.images.bodies import Body
from suplid_ros.recordings.frames import Frame
from suplid_ros.recordings.records import Topic, typestore


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._channels: dict[Topic, int] = {}

    def add(self, topic: Topic, frame: Frame, body: Body) -> None:
        """A message with the frame's header, at the time that the frame was recorded."""
        types: Any = typestore().types
        stamp = types["builtin_interfaces/msg/Time"](*divmod(frame.stamp, SECOND))
        header = types["std_msgs/msg/Header"](stamp, frame.frame_id)
        fields = body._asdict() | {"data": np.frombuffer(body.data, np.uint8)}
        message = types[topic.type](header=header, **fields)
        time = frame.clock
        self._writer.add_message(
            self._channel(topic), time, bytes(typestore().serialize_cdr(message, topic.type)), time
        )

    def _channel(self, topic: Topic) -> int:
        if topic not in self._channels:
            definition, _ = typestore().generate_msgdef(topic.type, ros_version=2)
            schema = self._writer.register_schema(topic.type, "ros2msg", definition.encode())
            self._channels[topic] = self._writer.register_channel(
                topic.name, "cdr", schema, {"offered_qos_profiles": ""}
            )
        return self._channels[topic]


@contextmanager
def writing_bag(path: Path) -> Iterator[BagWriter]:
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start(profile="ros2", library="suplid_ros")
        yield BagWriter(writer)
        writer.finish()  # type: ignore[no-untyped-call]
