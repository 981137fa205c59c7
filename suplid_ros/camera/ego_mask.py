"""Learn which pixels show the camera's own vehicle: those that stay put while it drives."""

import cv2
import numpy as np

from suplid_ros.base.stamps import SECOND
from suplid_ros.camera.intake import Picture
from suplid_ros.camera.motion import is_driving
from suplid_ros.camera.outline import History, body_under, bonnet_line
from suplid_ros.images.pixels import Pixels, Size, resized_mask, size_of
from suplid_ros.images.turning import turned
from suplid_ros.regions.components import Mask
from suplid_ros.regions.flagging import SceneMasks

PERIOD = SECOND // 7  # Between samples at least, so that the scene has time to move.
FEWEST, MEMORY = 6, 40  # Samples taken while driving: before any is used, and to average over.
REVIEW = 6  # Once settled, the outline is found again after so many samples.
FAINT = 1.0  # An edge that rises by this many grey levels a pixel counts half.


class EgoMask:
    """For one camera, while its frames keep one size and one way up."""

    def __init__(self, size: Size = (0, 0), turns: int = 0) -> None:
        self._start(size, turns)

    def for_picture(self, picture: Picture) -> Mask | None:
        """What has been learnt so far, unless this is another camera's picture."""
        if picture.is_new_camera or (self.size, self.turns) != (
            size_of(picture.rgb),
            picture.turns,
        ):
            self._start(size_of(picture.rgb), picture.turns)
        return self.mask

    def learn(self, picture: Picture, masks: SceneMasks) -> None:
        if not picture.is_repeat and self.is_due(picture.time):
            upright = SceneMasks(*(turned(plane, picture.turns) for plane in masks))
            self.add(picture.quality.thumbnail, upright, picture.time)

    def _start(self, size: Size, turns: int) -> None:
        self.size, self.turns = size, turns
        self.mask: Mask | None = None  # For a frame as the camera sends it.
        self._thumbnail: Pixels | None = None
        self._line: Pixels | None = None
        self._sampled_at = self._samples = self._driven = 0
        self._edges: Pixels = np.zeros(())  # The means of _edge_planes.
        self._shares: Pixels = np.zeros(())  # Of the time: free, a thing, and suspect.
        self._free_for: Pixels = np.zeros((), int)  # For how many samples on end.

    def is_due(self, time: int) -> bool:
        return self._thumbnail is None or time - self._sampled_at >= PERIOD

    def add(self, thumbnail: Pixels, masks: SceneMasks, time: int) -> None:
        """Both are upright. A standing vehicle only ever unlearns."""
        before, self._thumbnail, self._sampled_at = self._thumbnail, thumbnail, time
        shares = np.array([masks.free, masks.movable | masks.suspect, masks.suspect], "f4")
        self._free_for = (self._free_for + 1) * masks.free
        if before is not None and is_driving(before, thumbnail, masks):
            self._driven += 1
            weight = 1 / min(self._driven, MEMORY)
            self._edges = self._edges + weight * (_edge_planes(thumbnail) - self._edges)
            self._shares = self._shares + weight * (shares - self._shares)
        elif self.mask is not None:  # What was taken for the body may drive off at the lights.
            self._shares[1:, self._free_for >= FEWEST] = 0
        else:
            return
        self._samples += 1
        if self._driven >= FEWEST and (self._samples < 2 * FEWEST or self._samples % REVIEW == 0):
            across, down, edginess = self._edges
            history = History(np.hypot(across, down), edginess, *self._shares)
            self._line = bonnet_line(history, self._line)
            body = body_under(self._line, history)
            self.mask = resized_mask(turned(body, -self.turns), self.size) if body.any() else None


def _edge_planes(thumbnail: Pixels) -> Pixels:
    """The direction of each pixel's edge as a vector, of length 0 to 1, and that length.

    Over time a fixed edge adds up whatever the light, and passing ones cancel out.
    """
    across, down = (cv2.Sobel(thumbnail, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    strength = cv2.magnitude(across, down)
    planes: Pixels = np.stack([across, down, strength])
    planes /= strength + FAINT
    return planes
