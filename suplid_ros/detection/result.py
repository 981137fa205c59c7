"""What the detector found in one frame."""

from functools import cached_property, reduce
from typing import NamedTuple

import cv2
import numpy as np
import torch.nn.functional as F

from suplid_ros.detection.patches import Patches
from suplid_ros.detection.stages import Scored
from suplid_ros.images.pixels import Pixels, Size, mask_as_grey, size_of
from suplid_ros.images.sight import Sight
from suplid_ros.regions.components import Flagged, Mask, Region
from suplid_ros.regions.flagging import Flagging, Layout
from suplid_ros.regions.overlay import draw_overlay
from suplid_ros.regions.road import Surroundings, is_on_road
from suplid_ros.runtime.transfers import download
from suplid_ros.scoring.resampling import upsampled_argmax

HEATMAP_TOP = 4.0  # The score that a heatmap shows as white. Black is 0, the median of normal.


class Mounting(NamedTuple):
    """How the camera sits on its vehicle."""

    turns: int = 0  # The anticlockwise quarter turns that set its frames upright.
    body: Mask | None = None  # The pixels that show the vehicle itself, if any do.


class Result:
    """Each attribute is computed, and fetched from the GPU, when it is first read."""

    def __init__(
        self,
        rgb: Pixels,
        scored: Scored,
        align_corners: bool,
        flagging: Flagging,
        mounting: Mounting = Mounting(),
    ) -> None:
        self.rgb, self.size, self.scored = rgb, size_of(rgb), scored
        self._align_corners, self._flagging = align_corners, flagging
        self._turns, self.body = mounting
        # The ignore mask and the vehicle's body, if there is either.
        masks = [mask for mask in (flagging.ignored(self.size), self.body) if mask is not None]
        self.ignored: Mask | None = reduce(np.logical_or, masks) if masks else None

    @cached_property
    def blind(self) -> str:
        """Why the frame does not show the road, or empty if it does.

        An empty mask means a clear road only while this is empty too.
        """
        return Sight(self.rgb, self._turns).problem

    @cached_property
    def score(self) -> Pixels:
        """float32, H x W and finite. Higher is more anomalous."""
        return download(self.scored.score)

    @cached_property
    def peak(self) -> float:
        """The highest score outside the ignore mask and the vehicle's body."""
        if self.ignored is None:
            return self.scored.score.max().item()
        return float(self.score.max(where=~self.ignored, initial=0))

    @property
    def mask(self) -> Pixels:
        """bool, H x W: scores above the threshold and their rims, less specks and `ignored`."""
        return self._flagged.mask

    @cached_property
    def classes(self) -> Pixels:
        """uint8, H x W: the model's own segmentation."""
        return self._classes_at(self.size)

    @cached_property
    def patches(self) -> Patches:
        return Patches(self.scored, self.size, self._turns)

    def layout(self, size: Size) -> Layout:
        """At a small `size`. A place is suspect if any of its pixels is."""
        highest = F.adaptive_max_pool2d(self.scored.score[None], size)[0]
        return self._flagging.layout(
            self._classes_at(size), download(highest > self._flagging.edge)
        )

    @cached_property
    def regions(self) -> list[Region]:
        """The mask's connected regions, the most anomalous first."""
        found = self._flagged.components
        if not found:
            return []
        hidden = self.mask if self.ignored is None else self.mask | self.ignored
        maps = self._flagging.road(self.classes), hidden, self._flagging.movable(self.classes)
        upright = Surroundings(*(np.rot90(plane, self._turns) for plane in maps))
        regions = [
            Region(
                box,
                int(pixels.sum()),
                float(self.score[box.window][pixels].max()),
                is_on_road(box.turned(self.size, self._turns), upright),
                pixels,
                self._turns,
            )
            for box, pixels in found
        ]
        return sorted(regions, key=lambda region: -region.score)

    @cached_property
    def overlay(self) -> Pixels:
        """uint8, H x W x 3: the frame with its regions drawn in."""
        return draw_overlay(self.rgb, self.regions, self.body)

    @property
    def heatmap(self) -> Pixels:
        """uint8, H x W: the score on a fixed scale."""
        return cv2.convertScaleAbs(np.maximum(self.score, 0), alpha=255 / HEATMAP_TOP)

    @property
    def mask_image(self) -> Pixels:
        """uint8, H x W: the mask as 0 and 255."""
        return mask_as_grey(self.mask)

    @property
    def classes_with_anomaly(self) -> Pixels:
        """`classes`, with the first unused id wherever the mask is set."""
        return np.where(self.mask, np.uint8(len(self.scored.class_logits)), self.classes)

    @cached_property
    def _flagged(self) -> Flagged:
        flagging = self._flagging
        core = reach = self._above(flagging.threshold)
        if flagging.edge < flagging.threshold and core.any():
            reach = self._above(flagging.edge)
        return Flagged(core, reach, flagging.min_area)

    def _classes_at(self, size: Size) -> Pixels:
        return download(upsampled_argmax(self.scored.class_logits, size, self._align_corners))

    def _above(self, level: float) -> Pixels:
        above = download(self.scored.score > level)
        return above if self.ignored is None else above & ~self.ignored
