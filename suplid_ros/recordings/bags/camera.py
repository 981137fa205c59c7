"""The camera in a bag."""

import bisect
import logging
from collections.abc import Collection, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.base.stamps import SECOND, nanoseconds
from suplid_ros.images.messages import (
    COMPRESSED_IMAGE,
    IMAGE,
    decode_message,
    encoding_of,
    is_depth,
    is_grey,
)
from suplid_ros.images.pixels import Pixels
from suplid_ros.images.topic_names import TF, TF_STATIC, camera_info_topic
from suplid_ros.recordings.bags.bag import Bag
from suplid_ros.recordings.bags.unpacking import drop_kept_copy
from suplid_ros.recordings.frames import Frame, Recording
from suplid_ros.recordings.records import CAMERA_INFO, CLOCK, TRANSFORMS, Message, Topic
from suplid_ros.settings.commands import FrameRange

OPENING = 2 * SECOND  # How long after the first frame its geometry may have been recorded.


class Place(NamedTuple):
    """Where to start reading."""

    first: int | None  # When the bag's first frame was recorded, if that is passed over.
    frames_before: int
    time: int


class BagCamera(Recording):
    def __init__(self, path: Path, frame_range: FrameRange) -> None:
        super().__init__(path, frame_range)
        self.bag = Bag(path)
        self.topic = _choose_camera(path, self.bag, frame_range.topic)
        self.length = self.bag.topics[self.topic]
        self.companions = _companions(self.bag, self.topic)
        logging.getLogger(__name__).info("Reading %s from %s.", self.topic.name, path)

    def contents(self, companions: Collection[Topic]) -> Iterator[Frame | Message]:
        try:
            first, index, since = self._place_of_start()
            yield from self._opening_geometry(companions, since)
            for message in self._messages(companions, since):
                if message.topic == self.topic:
                    first = message.time if first is None else first
                    yield _frame(message, index, (message.time - first) / SECOND)
                    index += 1
                else:
                    yield message
            self.damage = self.bag.damage
        finally:
            drop_kept_copy()

    def _place_of_start(self) -> Place:
        """Shortly before the range's start, so that tf has caught up by then."""
        lead = round(self.frame_range.start * SECOND) - OPENING
        times = self.bag.times(self.topic.name) if lead > 0 else None
        if not times or times != sorted(times):
            return Place(None, 0, 0)
        return Place(times[0], bisect.bisect_left(times, times[0] + lead), times[0] + lead)

    def _messages(self, companions: Collection[Topic], since: int = 0) -> Iterator[Message]:
        wanted = {self.topic, *companions}
        messages = self.bag.messages({topic.name for topic in wanted}, since)
        return (message for message in messages if message.topic in wanted)

    def _opening_geometry(self, companions: Collection[Topic], since: int) -> list[Message]:
        """The camera_info and static transforms that the first frames read would otherwise lack.

        Drivers send camera_info after its image, and a recorder finds its topics in any order.
        Many bags have these only at their opening, which reading from `since` passes over.
        """
        fixed = [t for t in companions if t.type == CAMERA_INFO or t.absolute_name == TF_STATIC]
        late, first, calibrated = [], None, False
        for message in self._messages(fixed) if fixed else ():
            if first is not None and message.time > first + OPENING:
                break
            if message.topic == self.topic:
                first = message.time if first is None else first
                continue
            is_info = message.topic.type == CAMERA_INFO
            if (since or first is not None) and not (is_info and calibrated):
                late.append(message)
            calibrated |= is_info
        if since and (static := [topic.name for topic in fixed if topic.type == TRANSFORMS]):
            late += takewhile(lambda message: message.time < since, self.bag.messages(static))
        return late


def _companions(bag: Bag, camera: Topic) -> list[Topic]:
    types = {
        camera_info_topic(camera.absolute_name): CAMERA_INFO,
        TF: TRANSFORMS,
        TF_STATIC: TRANSFORMS,
        "/clock": CLOCK,
    }
    return [t for t, count in bag.topics.items() if count and types.get(t.absolute_name) == t.type]


def _frame(message: Message, index: int, seconds: float) -> Frame:
    try:
        image = message.parse()
    except BadFrame:  # Decoding it raises this again, where a bad frame is expected.
        stamp, frame_id, decode = message.time, "", partial(_decode, message)
    else:
        stamp, frame_id = nanoseconds(image.header.stamp), image.header.frame_id
        decode = partial(decode_message, image)
    return Frame(index, seconds, stamp, decode, frame_id, recorded=message.time, message=message)


def _decode(message: Message) -> Pixels:
    return decode_message(message.parse())


def _choose_camera(path: Path, bag: Bag, wanted: str) -> Topic:
    """The topic that was asked for; else the one colour camera; else the one grey camera."""
    images = [t for t, count in bag.topics.items() if count and t.type in (IMAGE, COMPRESSED_IMAGE)]
    if not images:
        held = "".join(f"\n  {t.name} ({t.type})" for t, count in bag.topics.items() if count)
        problem = f"has no images. It holds:{held}" if held else "is empty: it holds no messages."
        raise SuplidError(f"{path} {problem}\nRecord the camera's image topic.")
    for name in (wanted.strip("/"), f"{wanted.strip('/')}/compressed") if wanted else ():
        for topic in images:
            if topic.name.strip("/") == name:
                return topic

    encodings = {topic: _first_encoding(bag, topic) for topic in images}
    pictures = [topic for topic in images if not is_depth(encodings[topic])]
    # A camera that was recorded both raw and compressed counts once.
    copies = {f"{topic.name}/compressed" for topic in pictures}
    cameras = [topic for topic in pictures if topic.name not in copies]
    candidates = [topic for topic in cameras if not is_grey(encodings[topic])] or cameras
    if len(candidates) == 1 and not wanted:
        return candidates[0]
    if wanted:
        problem = f"has no images on {wanted}. Choose one of these"
    elif candidates:
        problem = "has several cameras. Choose one with --topic (image:= in a launch)"
    else:
        problem = "holds only depth images. Record the colour camera too"
    listing = "".join(f"\n  {t.name} ({encodings[t]}, {bag.topics[t]} frames)" for t in images)
    raise SuplidError(f"{path} {problem}:{listing}")


def _first_encoding(bag: Bag, topic: Topic) -> str:
    try:
        return encoding_of(next(bag.messages([topic.name])).parse())
    except (BadFrame, StopIteration):
        return "unreadable"
