"""The camera in a bag."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.images.messages import (
    COMPRESSED_IMAGE,
    IMAGE,
    decode_message,
    encoding_of,
    is_depth,
    is_grey,
)
from suplid_ros.images.pixels import Pixels
from suplid_ros.recordings.bags.bag import Bag
from suplid_ros.recordings.bags.records import Message, Topic
from suplid_ros.recordings.frames import SECOND, Frame, Recording
from suplid_ros.settings.commands import FrameRange


class BagCamera(Recording):
    def __init__(self, path: Path, frame_range: FrameRange) -> None:
        super().__init__(path, frame_range)
        self.bag = Bag(path)
        self.topic = _choose_camera(path, self.bag, frame_range.topic)
        self.length = self.bag.topics[self.topic]
        logging.getLogger(__name__).info("Reading %s from %s.", self.topic.name, path)

    def all_frames(self) -> Iterator[Frame]:
        first = None
        for index, message in enumerate(self.bag.messages([self.topic.name])):
            first = message.time if first is None else first
            seconds = (message.time - first) / SECOND
            try:
                image = message.parse()
            except BadFrame:
                yield Frame(index, seconds, message.time, partial(_decode, message))
                continue
            stamp = image.header.stamp.sec * SECOND + image.header.stamp.nanosec
            decode = partial(decode_message, image)
            yield Frame(index, seconds, stamp, decode, image.header.frame_id, recorded=message.time)
        self.damage = self.bag.damage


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
