"""Whether a frame shows anything, and which parts of it do not.

All is measured on a small grey thumbnail, so that it takes no time and noise averages out. With
G(s) for the thumbnail under a Gaussian blur of s pixels:

    fine detail   = |G(0.7) - G(1.4)|
    coarse detail = |G(1.4) - G(2.8)|

A sharp edge has as much of one as of the other, whatever its contrast. A blurred edge has less fine
detail, and noise has more. So night and fog, which only lower the contrast, still count as sharp.
"""

from functools import cached_property

import cv2
import numpy as np

from suplid_ros.images.pixels import Pixels, Size, shrunk_size, size_of, widened
from suplid_ros.images.turning import turned

THUMBNAIL_SIDE = 320
BLURS = (0.7, 1.4, 2.8)
CAPTION_BAND = 1 / 8
STRONGEST = 0.995  # A frame's detail is this quantile of its pixels'.
LEAST_DETAIL = 2.5  # Of the coarse kind, in grey levels. Thick fog on a wet lens has 5.5.
# Fine over coarse. Real frames give 0.6 to 1.2, and animals are lost from about 0.4 down.
BLURRED, NOISY = 0.5, 1.6
DARK, BRIGHT = 40, 215  # Mean levels that name the cause, once a frame is known to be blind.
# A blind area is a square of this many pixels that is all black, all white, or has no detail.
BLACK, WHITE, CLIPPED_SIDE = 8, 250, 7
FLAT, FLAT_SIDE = 0.5, 33
RIM = 9  # The blurs carry an edge's detail this far into a flat area.
# Shares of the frame's lower half, where the road is. At night much of it is rightly black.
MOST_BLIND, MOST_WHITE = 0.8, 0.5

TOO_DARK = "The frame is too dark to show the road. Check the lens cap, exposure and bit_depth."
TOO_BRIGHT = "The frame is too bright to show the road. Check the exposure and bit_depth."
FEATURELESS = "The frame is featureless. Check that nothing covers the lens."
OUT_OF_FOCUS = "The frame is blurred. Check the focus, and clean the lens."
ONLY_NOISE = "The frame shows only noise. Check the camera and its cable."


class ImageQuality:
    def __init__(self, rgb: Pixels, turns: int = 0) -> None:
        """`turns` set the frame upright, as `thumbnail` and `blind` then are."""
        self.thumbnail = turned(grey_thumbnail(rgb), turns)
        self._blurred = [cv2.GaussianBlur(self.thumbnail, (0, 0), sigma) for sigma in BLURS]
        self._coarse = cv2.absdiff(*self._blurred[1:])

    @cached_property
    def problem(self) -> str:
        """Why the frame does not show the road. Empty if it does."""
        height, coarse = len(self.thumbnail), _strongest(self._coarse)
        if coarse < LEAST_DETAIL:
            return _blindness(without_captions(self.thumbnail))
        if self.blind[height // 2 :].mean() > MOST_BLIND:
            return _blindness(self.thumbnail[height // 2 :])
        if (self.thumbnail[height // 2 :] > WHITE).mean() > MOST_WHITE:
            return TOO_BRIGHT
        fine = _strongest(cv2.absdiff(*self._blurred[:2]))
        if fine < BLURRED * coarse:
            return OUT_OF_FOCUS
        return ONLY_NOISE if fine > NOISY * coarse else ""

    @cached_property
    def blind(self) -> Pixels:
        """bool, of the thumbnail's size: the areas in which an obstacle could not be seen."""
        grey = self._blurred[0]
        clipped = _squares(grey < BLACK, CLIPPED_SIDE) | _squares(grey > WHITE, CLIPPED_SIDE)
        return clipped | _squares(self._coarse < FLAT, FLAT_SIDE, RIM)


def without_captions(picture: Pixels) -> Pixels:
    """Recorders write the time in the top or the bottom, even of a black or a frozen frame."""
    band = int(CAPTION_BAND * len(picture))
    return picture[band : len(picture) - band]


def thumbnail_size(size: Size) -> Size:
    """That of every small map of a frame."""
    return shrunk_size(size, THUMBNAIL_SIDE)


def grey_thumbnail(rgb: Pixels) -> Pixels:
    """Each pixel is the mean of 16 of the frame's, since a mean of them all takes milliseconds."""
    height, width = thumbnail_size(size_of(rgb))
    if max(size_of(rgb)) > 2 * THUMBNAIL_SIDE:
        rgb = cv2.resize(rgb, (2 * width, 2 * height))
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)


def _strongest(detail: Pixels) -> float:
    values = without_captions(detail).ravel()
    rank = int(STRONGEST * len(values))
    return float(np.partition(values, rank)[rank])


def _blindness(grey: Pixels) -> str:
    level = grey.mean()
    return TOO_DARK if level < DARK else TOO_BRIGHT if level > BRIGHT else FEATURELESS


def _squares(mask: Pixels, side: int, rim: int = 0) -> Pixels:
    """The parts of the mask that a square of that side fits in, widened by `rim`."""
    return widened(~widened(~mask, side // 2), side // 2 + rim)
