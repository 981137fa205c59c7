"""A photo, or a folder of them, as a recording."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from suplid_ros.base.folders import files_in
from suplid_ros.base.stamps import SECOND
from suplid_ros.images.codecs import PHOTO_SUFFIXES, read_pixels
from suplid_ros.recordings.frames import Frame, Recording
from suplid_ros.recordings.records import Topic
from suplid_ros.settings.commands import FrameRange

PHOTOS_PER_SECOND = 10  # Photos have no clock, so a folder plays at this rate.


class Photos(Recording):
    def __init__(self, path: Path, frame_range: FrameRange) -> None:
        super().__init__(path, frame_range)
        self.files = files_in(path, PHOTO_SUFFIXES) if path.is_dir() else [path]
        self.length = len(self.files)

    def contents(self, companions: Collection[Topic]) -> Iterator[Frame]:
        # Outputs are named after the photo, so a.jpg and a.png must stay apart.
        clash = max(Counter(file.stem for file in self.files).values()) > 1
        for index, file in enumerate(self.files):
            stamp = index * SECOND // PHOTOS_PER_SECOND
            title = file.name if clash else file.stem
            yield Frame(index, stamp / SECOND, stamp, partial(read_pixels, file), title=title)
