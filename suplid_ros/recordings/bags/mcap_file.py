"""MCAP files, holding ROS 2 or ROS 1 messages."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import Channel, MessageIndex, Schema

from suplid_ros.recordings.records import Message, Topic, ros2_type

RECORD_HEADER = 9  # An opcode and a length.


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


def times(path: Path, topic: str) -> Iterator[int]:
    with path.open("rb") as file:
        summary = SeekingReader(file).get_summary()
        assert summary
        wanted = {id for id, channel in summary.channels.items() if channel.topic == topic}
        for chunk in sorted(summary.chunk_indexes, key=lambda chunk: chunk.chunk_start_offset):
            if not chunk.message_index_offsets:
                raise LookupError("no index of messages")
            for id in wanted & chunk.message_index_offsets.keys():
                file.seek(chunk.message_index_offsets[id] + RECORD_HEADER)
                records = MessageIndex.read(ReadDataStream(file)).records
                yield from (time for time, _ in sorted(records, key=lambda record: record[1]))


def messages(path: Path, topics: Collection[str], indexed: bool, since: int) -> Iterator[Message]:
    with path.open("rb") as file:
        reader = (SeekingReader if indexed else NonSeekingReader)(file, validate_crcs=True)
        # Without an index, sorting by time would load the whole file.
        for schema, channel, message in reader.iter_messages(
            topics or None, starting_at=since or None, log_time_order=indexed
        ):
            topic = _topic(channel, schema)
            yield Message(topic, message.log_time, message.data, channel.message_encoding)


def _topic(channel: Channel, schema: Schema | None) -> Topic:
    return Topic(channel.topic, ros2_type(schema.name) if schema else "")
