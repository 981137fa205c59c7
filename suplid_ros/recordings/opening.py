"""One way in for bags, videos, photos and the built-in drive."""

import os
from collections.abc import Iterator
from pathlib import Path

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.folders import files_in, natural_order
from suplid_ros.images.codecs import OTHER_PICTURE_SUFFIXES, PHOTO_SUFFIXES
from suplid_ros.recordings.bags.camera import BagCamera
from suplid_ros.recordings.bags.parts import BAG_SUFFIXES, METADATA, bag_parts
from suplid_ros.recordings.drive import BuiltInDrive
from suplid_ros.recordings.frames import Recording
from suplid_ros.recordings.photos import Photos
from suplid_ros.recordings.videos import VIDEO_SUFFIXES, Video
from suplid_ros.settings.commands import FrameRange

BUILT_IN = Path("demo")
OUR_RESULTS = ("frames.jsonl", "scan.json")


def open_recording(path: Path, frame_range: FrameRange = FrameRange()) -> Recording:
    name = path.name.lower()
    if not path.exists():
        if path == BUILT_IN:
            return BuiltInDrive(path, frame_range)
        raise SuplidError(f"{path} does not exist. Check the path.")
    if name == METADATA:
        return open_recording(path.parent, frame_range)
    if path.is_dir():
        return _open_folder(path, frame_range)
    if name.endswith(BAG_SUFFIXES):
        return BagCamera(path, frame_range)
    if name.endswith(PHOTO_SUFFIXES):
        return Photos(path, frame_range)
    if name.endswith(OTHER_PICTURE_SUFFIXES) and not name.endswith(".gif"):
        raise SuplidError(f"{path} is a kind of picture that is not read. Convert it to PNG.")
    return Video(path, frame_range)  # FFmpeg goes by what a file holds, whatever its name.


def _open_folder(folder: Path, frame_range: FrameRange) -> Recording:
    if bag_parts(folder):
        return BagCamera(folder, frame_range)
    if files_in(folder, PHOTO_SUFFIXES):
        return Photos(folder, frame_range)
    inside = [path for path in find_recordings(folder) if path != folder]
    if not inside and files_in(folder, OTHER_PICTURE_SUFFIXES):
        return Photos(folder, frame_range)  # Which says why they cannot be read.
    if len(inside) == 1:
        return open_recording(inside[0], frame_range)
    if inside:
        raise SuplidError(
            f"{folder} holds {len(inside)} recordings, such as {inside[0]}. "
            "Name one, or rank them all with `suplid scan`."
        )
    raise SuplidError(f"{folder} holds no bag, video or photo. Check the path.")


def find_recordings(path: Path) -> Iterator[Path]:
    """Every bag, video and folder of photos at or below `path`, but not our own results."""
    # A folder that may not be read is given too, so that opening it says why.
    if not path.is_dir() or not os.access(path, os.R_OK | os.X_OK) or bag_parts(path):
        yield path
    elif not any((path / marker).exists() for marker in OUR_RESULTS):
        if files_in(path, PHOTO_SUFFIXES + OTHER_PICTURE_SUFFIXES):
            yield path
        yield from files_in(path, BAG_SUFFIXES + VIDEO_SUFFIXES)
        for child in sorted(path.iterdir(), key=natural_order):
            leads_back = path.resolve().is_relative_to(child.resolve())  # A link to a parent.
            if child.is_dir() and child.name[0] != "." and not leads_back:
                yield from find_recordings(child)
