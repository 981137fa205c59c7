"""ROS 1 bags. The format is at https://wiki.ros.org/Bags/Format/2.0."""

import io
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from rosbags.interfaces import Connection
from rosbags.rosbag1.reader import (
    Header,
    Reader,
    RecordType,
    decompressors,
    read_bytes,
    read_uint32,
)

from suplid_ros.recordings.records import Message, Topic, ros2_type

MAGIC = b"#ROSBAG V2.0\n"


def index(path: Path) -> Counter[Topic]:
    with Reader(path) as reader:
        counts: Counter[Topic] = Counter()
        for connection in reader.connections:
            counts[_topic(connection)] += connection.msgcount
        return counts


def times(path: Path, topic: str) -> list[int]:
    with Reader(path) as reader:
        wanted = [c for c in reader.connections if c.topic == topic]
        entries = [entry for c in wanted for entry in reader.indexes[c.id]]
        return [entry.time for entry in sorted(entries, key=lambda e: (e.chunk_pos, e.offset))]


def messages(path: Path, topics: Collection[str], indexed: bool, since: int) -> Iterator[Message]:
    if indexed:
        with Reader(path) as reader:
            wanted = [c for c in reader.connections if c.topic in topics or not topics]
            for connection, time, data in reader.messages(wanted, since or None) if wanted else ():
                yield Message(_topic(connection), time, data, "ros1")
        return
    # The index is written last, and rosbags refuses a bag without it.
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError("not a ROS 1 bag")
        found = _walk(file, path.stat().st_size, {})
        yield from (message for message in found if message.topic.name in topics or not topics)
    index(path)  # Fails if the bag was cut off.


def _topic(connection: Connection) -> Topic:
    return Topic(connection.topic, ros2_type(connection.msgtype))


def _walk(file: BinaryIO, end: int, connections: dict[int, Topic]) -> Iterator[Message]:
    while file.tell() < end:
        header, size = Header.read(file), read_uint32(file)
        kind = header.get_uint8("op")
        if kind == RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # Its records follow, even if the chunk was never finished.
        data = read_bytes(file, size)
        if kind == RecordType.CHUNK:
            records = decompressors[header.get_string("compression")](data)
            yield from _walk(io.BytesIO(records), len(records), connections)
        elif kind == RecordType.CONNECTION:
            details = Header.read(io.BytesIO(size.to_bytes(4, "little") + data))
            message_type = ros2_type(details.get_string("type"))
            connections[header.get_uint32("conn")] = Topic(header.get_string("topic"), message_type)
        elif kind == RecordType.MSGDATA:
            topic = connections[header.get_uint32("conn")]
            yield Message(topic, header.get_time("time"), data, "ros1")
