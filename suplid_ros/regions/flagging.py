"""What counts as flagged, and what as road, under one set of settings."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from suplid_ros.base.classes import road_id
from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.images.codecs import read_photo
from suplid_ros.images.pixels import Pixels
from suplid_ros.regions.components import Mask
from suplid_ros.regions.road import fill_polygon, parse_polygon
from suplid_ros.settings.detector import Settings

ASPECT_TOLERANCE = 0.03


class Flagging:
    def __init__(self, settings: Settings, class_names: Sequence[str]) -> None:
        self.threshold, self.min_area = settings.threshold, settings.min_area
        self.edge = min(self.threshold, settings.grow * self.threshold)  # Regions spread to here.
        self._road_id = road_id(class_names)
        self._polygon = self._watched = None
        if settings.road_polygon:
            self._polygon = lru_cache(2)(
                partial(fill_polygon, parse_polygon(settings.road_polygon))
            )
        if settings.ignore_mask:
            self._watched = lru_cache(2)(
                partial(_fitted, _read_watched(Path(settings.ignore_mask).expanduser()))
            )

    def watched(self, size: tuple[int, int]) -> Mask | None:
        """The pixels that may be flagged, if not all."""
        return self._watched(size) if self._watched else None

    def road(self, size: tuple[int, int], classes: Callable[[], Pixels]) -> Mask:
        if self._polygon:
            return self._polygon(size)
        # With no way to tell, everything is in the way.
        return np.ones(size, bool) if self._road_id is None else classes() == self._road_id


def _read_watched(path: Path) -> Mask:
    try:
        picture = read_photo(path, over_black=True)
    except BadFrame as error:
        raise SuplidError(f"ignore_mask: {error}") from None
    # A mask saved from an array holds 0 and 1.
    watched: Mask = picture.min(2) < (1 if picture.max() == 1 else 128)
    if watched.all() or not watched.any():
        amount = "no white in it" if watched.all() else "only white in it"
        raise SuplidError(
            f"ignore_mask {path} has {amount}. Paint what to ignore white, and the rest black."
        )
    return watched


def _fitted(watched: Mask, size: tuple[int, int]) -> Mask:
    height, width = watched.shape
    if abs(width / height * size[0] / size[1] - 1) > ASPECT_TOLERANCE:
        raise BadFrame(
            f"ignore_mask is {width}x{height}, which is not the shape of this "
            f"{size[1]}x{size[0]} frame. Draw it on a frame from this camera."
        )
    return cv2.resize(
        watched.view(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT
    ).view(bool)
