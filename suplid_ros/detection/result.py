"""What the detector found in one frame."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from suplid_ros.detection.patches import Patches
from suplid_ros.detection.stages import Scored
from suplid_ros.images.pixels import Pixels, Size, resized_mask, size_of
from suplid_ros.images.sight import Sight, sketch_size
from suplid_ros.regions.components import Mask, Region
from suplid_ros.regions.flagging import Flagging, Layout
from suplid_ros.regions.labelling import Component, TiledScore, painted
from suplid_ros.regions.overlay import draw_overlay
from suplid_ros.regions.road import Surroundings, is_on_road
from suplid_ros.runtime.transfers import download
from suplid_ros.scoring.resampling import any_above, upsampled_argmax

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
        self._unwatched = flagging.unwatched(self.size, self.body, scored.score.device)
        # The ignore mask and the vehicle's body, if there is either.
        self.ignored = self._unwatched.mask if self._unwatched else None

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
        highest = float(self._watched.peaks.max())
        return highest if self.ignored is None else max(highest, 0.0)

    @cached_property
    def mask(self) -> Pixels:
        """bool, H x W: scores above the threshold and their rims, less specks and `ignored`."""
        return painted(self._components, self.size, 1).view(bool)

    @property
    def is_empty(self) -> bool:
        """Whether the mask is."""
        return not self._components

    @cached_property
    def classes(self) -> Pixels:
        """uint8, H x W: the model's own segmentation."""
        return self._classes_at(self.size)

    @cached_property
    def patches(self) -> Patches:
        return Patches(self.scored, self.size, self._turns)

    @cached_property
    def layout(self) -> Layout:
        """Of a sketch's size. A place is suspect if any of its pixels is."""
        suspect = any_above(self.scored.score, self._flagging.levels.edge, sketch_size(self.size))
        return self._flagging.layout(self._small_classes, download(suspect))

    @cached_property
    def regions(self) -> list[Region]:
        """The mask's connected regions, the most anomalous first."""
        if self.is_empty:
            return []
        classes, turns = self._small_classes, self._turns
        hidden = resized_mask(self.mask, size_of(classes))
        if self.ignored is not None:
            hidden |= resized_mask(self.ignored, size_of(classes))
        maps = self._flagging.road(classes), hidden, self._flagging.movable(classes)
        upright = Surroundings(*(np.rot90(plane, turns) for plane in maps))
        scale = max(classes.shape) / max(self.size)
        regions = [
            Region(
                box,
                int(np.count_nonzero(pixels)),
                peak,
                is_on_road(box.turned(self.size, turns).scaled(scale), upright),
                pixels,
                turns,
            )
            for box, pixels, peak in self._components
        ]
        return sorted(regions, key=lambda region: (-region.score, region.box.y, region.box.x))

    @cached_property
    def overlay(self) -> Pixels:
        """uint8, H x W x 3: the frame with its regions drawn in."""
        return draw_overlay(self.rgb, self.regions, self.body)

    @cached_property
    def heatmap(self) -> Pixels:
        """uint8, H x W: the score on a fixed scale."""
        return download((self.scored.score * (255 / HEATMAP_TOP)).clamp_(0, 255).round_().byte())

    @cached_property
    def mask_image(self) -> Pixels:
        """uint8, H x W: the mask as 0 and 255."""
        return painted(self._components, self.size, 255)

    @cached_property
    def classes_with_anomaly(self) -> Pixels:
        """`classes`, with the first unused id wherever the mask is set."""
        anomaly = painted(self._components, self.size, len(self.scored.class_logits))
        return np.maximum(self.classes, anomaly, out=anomaly)

    @cached_property
    def _watched(self) -> TiledScore:
        score, unwatched = self.scored.score, self._unwatched
        return TiledScore(score.minimum(unwatched.ceiling) if unwatched else score)

    @cached_property
    def _components(self) -> list[Component]:
        return self._watched.components(self._flagging.levels)

    @cached_property
    def _small_classes(self) -> Pixels:
        return self._classes_at(sketch_size(self.size))

    def _classes_at(self, size: Size) -> Pixels:
        return download(upsampled_argmax(self.scored.class_logits, size, self._align_corners))
