"""A bag of any format, in one file or split over many.

A format is a module with `index(path)`, which lists the topics and fails on a damaged file, and
`messages(path, topics, indexed, since)`, which yields all it can before it fails. No topics means
all. An indexed file starts at the time `since`, and `times(path, topic)` lists when a topic's
messages were recorded, from the index alone.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from types import ModuleType

import yaml

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.folders import files_in
from suplid_ros.base.threads import stop_if_asked
from suplid_ros.recordings.bags import mcap_file, ros1_file, sqlite_file
from suplid_ros.recordings.bags.unpacking import is_packed, unpacked
from suplid_ros.recordings.records import Message, Topic

FORMATS = {
    ".mcap": mcap_file,
    ".mcap.zstd": mcap_file,
    ".db3": sqlite_file,
    ".db3.zstd": sqlite_file,
    ".bag": ros1_file,
    ".bag.active": ros1_file,
}
BAG_SUFFIXES = tuple(FORMATS)


def bag_parts(folder: Path) -> list[Path]:
    """The files of the one bag that this folder is; none if it holds several bags, or no bag."""
    files = files_in(folder, BAG_SUFFIXES)
    # `ros2 bag play` unpacks a compressed part beside it, and that copy must not count twice.
    files = [file for file in files if Path(f"{file}.zstd") not in files]
    # A recorder that lost power wrote no metadata.yaml, but named its parts after the folder.
    part = re.compile(re.escape(folder.resolve().name) + r"_\d+\.")
    is_bag = (folder / "metadata.yaml").exists() or all(part.match(file.name) for file in files)
    return files if is_bag else []


class Bag:
    """Damaged parts give the messages before the damage, which `damage` then describes."""

    def __init__(self, path: Path) -> None:
        self.damage: str | None = None
        self._parts = bag_parts(path) if path.is_dir() else [path]
        self._indexes: dict[Path, Counter[Topic] | None] = {}
        # The parts know best what they hold, but asking packed ones would unpack them all twice.
        packed = path.is_dir() and any(map(is_packed, self._parts))
        self.topics = (packed and _listed_topics(path / "metadata.yaml")) or self._count_topics()
        if self.damage and not self.topics:
            raise SuplidError(
                f"{path} is empty, cut off before its first message, or not a bag. "
                "Try another copy."
            )

    def messages(self, topics: Collection[str], since: int = 0) -> Iterator[Message]:
        for part in self._parts:
            yield from self._read(part, topics, since)

    def times(self, topic: str) -> list[int] | None:
        """In the order of reading. None if that cannot be had without reading the messages."""
        if any(is_packed(part) or self._index(part) is None for part in self._parts):
            return None
        try:
            return [t for part in self._parts for t in sorted(_format_of(part).times(part, topic))]
        except Exception:  # A damaged index, or none for each message.
            return None

    def _count_topics(self) -> Counter[Topic]:
        counts: Counter[Topic] = Counter()
        for part in self._parts:
            index = self._index(part)
            counts.update(
                (message.topic for message in self._read(part, ())) if index is None else index
            )
        return counts

    def _index(self, part: Path) -> Counter[Topic] | None:
        """The part's own count of each topic's messages. None if that is missing or damaged."""
        if part not in self._indexes:
            try:
                file = unpacked(part)
                self._indexes[part] = _format_of(part).index(file.path)
            except Exception:  # Each format's library fails in its own ways on damaged bytes.
                self._indexes[part] = None
        return self._indexes[part]

    def _read(self, part: Path, topics: Collection[str], since: int = 0) -> Iterator[Message]:
        try:
            file = unpacked(part)
            indexed = self._index(part) is not None
            for message in _format_of(part).messages(file.path, topics, indexed, since):
                stop_if_asked()
                yield message
        except Exception as error:
            if isinstance(error, OSError) and error.errno:  # The machine's fault, not the bag's.
                raise
            self.damage = f"{part} is cut off or damaged; the frames before the damage were read."


def _format_of(part: Path) -> ModuleType:
    return next(FORMATS[suffix] for suffix in FORMATS if part.name.lower().endswith(suffix))


def _listed_topics(metadata: Path) -> Counter[Topic]:
    """What the recorder wrote down when it closed the bag. Empty if it did not get that far."""
    counts: Counter[Topic] = Counter()
    try:
        facts = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]
        for entry in facts["topics_with_message_count"]:
            topic = entry["topic_metadata"]
            counts[Topic(str(topic["name"]), str(topic["type"]))] += int(entry["message_count"])
    except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return Counter()
    return counts
