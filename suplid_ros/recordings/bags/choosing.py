"""Which of a bag's topics is the camera."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.images.messages import CAMERA_TYPES, encoding_of, is_depth, is_grey
from suplid_ros.images.topic_names import TRANSPORTS, raw_topic, transport_topic
from suplid_ros.recordings.bags.bag import Bag
from suplid_ros.recordings.records import Topic

TRIES = 3  # For a message that is not damaged.


def choose_camera(path: Path, bag: Bag, wanted: str) -> Topic:
    """The topic that was asked for; else the one colour camera; else the one grey camera."""
    images = [topic for topic, count in bag.topics.items() if count and topic.type in CAMERA_TYPES]
    if not images:
        held = "".join(f"\n  {t.name} ({t.type})" for t, count in bag.topics.items() if count)
        problem = f"has no images. It holds:{held}" if held else "is empty: it holds no messages."
        raise SuplidError(f"{path} {problem}\nRecord the camera's image topic.")
    if wanted and (topic := _named(f"/{wanted.strip('/')}", images)):
        return topic

    firsts = {topic: first_image(bag, topic) for topic in images}
    encodings = {t: "unreadable" if m is None else encoding_of(m) for t, m in firsts.items()}
    pictures = [topic for topic in images if not is_depth(encodings[topic])]
    # A camera that was recorded in several transports counts once.
    cameras = [t for t in pictures if t == _named(raw_topic(t.absolute_name), pictures)]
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


def first_image(bag: Bag, topic: Topic) -> Any:
    """None if it cannot be read."""
    for message in islice(bag.messages([topic.name]), TRIES):
        with suppress(BadFrame):
            return message.parse()
    return None


def _named(name: str, topics: list[Topic]) -> Topic | None:
    """The topic of that name, or else the best transport of that camera."""
    transports = TRANSPORTS if name == raw_topic(name) else ()
    names = [name, *(transport_topic(name, transport) for transport in transports)]
    return next((t for name in names for t in topics if t.absolute_name == name), None)
