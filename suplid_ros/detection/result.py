"""What the detector found in one frame."""

from functools import cached_property

import cv2
import numpy as np

from suplid_ros.detection.stages import Scored
from suplid_ros.images.pixels import Pixels, size_of
from suplid_ros.regions.components import Flagged, Region
from suplid_ros.regions.flagging import Flagging
from suplid_ros.regions.overlay import draw_overlay
from suplid_ros.regions.road import is_on_road
from suplid_ros.runtime.transfers import download
from suplid_ros.scoring.resampling import upsampled_argmax

HEATMAP_TOP = 4.0  # The score that a heatmap shows as white. Black is 0, the median of normal.


class Result:
    """Each attribute is computed, and fetched from the GPU, when it is first read."""

    def __init__(
        self, rgb: Pixels, scored: Scored, align_corners: bool, flagging: Flagging
    ) -> None:
        self.rgb, self.size, self.scored = rgb, size_of(rgb), scored
        self._align_corners, self._flagging = align_corners, flagging
        self._watched = flagging.watched(self.size)

    @cached_property
    def score(self) -> Pixels:
        """float32, H x W and finite. Higher is more anomalous."""
        return download(self.scored.score)

    @cached_property
    def peak(self) -> float:
        """The highest score outside the ignore mask."""
        if self._watched is None:
            return self.scored.score.max().item()
        return float(self.score.max(where=self._watched, initial=0))

    @property
    def mask(self) -> Pixels:
        """bool, H x W: scores above the threshold and their rims, less specks and ignore_mask."""
        return self._flagged.mask

    @cached_property
    def classes(self) -> Pixels:
        """uint8, H x W: the model's own segmentation."""
        return download(upsampled_argmax(self.scored.class_logits, self.size, self._align_corners))

    @cached_property
    def regions(self) -> list[Region]:
        """The mask's connected regions, the most anomalous first."""
        found = self._flagged.components
        if not found:
            return []
        road = self._flagging.road(self.size, lambda: self.classes)
        regions = [
            Region(
                box,
                int(pixels.sum()),
                float(self.score[box.window][pixels].max()),
                is_on_road(box, road, self.mask),
                pixels,
            )
            for box, pixels in found
        ]
        return sorted(regions, key=lambda region: -region.score)

    @cached_property
    def overlay(self) -> Pixels:
        """uint8, H x W x 3: the frame with its regions drawn in."""
        return draw_overlay(self.rgb, self.regions)

    @property
    def heatmap(self) -> Pixels:
        """uint8, H x W: the score on a fixed scale."""
        return cv2.convertScaleAbs(np.maximum(self.score, 0), alpha=255 / HEATMAP_TOP)

    @property
    def mask_image(self) -> Pixels:
        """uint8, H x W: the mask as 0 and 255."""
        return self.mask.view(np.uint8) * np.uint8(255)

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

    def _above(self, level: float) -> Pixels:
        above = download(self.scored.score > level)
        return above if self._watched is None else above & self._watched
