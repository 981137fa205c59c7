"""What a replay publishes, and when."""

import logging
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from suplid_ros.base.errors import BadFrame
from suplid_ros.recordings.bags.camera import BagCamera
from suplid_ros.recordings.frames import SECOND, Recording
from suplid_ros.ros.conversions import to_image

log = logging.getLogger(__name__)
CAMERA = ""  # The topic of the frames themselves, whatever they were recorded as.


class Event(NamedTuple):
    time: int | None  # On the recording's clock. None is at once.
    topic: str
    message: Any


def timeline(recording: Recording, companions: Collection[str]) -> Iterator[Event]:
    """The frames, and a bag's messages on the `companions` topics."""
    if isinstance(recording, BagCamera):
        yield from _bag_events(recording, companions)
        return
    for frame in recording:
        try:
            yield Event(frame.stamp, CAMERA, to_image(frame))
        except BadFrame as error:
            log.warning("Skipped frame %s: %s", frame.name, error)


def _bag_events(recording: BagCamera, companions: Collection[str]) -> Iterator[Event]:
    """Messages go out as they were stored, without being decoded."""
    frame_range, first, index, started = recording.frame_range, None, -1, False
    held: dict[str, Event] = {}  # The latest of each topic from before the first frame.
    for message in recording.bag.messages([recording.topic.name, *companions]):
        topic = CAMERA if message.topic == recording.topic else message.topic.name
        if topic == CAMERA:
            first, index = message.time if first is None else first, index + 1
            seconds = (message.time - first) / SECOND
            if frame_range.is_over(seconds):
                break
            if not frame_range.holds(index, seconds):
                continue
            started = True
            yield from (held.pop(name) for name in list(held))
        try:
            event = Event(message.time if started else None, topic, message.cdr())
        except BadFrame as error:
            log.warning("%s", error)
            continue
        if started or topic == "/tf_static":
            yield event
        else:
            held[topic] = event
    recording.damage = recording.bag.damage
