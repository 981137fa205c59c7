"""Open what `suplid fit` is given: labelled sets, and recordings of normal driving."""

import logging
from collections.abc import Sequence
from pathlib import Path

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import write_whole
from suplid_ros.base.folders import files_in
from suplid_ros.base.progress import Progress
from suplid_ros.datasets.scenes import Scene, find_scenes, is_labelled
from suplid_ros.images.codecs import PHOTO_SUFFIXES, encode_jpeg
from suplid_ros.monitor.keyframes import key_frames
from suplid_ros.recordings.opening import find_recordings, open_recording

log = logging.getLogger(__name__)

FRAMES_PER_RECORDING = 60


def open_scene_sets(inputs: Sequence[Path], scratch: Path, progress: Progress) -> list[list[Scene]]:
    """A list of scenes for each input. Frames of bags and videos become files under `scratch`."""
    if not any(map(is_labelled, inputs)):
        find_scenes(inputs[0])  # Raises, and says what a labelled set looks like.
    return [
        find_scenes(path)
        if is_labelled(path)
        else _unlabelled(path, scratch / str(index), progress)
        for index, path in enumerate(inputs)
    ]


def _unlabelled(given: Path, scratch: Path, progress: Progress) -> list[Scene]:
    photos: list[Path] = []
    for number, path in enumerate(find_recordings(given)):
        if path.is_dir() and (stills := files_in(path, PHOTO_SUFFIXES)):
            photos += stills
            continue
        folder = scratch / str(number)
        folder.mkdir(parents=True)
        for frame in key_frames([open_recording(path)], FRAMES_PER_RECORDING, progress):
            photos.append(folder / f"{path.stem}_{frame.name}.jpg")
            write_whole(photos[-1], encode_jpeg(frame.upright, quality=95))
    if not photos:
        raise SuplidError(f"{given} holds no labelled set, bag, video or photo. Check the path.")
    log.info("%s has no labels, so all that its %d frames show is normal.", given, len(photos))
    return [Scene.unlabelled(photo) for photo in photos]
