"""What the Monitor makes of one frame."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from suplid_ros.detection.result import Result
from suplid_ros.regions.components import Region
from suplid_ros.stream.geometry import GroundView, Place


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
