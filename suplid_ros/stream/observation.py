"""What the Monitor makes of one frame."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suplid_ros.detection.result import Result
from suplid_ros.images.pixels import resized_mask, size_of
from suplid_ros.images.turning import turned
from suplid_ros.regions.components import Region
from suplid_ros.regions.flagging import Layout
from suplid_ros.stream.clearing import clear_rays
from suplid_ros.stream.geometry import GroundView, Place
from suplid_ros.stream.intake import Picture
from suplid_ros.stream.lens import Points


@dataclass(frozen=True)
class Sighting:
    """A region, as part of something that is followed over time."""

    id: int  # Lasts from frame to frame, and is never used again.
    region: Region
    place: Place | None  # Only for a region on the road, within range of a camera with geometry.

    @property
    def range(self) -> float | None:
        return self.place.range if self.place else None


@dataclass(frozen=True)
class Observation:
    result: Result
    picture: Picture
    time: int  # Since the Monitor's first frame. Unlike a stamp, it never goes back.
    view: GroundView | None
    ground_problem: str  # Why there is no view, and so no place for any sighting.
    _follow: Callable[[list[Region]], dict[int, Region]]

    @cached_property
    def sightings(self) -> list[Sighting]:
        """The regions that have lasted long enough to report, the most anomalous first.

        They are found when this is first read, since a reader of the mask alone should not wait
        for them. So read it before the next frame's, or not at all.
        """
        return [
            Sighting(id, region, self.view.place(region) if self.view and region.on_road else None)
            for id, region in self._follow(self.result.regions).items()
        ]

    @cached_property
    def layout(self) -> Layout:
        """Upright, and of the size of the picture's sketch."""
        return Layout(*(turned(plane, self.picture.turns) for plane in self.result.layout))

    @cached_property
    def clearing(self) -> Points:
        """The far end of each line along which the ground was seen to be free road."""
        if self.view is None or self.picture.is_repeat:
            return np.empty((0, 3))
        free, _, suspect = self.result.layout
        free = free & ~turned(self.picture.sight.blind, -self.picture.turns)
        if self.result.ignored is not None:
            watched = ~resized_mask(self.result.ignored, size_of(free))
            free, suspect = free & watched, suspect & watched
        # Road shows between a cow's legs, so a ray must stop at its whole box.
        boxes = np.zeros_like(free)
        for region in self.result.regions:
            boxes[region.box.scaled(len(free) / self.result.size[0]).window] = True
        return clear_rays(self.view, free & ~boxes, suspect | boxes)
