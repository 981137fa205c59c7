"""What counts as flagged, and what as road, under one set of settings."""

from collections.abc import Sequence
from functools import lru_cache, partial, reduce
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from suplid_ros.base.classes import GROUND_NAMES, MOVABLE, class_ids, road_id
from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.images.codecs import read_photo
from suplid_ros.images.pixels import Pixels, Size, resized_mask, size_of
from suplid_ros.regions.components import Mask
from suplid_ros.regions.labelling import Levels
from suplid_ros.regions.road import fill_polygon, parse_polygon
from suplid_ros.runtime.transfers import upload
from suplid_ros.settings.detector import Settings

ASPECT_TOLERANCE = 0.03


class SceneMasks(NamedTuple):
    """What lies where in a frame, as small maps."""

    free: Mask  # Road with nothing on it.
    movable: Mask  # People and vehicles. Models count the camera's own vehicle among them.
    suspect: Mask  # Scores high enough to join a region, whether or not it is in one.
    ignored: Mask  # The ignore mask and the vehicle's own body.


class Unwatched(NamedTuple):
    """The pixels that are never flagged."""

    body: Mask | None
    mask: Mask
    ceiling: Tensor  # On the device: minus infinity on the mask, and infinity elsewhere.


class Flagging:
    def __init__(self, settings: Settings, class_names: Sequence[str]) -> None:
        edge = min(settings.threshold, settings.grow * settings.threshold)
        self.levels = Levels(settings.threshold, edge, settings.min_area)
        self.class_names = class_names
        self._road_id = road_id(class_names)
        self._is_ground, self._is_movable = (
            np.isin(np.arange(256), class_ids(class_names, names)).view(np.uint8)
            for names in (GROUND_NAMES, MOVABLE)
        )
        self._unwatched: Unwatched | None = None
        self._polygon = self._ignored = None
        if settings.road_polygon:
            self._polygon = lru_cache(2)(
                partial(fill_polygon, parse_polygon(settings.road_polygon))
            )
        if settings.ignore_mask:
            self._ignored = lru_cache(2)(
                partial(_fitted, _read_ignored(Path(settings.ignore_mask).expanduser()))
            )

    def ignored(self, size: tuple[int, int]) -> Mask | None:
        """The pixels that the ignore mask covers, if there is one."""
        return self._ignored(size) if self._ignored else None

    def unwatched(self, size: Size, body: Mask | None, device: torch.device) -> Unwatched | None:
        """The ignore mask and the body together, if there is either. Kept until they change."""
        last = self._unwatched
        if last and last.body is body and last.mask.shape == size:
            return last
        masks = [mask for mask in (self.ignored(size), body) if mask is not None]
        if not masks:
            return None
        mask = reduce(np.logical_or, masks)
        ceiling = torch.where(upload(mask, device), -torch.inf, torch.inf)
        self._unwatched = made = Unwatched(body, mask, ceiling)
        return made

    def road(self, classes: Pixels) -> Mask:
        if self._polygon:
            return self._polygon(size_of(classes))
        # With no way to tell, everything is in the way.
        return np.ones_like(classes, bool) if self._road_id is None else classes == self._road_id

    def movable(self, classes: Pixels) -> Mask:
        return _among(classes, self._is_movable)

    def masks(self, classes: Pixels, suspect: Mask, ignored: Mask) -> SceneMasks:
        free = self.road(classes) & ~suspect
        if self._polygon and self._road_id is not None:  # A car may stand inside the polygon.
            free &= _among(classes, self._is_ground)
        return SceneMasks(free, self.movable(classes), suspect, ignored)


def _among(classes: Pixels, table: Pixels) -> Mask:
    return cv2.LUT(classes, table).view(bool)


def _read_ignored(path: Path) -> Mask:
    try:
        picture = read_photo(path, over_black=True)
    except BadFrame as error:
        raise SuplidError(f"ignore_mask: {error}") from None
    # A mask saved from an array holds 0 and 1.
    ignored: Mask = picture.min(2) >= (1 if picture.max() == 1 else 128)
    if ignored.all() or not ignored.any():
        amount = "only white in it" if ignored.all() else "no white in it"
        raise SuplidError(
            f"ignore_mask {path} has {amount}. Paint what to ignore white, and the rest black."
        )
    return ignored


def _fitted(ignored: Mask, size: tuple[int, int]) -> Mask:
    height, width = ignored.shape
    if abs(width / height * size[0] / size[1] - 1) > ASPECT_TOLERANCE:
        raise BadFrame(
            f"ignore_mask is {width}x{height}, which is not the shape of this "
            f"{size[1]}x{size[0]} frame. Draw it on a frame from this camera."
        )
    return resized_mask(ignored, size)
