"""Whether one photo follows from the one before, or shows another place altogether."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from suplid_ros.images.codecs import read_photo
from suplid_ros.images.pixels import Pixels
from suplid_ros.images.quality import grey_thumbnail

GLANCE = 32, 18
# The least correlation within a sequence. Unrelated road photos give under 0.3 in 99 pairs of 100,
# and most frames of a drive give more than this a third of a second apart.
FOLLOWS = 0.5
PAIRS = 8  # Of neighbouring photos, to judge a folder by.


class CutWatch:
    def __init__(self) -> None:
        self._last: Pixels | None = None

    def is_cut(self, pixels: Pixels) -> bool:
        """For each photo in turn, in 8 or 16 bits."""
        before, self._last = self._last, grey_thumbnail(pixels)
        return before is not None and not follows(before, self._last)


def is_sequence(files: Sequence[Path]) -> bool:
    """Whether most of these photos follow from the one before."""
    starts = range(0, len(files) - 1, max(1, len(files) // PAIRS))
    verdicts = []
    for start in starts:
        with suppress(Exception):  # It is reported when its turn comes.
            before, after = (grey_thumbnail(read_photo(file)) for file in files[start : start + 2])
            verdicts.append(follows(before, after))
    return 2 * sum(verdicts) >= len(verdicts)


def follows(before: Pixels, after: Pixels) -> bool:
    """Both are grey thumbnails."""
    return before.shape == after.shape and float(_glance(before) @ _glance(after)) > FOLLOWS


def _glance(thumbnail: Pixels) -> Pixels:
    small = cv2.resize(thumbnail, GLANCE, interpolation=cv2.INTER_AREA)
    # Any two road scenes are bright above and dark below, so only what is left of that counts.
    small = small - small.mean(1, keepdims=True)
    small -= cv2.GaussianBlur(small, (0, 0), GLANCE[0] / 6)
    return np.asarray(small.ravel() / max(float(np.linalg.norm(small)), 1e-6))
