"""A bag of any format, in one file or split over many.

A format is a module with `index(path)`, which lists the topics and fails on a damaged file, and
`messages(path, topics, indexed, since)`, which yields all it can before it fails. No topics means
all. An indexed file is read by time from `since`, and any other as it was written.
`times(path, topic)` lists a topic's times in the order of writing, from the index alone.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from types import ModuleType

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.threads import stop_if_asked
from suplid_ros.recordings.bags import mcap_file, ros1_file, sqlite_file
from suplid_ros.recordings.bags.clock import steps_back
from suplid_ros.recordings.bags.parts import bag_parts, listed_topics, missing_parts
from suplid_ros.recordings.bags.unpacking import is_packed, unpacked
from suplid_ros.recordings.records import Message, Topic

FORMATS = {".mcap": mcap_file, ".db3": sqlite_file, ".bag": ros1_file}


class Bag:
    """Damaged parts give the messages before the damage, which `damage` then describes."""

    def __init__(self, path: Path) -> None:
        self._parts = bag_parts(path) if path.is_dir() else [path]
        self._missing = missing_parts(path, self._parts) if path.is_dir() else ""
        self._cut = ""
        self._indexes: dict[Path, Counter[Topic] | None] = {}
        self._written: dict[tuple[Path, str], list[int] | None] = {}
        # The parts know best what they hold, but asking packed ones would unpack them all twice.
        packed = path.is_dir() and any(map(is_packed, self._parts))
        self.topics = (packed and listed_topics(path)) or self._count_topics()
        if self._cut and not self.topics:
            raise SuplidError(
                f"{path} is empty, cut off before its first message, or not a bag. "
                "Try another copy."
            )

    @property
    def damage(self) -> str | None:
        return f"{self._missing} {self._cut}".strip() or None

    def messages(
        self, topics: Collection[str], since: int = 0, camera: str = ""
    ) -> Iterator[Message]:
        """By time. A part in which the `camera` topic's time steps back is read as it was written.

        Sorting that one would shuffle two stretches of road together.
        """
        for part in self._parts:
            in_order = not (camera and steps_back(self._times_in(part, camera) or []))
            yield from self._read(part, topics, since, in_order)

    def times(self, topic: str) -> list[int] | None:
        """In the order of reading. None if that cannot be had without reading the messages."""
        if any(map(is_packed, self._parts)):
            return None
        times: list[int] = []
        for part in self._parts:
            if (own := self._times_in(part, topic)) is None:
                return None
            times += own if steps_back(own) else sorted(own)
        return times

    def _times_in(self, part: Path, topic: str) -> list[int] | None:
        if (part, topic) not in self._written:
            try:
                file = unpacked(part)
                self._written[part, topic] = list(_format_of(part).times(file.path, topic))
            except Exception:  # A damaged index, or none for each message.
                self._written[part, topic] = None
        return self._written[part, topic]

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

    def _read(
        self, part: Path, topics: Collection[str], since: int = 0, in_order: bool = True
    ) -> Iterator[Message]:
        try:
            file = unpacked(part)
            indexed = in_order and self._index(part) is not None
            for message in _format_of(part).messages(file.path, topics, indexed, since):
                stop_if_asked()
                yield message
        except Exception as error:
            if isinstance(error, OSError) and error.errno:  # The machine's fault, not the bag's.
                raise
            self._cut = f"{part} is cut off or damaged; the frames before the damage were read."


def _format_of(part: Path) -> ModuleType:
    name = part.name.lower().removesuffix(".zstd").removesuffix(".active")
    return FORMATS[name[name.rindex(".") :]]
