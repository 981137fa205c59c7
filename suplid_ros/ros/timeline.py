"""What a replay publishes, and when."""

import logging
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from suplid_ros.base.errors import BadFrame
from suplid_ros.images.topic_names import TF_STATIC
from suplid_ros.recordings.frames import Frame, Recording
from suplid_ros.recordings.records import Message, Topic
from suplid_ros.ros.conversions import frame_to_image

log = logging.getLogger(__name__)


class Cue(NamedTuple):
    time: int | None  # On the recording's clock. None is at once.
    topic: Topic | None  # None for a frame, whatever it was recorded as.
    message: Any


def timeline(recording: Recording, companions: Collection[Topic]) -> Iterator[Cue]:
    """The frames, and a bag's messages on the `companions` topics."""
    started = False
    held: dict[Topic, Cue] = {}  # The latest of each topic from before the first frame.
    for item in recording.read(companions):
        try:
            cue = _cue(item)
        except BadFrame as error:
            log.warning(
                "Skipped %s: %s",
                f"frame {item.name}" if isinstance(item, Frame) else "a message",
                error,
            )
            continue
        if cue.topic is None:
            started = True
            yield from (held.pop(topic) for topic in list(held))
        if started:
            yield cue
        elif cue.topic and cue.topic.absolute_name == TF_STATIC:  # Each adds to those before it.
            yield cue._replace(time=None)
        elif cue.topic:
            held[cue.topic] = cue._replace(time=None)


def _cue(item: Frame | Message) -> Cue:
    """A bag's messages go out as they were stored, without being decoded."""
    if isinstance(item, Message):
        return Cue(item.time, item.topic, item.cdr())
    if item.message:
        return Cue(item.recorded, None, item.message.cdr())
    return Cue(item.stamp, None, frame_to_image(item))
