"""A photo, or a folder of them, as a recording."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.folders import files_in
from suplid_ros.base.stamps import SECOND
from suplid_ros.images.codecs import OTHER_PICTURE_SUFFIXES, PHOTO_SUFFIXES, read_pixels
from suplid_ros.recordings.frames import RecordedFrame, Recording
from suplid_ros.recordings.records import Topic
from suplid_ros.settings.commands import FrameRange

PHOTOS_PER_SECOND = 10  # Photos have no clock, so a folder plays at this rate.


class Photos(Recording):
    def __init__(self, path: Path, frame_range: FrameRange) -> None:
        super().__init__(path, frame_range)
        self.files = files_in(path, PHOTO_SUFFIXES) if path.is_dir() else [path]
        self.length = len(self.files)
        if path.is_dir() and (unread := _unread(path, self.files)):
            self.damage = (
                f"{len(unread)} pictures, such as {unread[0]}, are of a kind that is not read. "
                "Convert them to JPEG or PNG."
            )
            if not self.files:
                raise SuplidError(self.damage)

    def contents(self, companions: Collection[Topic]) -> Iterator[RecordedFrame]:
        # Outputs are named after the photo, so a.jpg and a.png must stay apart.
        clash = max(Counter(file.stem for file in self.files).values()) > 1
        for index, file in enumerate(self.files):
            stamp = index * SECOND // PHOTOS_PER_SECOND
            title = file.name if clash else file.stem
            yield RecordedFrame(
                index, stamp / SECOND, stamp, partial(read_pixels, file), title=title
            )


def _unread(folder: Path, photos: list[Path]) -> list[Path]:
    """A camera's raw file is not missed if its JPEG is there."""
    stems = {photo.stem for photo in photos}
    return [file for file in files_in(folder, OTHER_PICTURE_SUFFIXES) if file.stem not in stems]
