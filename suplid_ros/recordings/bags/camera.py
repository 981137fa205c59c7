"""The camera in a bag."""

import bisect
import logging
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from suplid_ros.base.errors import BadFrame
from suplid_ros.base.stamps import SECOND
from suplid_ros.images.messages import (
    COMPRESSED_IMAGE,
    IMAGE,
    codec_of,
    decode_message,
    header_of,
)
from suplid_ros.images.pixels import Pixels
from suplid_ros.images.topic_names import TF, TF_STATIC, camera_info_topic
from suplid_ros.recordings.bags.bag import Bag
from suplid_ros.recordings.bags.choosing import choose_camera, first_image
from suplid_ros.recordings.bags.clock import BagClock, is_steady
from suplid_ros.recordings.bags.unpacking import drop_kept_copy
from suplid_ros.recordings.bags.video_topic import VideoTopic
from suplid_ros.recordings.frames import RecordedFrame, Recording
from suplid_ros.recordings.records import CAMERA_INFO, CLOCK, ODOMETRY, TRANSFORMS, Message, Topic
from suplid_ros.settings.commands import FrameRange

OPENING = 2 * SECOND  # How long after the first frame its geometry may have been recorded.
BEFORE_KEY_FRAME = "has {} frames before its first key frame, which cannot be decoded."


class Place(NamedTuple):
    """Where to start reading."""

    clock: BagClock
    frames_before: int
    time: int


class BagCamera(Recording):
    def __init__(self, path: Path, frame_range: FrameRange) -> None:
        super().__init__(path, frame_range)
        self.bag = Bag(path)
        self.topic = choose_camera(path, self.bag, frame_range.topic)
        self.length = self.bag.topics[self.topic]
        self.camera_topic = self.topic.absolute_name
        self.companions = _companions(self.bag, self.topic)
        first = first_image(self.bag, self.topic)
        self._is_video = first is not None and bool(codec_of(first))
        # Any other kind is decoded for a replay, so that the node needs no package for it.
        self._is_plain = self.topic.type in (IMAGE, COMPRESSED_IMAGE) and not self._is_video
        self.published_as = self.topic.type if self._is_plain else IMAGE
        logging.getLogger(__name__).info("Reading %s from %s.", self.topic.name, path)

    def contents(self, companions: Collection[Topic]) -> Iterator[RecordedFrame | Message]:
        video = VideoTopic(self.frame_range.start)
        try:
            items = self._items(companions)
            yield from video.decoded(items) if self._is_video else items
        finally:
            drop_kept_copy()
            early = video.left_out and f"{self.path} {BEFORE_KEY_FRAME.format(video.left_out)}"
            self.damage = " ".join(filter(None, [self.bag.damage, early or ""])) or None

    def _items(self, companions: Collection[Topic]) -> Iterator[RecordedFrame | Message]:
        clock, index, since = self._place_of_start()
        yield from self._opening_geometry(companions, since)
        for message in self._messages(companions, since):
            if message.topic == self.topic:
                frame = _frame(message, index, clock)
                yield frame if self._is_plain or self._is_video else replace(frame, message=None)
                index += 1
            else:
                yield message

    def _place_of_start(self) -> Place:
        """Shortly before the range's start, so that tf has caught up by then."""
        lead = round(self.frame_range.start * SECOND) - OPENING
        # A video's key frames are found only by reading it.
        times = self.bag.times(self.topic.name) if lead > 0 and not self._is_video else None
        if not times or not is_steady(times):
            return Place(BagClock(), 0, 0)
        before = bisect.bisect_left(times, times[0] + lead)
        last = times[before - 1]
        return Place(BagClock(last - times[0], last), before, times[0] + lead)

    def _messages(self, companions: Collection[Topic], since: int = 0) -> Iterator[Message]:
        wanted = {self.topic, *companions}
        messages = self.bag.messages({topic.name for topic in wanted}, since, self.topic.name)
        return (message for message in messages if message.topic in wanted)

    def _opening_geometry(self, companions: Collection[Topic], since: int) -> list[Message]:
        """The camera_info and static transforms that the first frames read would otherwise lack.

        Drivers send camera_info after its image, and a recorder finds its topics in any order.
        Many bags have these only at their opening, which reading from `since` passes over.
        """
        fixed = [t for t in companions if t.type == CAMERA_INFO or t.absolute_name == TF_STATIC]
        late, first, calibrated = [], None, False
        for message in self._messages(fixed) if fixed else ():
            if first and abs(message.time - first) > OPENING:
                break
            if message.topic == self.topic:
                first = first or message.time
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
    return [
        topic
        for topic, count in bag.topics.items()
        if count and topic.type in (types.get(topic.absolute_name), ODOMETRY)
    ]


def _frame(message: Message, index: int, clock: BagClock) -> RecordedFrame:
    try:
        image = message.parse()
    except BadFrame:  # Decoding it raises this again, where a bad frame is expected.
        stamp, frame_id, decode = message.time, "", partial(_decode, message)
    else:
        (stamp, frame_id), decode = header_of(image), partial(decode_message, image)
    seconds = clock.seconds_at(message.time, stamp)
    return RecordedFrame(
        index, seconds, stamp, decode, frame_id, recorded=message.time, message=message
    )


def _decode(message: Message) -> Pixels:
    return decode_message(message.parse())
