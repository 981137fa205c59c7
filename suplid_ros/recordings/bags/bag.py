"""A bag of any format, in one file or split over many."""

import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import zstandard

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.folders import files_in
from suplid_ros.recordings.bags import mcap_file, ros1_file, sqlite_file
from suplid_ros.recordings.bags.records import Message, Topic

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
        self.topics: Counter[Topic] = Counter()
        self._indexed: dict[Path, bool] = {}
        for part in bag_parts(path) if path.is_dir() else [path]:
            try:
                with _unpacked(part) as (storage, file):
                    self.topics.update(storage.index(file))
                self._indexed[part] = True
            except Exception:  # Each format's library fails in its own ways on damaged bytes.
                self._indexed[part] = False
                self.topics.update(message.topic for message in self._read(part, ()))
        if self.damage and not self.topics:
            raise SuplidError(
                f"{path} is empty, cut off before its first message, or not a bag. "
                "Try another copy."
            )

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        for part in self._indexed:
            yield from self._read(part, topics)

    def _read(self, part: Path, topics: Collection[str]) -> Iterator[Message]:
        try:
            with _unpacked(part) as (storage, file):
                yield from storage.messages(file, topics, self._indexed[part])
        except Exception as error:
            if isinstance(error, OSError) and error.errno:  # The machine's fault, not the bag's.
                raise
            self.damage = f"{part} is cut off or damaged; the frames before the damage were read."


@contextmanager
def _unpacked(part: Path) -> Iterator[tuple[ModuleType, Path]]:
    storage = next(FORMATS[suffix] for suffix in FORMATS if part.name.lower().endswith(suffix))
    if part.suffix != ".zstd":
        yield storage, part
        return
    with tempfile.NamedTemporaryFile() as copy, part.open("rb") as packed:
        zstandard.ZstdDecompressor().copy_stream(packed, copy)
        copy.flush()
        yield storage, Path(copy.name)
