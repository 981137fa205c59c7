"""A few frames that stand for whole recordings."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress
from suplid_ros.base.text import readable_text
from suplid_ros.images.pixels import Pixels
from suplid_ros.recordings.frames import Recording
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.stream.recorded import upright_frames

SKETCH = (64, 36)
CHANGE = 12  # Levels by which some cell of the sketch must differ from the last frame kept.


class KeyFrame(NamedTuple):
    name: str
    rgb: Pixels  # Upright.
    turns: int  # Those that made it so.


def key_frames(
    recordings: Sequence[Recording],
    most: int,
    progress: Progress,
    stream: StreamSettings = StreamSettings(),
) -> list[KeyFrame]:
    """Up to `most` named, upright frames, spread evenly, with no near copies of the one before."""
    kept: list[KeyFrame] = []
    last, distinct, stride = None, 0, 1
    for recording in recordings:
        frames, readable = upright_frames(recording, stream), False
        for frame, rgb, turns in progress(frames, "Reading", recording.expected_frames):
            readable = True
            sketch = cv2.resize(rgb, SKETCH, interpolation=cv2.INTER_AREA)
            if last is not None and cv2.absdiff(sketch, last).max() < CHANGE:
                continue
            if distinct % stride == 0:
                kept.append(KeyFrame(readable_text(frame.name), rgb, turns))
            last, distinct = sketch, distinct + 1
            if len(kept) == 2 * most:  # Thinning as we go keeps memory flat, whatever the length.
                kept, stride = kept[::2], 2 * stride
        if not readable:
            raise SuplidError(f"{recording.path} has no frame in that range that shows anything.")
    return [
        kept[index]
        for index in np.linspace(0, len(kept) - 1, min(most, len(kept))).round().astype(int)
    ]
