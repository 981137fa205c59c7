"""What the detector found in one frame."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from suplid_ros.detection.patches import Patches
from suplid_ros.detection.stages import Scored
from suplid_ros.images.pixels import Pixels, Size, resized_mask, size_of, widened
from suplid_ros.images.quality import ImageQuality, thumbnail_size
from suplid_ros.images.turning import turned, turned_size
from suplid_ros.regions.candidates import weak_peaks
from suplid_ros.regions.components import Box, Mask, Region
from suplid_ros.regions.flagging import Flagging, SceneMasks
from suplid_ros.regions.labelling import Component, TiledScore, painted
from suplid_ros.regions.overlay import draw_overlay
from suplid_ros.regions.road import Surroundings, is_on_road
from suplid_ros.regions.road_users import road_users
from suplid_ros.runtime.transfers import download
from suplid_ros.scoring.resampling import any_above, upsampled_argmax

HEATMAP_TOP = 4.0  # The score that a heatmap shows as white. Black is 0, the median of normal.
# A patch of a known class is an anomaly's rim within so many cells of it, or if the mask covers
# this share of as much again inside its box.
ANOMALY_RIM, RIM_SHARE = 2, 0.5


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
        self.threshold = flagging.levels.threshold
        self._unwatched = flagging.unwatched(self.size, self.body, scored.score.device)
        # The ignore mask and the vehicle's body, if there is either.
        self.ignored = self._unwatched.mask if self._unwatched else None

    @cached_property
    def blind(self) -> str:
        """Why the frame does not show the road, or empty if it does.

        An empty mask means a clear road only while this is empty too.
        """
        return ImageQuality(self.rgb, self._turns).problem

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
    def masks(self) -> SceneMasks:
        """Of a thumbnail's size. A place is suspect if any of its pixels is."""
        size = thumbnail_size(self.size)
        suspect = download(any_above(self.scored.score, self._flagging.levels.edge, size))
        ignored = np.zeros(size, bool) if self.ignored is None else resized_mask(self.ignored, size)
        return self._flagging.masks(self._small_classes, suspect, ignored)

    @cached_property
    def regions(self) -> list[Region]:
        """The mask's connected regions, the most anomalous first."""
        regions = [self._region(component) for component in self._components]
        return sorted(regions, key=lambda region: (-region.score, region.box.y, region.box.x))

    def candidates(self, share: float) -> list[Region]:
        """Peaks on the road, above that share of the threshold, that are in no region."""
        tiles, level = self._watched.peaks, share * self.threshold
        if not 0 < level < tiles.max():
            return []
        road, hidden, movable = (np.rot90(plane, -self._turns) for plane in self._surroundings)
        by_road = widened(resized_mask(road, size_of(tiles)), 1)
        where = by_road & ~resized_mask(hidden | movable, size_of(tiles))
        found = map(self._region, weak_peaks(self._watched.score, tiles, where, level))
        return [
            region
            for region in found
            if region.on_road and not any(region.box.overlap(own.box) for own in self.regions)
        ]

    @cached_property
    def road_users(self) -> list[tuple[str, Region]]:
        """The people, riders and vehicles on the road, each with its class."""
        around, turns = self._surroundings, self._turns
        upright, classes = turned_size(self.size, turns), turned(self._small_classes, turns)
        scale, found = max(self.size) / max(classes.shape), []
        # A model gives an animal some known class, in a patch that is fatter than the mask.
        movable = around.movable & ~widened(around.hidden, ANOMALY_RIM)
        for box, pixels, name in road_users(classes, movable, self._flagging.class_names):
            is_rim = around.hidden[box.window].sum() > RIM_SHARE * pixels.sum()
            if not is_rim and is_on_road(box, around):
                full = box.scaled(scale).within(upright)
                pixels = turned(resized_mask(pixels, (full.height, full.width)), -turns)
                area, box = int(np.count_nonzero(pixels)), full.turned(upright, -turns)
                found.append((name, Region(box, area, 0.0, True, pixels, turns)))
        return found

    def score_of(self, strength: float) -> float:
        return self.threshold + (strength - 1) * abs(self.threshold)

    def strength_of(self, score: float) -> float:
        """A score over the threshold. It rises with the score even if the threshold is below 0."""
        return 1 + (score - self.threshold) / abs(self.threshold)

    def hides_foot_of(self, region: Region) -> bool:
        """Whether it reaches the frame's bottom edge or the vehicle's own body."""
        ignored = np.rot90(self.masks.ignored, self._turns)
        box = self._small_upright(region.box)
        row = box.y + box.height
        return row >= len(ignored) or bool(ignored[row : row + 2, box.window[1]].any())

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

    def _region(self, component: Component) -> Region:
        box, pixels, peak = component
        on_road = is_on_road(self._small_upright(box), self._surroundings)
        return Region(box, int(np.count_nonzero(pixels)), peak, on_road, pixels, self._turns)

    def _small_upright(self, box: Box) -> Box:
        scale = max(self._small_classes.shape) / max(self.size)
        return box.turned(self.size, self._turns).scaled(scale)

    @cached_property
    def _surroundings(self) -> Surroundings:
        classes = self._small_classes
        hidden = np.zeros(size_of(classes), bool)
        for mask in (None if self.is_empty else self.mask, self.ignored):
            if mask is not None:
                hidden |= resized_mask(mask, size_of(classes))
        maps = self._flagging.road(classes), hidden, self._flagging.movable(classes)
        return Surroundings(*(turned(plane, self._turns) for plane in maps))

    @cached_property
    def _watched(self) -> TiledScore:
        score, unwatched = self.scored.score, self._unwatched
        return TiledScore(score.minimum(unwatched.ceiling) if unwatched else score)

    @cached_property
    def _components(self) -> list[Component]:
        return self._watched.components(self._flagging.levels)

    @cached_property
    def _small_classes(self) -> Pixels:
        return self._classes_at(thumbnail_size(self.size))

    def _classes_at(self, size: Size) -> Pixels:
        return download(upsampled_argmax(self.scored.class_logits, size, self._align_corners))
