"""A few frames that stand for whole recordings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress
from suplid_ros.base.text import readable_text
from suplid_ros.camera.frame import Frame
from suplid_ros.images.pixels import Pixels
from suplid_ros.images.turning import turned
from suplid_ros.monitor.recorded import accepted_frames
from suplid_ros.recordings.frames import Recording
from suplid_ros.settings.stream import StreamSettings

THUMBNAIL = (64, 36)
CHANGE = 12  # Levels by which some cell of the thumbnail must differ from the last frame kept.


class KeyFrame(NamedTuple):
    name: str
    frame: Frame  # In 8 bits, and cut from the one before.
    turns: int

    @property
    def upright(self) -> Pixels:
        return turned(self.frame.pixels, self.turns)


def key_frames(
    recordings: Sequence[Recording],
    most: int,
    progress: Progress,
    stream: StreamSettings = StreamSettings(),
) -> list[KeyFrame]:
    """Up to `most` named frames, spread evenly, with no near copies of the one before."""
    kept: list[KeyFrame] = []
    last, distinct, stride = None, 0, 1
    for recording in recordings:
        frames, readable = accepted_frames(recording, stream), False
        for source, frame, picture in progress(frames, "Reading", recording.expected_frames):
            readable, rgb = True, picture.rgb
            thumbnail = cv2.resize(rgb, THUMBNAIL, interpolation=cv2.INTER_AREA)
            if last is not None and cv2.absdiff(thumbnail, last).max() < CHANGE:
                continue
            if distinct % stride == 0:
                frame = replace(frame, pixels=rgb, is_cut=True)
                kept.append(KeyFrame(readable_text(source.name), frame, picture.turns))
            last, distinct = thumbnail, distinct + 1
            if len(kept) == 2 * most:  # Thinning as we go keeps memory flat, whatever the length.
                kept, stride = kept[::2], 2 * stride
        if not readable:
            raise SuplidError(f"{recording.path} has no frame in that range that shows anything.")
    return [
        kept[index]
        for index in np.linspace(0, len(kept) - 1, min(most, len(kept))).round().astype(int)
    ]
