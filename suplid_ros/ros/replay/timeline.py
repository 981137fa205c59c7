"""What a replay publishes, and when."""

import logging
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from suplid_ros.base.errors import BadFrame
from suplid_ros.base.stamps import SECOND
from suplid_ros.images.topic_names import TF_STATIC
from suplid_ros.recordings.bags.clock import LONGEST_PAUSE
from suplid_ros.recordings.frames import RecordedFrame, Recording
from suplid_ros.recordings.records import Message, Topic
from suplid_ros.ros.conversions import frame_to_image

log = logging.getLogger(__name__)


class Cue(NamedTuple):
    seconds: float | None  # Into the recording, whatever its clock does. None is at once.
    clock: int  # What that clock says.
    topic: Topic | None  # None for a frame, whatever it was recorded as.
    message: Any


def timeline(recording: Recording, companions: Collection[Topic]) -> Iterator[Cue]:
    """The frames, and a bag's messages on the `companions` topics."""
    last: RecordedFrame | None = None
    held: dict[Topic, Cue] = {}  # The latest of each topic from before the first frame.
    for item in recording.read(companions):
        try:
            cue = _frame_cue(item) if isinstance(item, RecordedFrame) else _message_cue(item, last)
        except BadFrame as error:
            name = f"frame {item.name}" if isinstance(item, RecordedFrame) else "a message"
            log.warning("Skipped %s: %s", name, error)
            continue
        if isinstance(item, RecordedFrame):
            last = item
            yield from (held.pop(topic) for topic in list(held))
            yield cue
        elif last or item.topic.absolute_name == TF_STATIC:  # Each adds to those before it.
            yield cue
        else:
            held[item.topic] = cue


def _frame_cue(frame: RecordedFrame) -> Cue:
    """A bag's plain images go out as they were stored, without being decoded."""
    message = frame.message.cdr() if frame.message else frame_to_image(frame)
    return Cue(frame.seconds, frame.clock, None, message)


def _message_cue(message: Message, last: RecordedFrame | None) -> Cue:
    seconds = None
    # Across a jump of the clock, only the next frame can tell how much time has passed.
    if last and last.recorded and 0 <= message.time - last.recorded <= LONGEST_PAUSE:
        seconds = last.seconds + (message.time - last.recorded) / SECOND
    return Cue(seconds, message.time, message.topic, message.cdr())
