"""rosbag2's compression by file, which must be undone on disk before a part can be read."""

import tempfile
from functools import lru_cache
from pathlib import Path

import zstandard

from suplid_ros.base.scratch import Scratch
from suplid_ros.base.threads import stop_if_asked

BLOCK = 2**22


class Unpacked:
    """The part as a plain file. If that is a copy, it is deleted along with this object."""

    def __init__(self, part: Path) -> None:
        self.path = part
        if is_packed(part):
            self._scratch = Scratch(Path(tempfile.gettempdir()), "suplid-unpacked-")
            self.path = self._scratch.path / "part"
            with self.path.open("wb") as copy, part.open("rb") as packed:
                reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
                while block := reader.read(BLOCK):
                    copy.write(block)
                    stop_if_asked()


def is_packed(part: Path) -> bool:
    return part.suffix.lower() == ".zstd"


def unpacked(part: Path) -> Unpacked:
    """The last copy is kept, as opening a bag looks into its first part several times."""
    return _last_unpacked(part.absolute(), part.stat().st_mtime_ns)


def drop_kept_copy() -> None:
    _last_unpacked.cache_clear()


@lru_cache(1)
def _last_unpacked(part: Path, written: int) -> Unpacked:
    return Unpacked(part)
