"""What the detector found in one frame."""

from functools import cached_property

import cv2
import numpy as np
from torch import Tensor

from suplid_ros.images.pixels import Pixels
from suplid_ros.regions.components import Region, components, drop_specks
from suplid_ros.regions.flagging import Flagging
from suplid_ros.regions.overlay import draw_overlay
from suplid_ros.regions.road import is_on_road
from suplid_ros.runtime.transfers import download
from suplid_ros.scoring.resampling import upsampled_argmax

HEATMAP_TOP = 4.0  # The score that a heatmap shows as white. Black is 0, the median of normal.


class Result:
    """Each attribute is computed, and fetched from the GPU, when it is first read."""

    def __init__(
        self, rgb: Pixels, score: Tensor, class_logits: Tensor, align_corners: bool, rules: Flagging
    ) -> None:
        self.rgb = rgb
        self.size = rgb.shape[0], rgb.shape[1]
        self._score, self._class_logits, self._align_corners = score, class_logits, align_corners
        self._flagging = rules
        self._watched = rules.watched(self.size)

    @cached_property
    def score(self) -> Pixels:
        """float32, H x W and finite. Higher is more anomalous."""
        return download(self._score)

    @cached_property
    def peak(self) -> float:
        """The highest score outside the ignore mask."""
        if self._watched is None:
            return self._score.max().item()
        return float(self.score.max(where=self._watched, initial=0))

    @cached_property
    def mask(self) -> Pixels:
        """bool, H x W: scores above the threshold, less specks and the ignore mask."""
        mask = download(self._score > self._flagging.threshold)
        if self._watched is not None:
            mask &= self._watched
        drop_specks(mask, self._flagging.min_area)
        return mask

    @cached_property
    def classes(self) -> Pixels:
        """uint8, H x W: the model's own segmentation."""
        return download(upsampled_argmax(self._class_logits, self.size, self._align_corners))

    @cached_property
    def regions(self) -> list[Region]:
        """The mask's connected regions, the most anomalous first."""
        found = list(components(self.mask))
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
        return np.where(self.mask, np.uint8(len(self._class_logits)), self.classes)
