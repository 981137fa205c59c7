"""A few frames that stand for whole recordings."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.base.progress import Progress
from suplid_ros.base.threads import ahead
from suplid_ros.images.pixels import Pixels
from suplid_ros.recordings.frames import Recording

log = logging.getLogger(__name__)

SKETCH = (64, 36)
CHANGE = 12  # Levels by which some cell of the sketch must differ from the last frame kept.


class KeyFrame(NamedTuple):
    name: str
    rgb: Pixels


def key_frames(recordings: Sequence[Recording], most: int, progress: Progress) -> list[KeyFrame]:
    """Up to `most` named frames, spread evenly, with no near copies of the one before."""
    kept: list[KeyFrame] = []
    last, distinct, stride = None, 0, 1
    for recording in recordings:
        failure, readable = None, False
        decoded = ahead((frame, frame.try_decode()) for frame in ahead(recording))
        for frame, rgb in progress(decoded, "Reading", recording.expected_frames):
            if isinstance(rgb, BadFrame):
                failure = f"Skipped frame {frame.name} of {recording.path}: {rgb}"
                continue
            readable = True
            sketch = cv2.resize(rgb, SKETCH, interpolation=cv2.INTER_AREA)
            if last is not None and cv2.absdiff(sketch, last).max() < CHANGE:
                continue
            if distinct % stride == 0:
                kept.append(KeyFrame(frame.name, rgb))
            last, distinct = sketch, distinct + 1
            if len(kept) == 2 * most:  # Thinning as we go keeps memory flat, whatever the length.
                kept, stride = kept[::2], 2 * stride
        if not readable:
            raise SuplidError(failure or f"{recording.path} has no frame in that range.")
        for problem in filter(None, (failure, recording.damage)):
            log.warning("%s", problem)
    return [
        kept[index]
        for index in np.linspace(0, len(kept) - 1, min(most, len(kept))).round().astype(int)
    ]
