"""MCAP files, holding ROS 2 or ROS 1 messages."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import Channel, Schema

from suplid_ros.recordings.records import Message, Topic, ros2_type


def index(path: Path) -> Counter[Topic]:
    with path.open("rb") as file:
        summary = SeekingReader(file).get_summary()
    if not (summary and summary.statistics and summary.chunk_indexes):
        raise LookupError("no index")
    counts: Counter[Topic] = Counter()
    for channel in summary.channels.values():
        topic = _topic(channel, summary.schemas.get(channel.schema_id))
        counts[topic] += summary.statistics.channel_message_counts.get(channel.id, 0)
    return counts


def messages(path: Path, topics: Collection[str], indexed: bool) -> Iterator[Message]:
    with path.open("rb") as file:
        reader = (SeekingReader if indexed else NonSeekingReader)(file, validate_crcs=True)
        # Without an index, sorting by time would load the whole file.
        for schema, channel, message in reader.iter_messages(
            topics or None, log_time_order=indexed
        ):
            ros1 = channel.message_encoding == "ros1"
            yield Message(_topic(channel, schema), message.log_time, message.data, ros1)


def _topic(channel: Channel, schema: Schema | None) -> Topic:
    return Topic(channel.topic, ros2_type(schema.name) if schema else "")
