"""What the Monitor makes of one frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from suplid_ros.camera.frame import Frame
from suplid_ros.camera.intake import Picture
from suplid_ros.detection.result import Result
from suplid_ros.geometry.clearing import clear_rays, short_of
from suplid_ros.geometry.planar import Places
from suplid_ros.images.pixels import Pixels
from suplid_ros.monitor.ground import GroundEstimate
from suplid_ros.monitor.measuring import Find, seen_free
from suplid_ros.regions.components import Box, Region
from suplid_ros.regions.overlay import Caption, draw_overlay
from suplid_ros.world.observing import UNKNOWN, TrackedObject
from suplid_ros.world.world import Update


@dataclass(frozen=True)
class Sighting:
    """An anomaly in this frame, as part of something that is followed over time."""

    id: int  # The same as its object's, if it is one.
    region: Region
    range: float | None  # By this frame alone. Only on the road, within max_range, with geometry.
    is_flagged: bool  # False for one below the threshold, which earlier frames have confirmed.


@dataclass(frozen=True)
class Observation:
    """Reading it changes nothing, so it may be kept, and read on any thread."""

    stamp: int
    frame_id: str
    result: Result
    objects: tuple[TrackedObject, ...]  # The nearest first.
    sightings: tuple[Sighting, ...]  # The most anomalous first.
    ground: GroundEstimate = field(repr=False)
    picture: Picture = field(repr=False)

    @staticmethod
    def of(
        frame: Frame,
        picture: Picture,
        result: Result,
        ground: GroundEstimate,
        finds: Sequence[Find],
        update: Update,
    ) -> "Observation":
        confirmed = {each.box: each.id for each in update.objects if each.class_name == UNKNOWN}
        sightings = []
        for number, ((region, found), id) in enumerate(zip(finds, update.ids, strict=True)):
            is_flagged, distance = number < len(result.regions), abs(found.position)
            id = id if is_flagged else confirmed.get(found.box)
            is_placed = region.on_road and not ground.problem and distance <= ground.view.max_range
            if id is not None and found.class_name == UNKNOWN:
                sightings.append(Sighting(id, region, distance if is_placed else None, is_flagged))
        objects = tuple(update.objects)
        return Observation(
            frame.stamp, frame.frame_id, result, objects, tuple(sightings), ground, picture
        )

    @property
    def regions(self) -> list[Sighting]:
        """The sightings that are in the mask."""
        return [sighting for sighting in self.sightings if sighting.is_flagged]

    @cached_property
    def overlay(self) -> Pixels:
        """uint8, H x W x 3: the frame with its regions, and each object's id and range."""
        captions = [
            Caption(Box(*each.box), _caption(each), each.class_name == UNKNOWN)
            for each in self.objects
            if each.box
        ]
        return draw_overlay(self.result.rgb, self.result.regions, self.result.body, captions)

    @cached_property
    def clearing(self) -> Places:
        """In ground_frame, the far end of each line along which free road was seen."""
        ground, masks = self.ground, self.result.masks
        if ground.problem or self.picture.is_repeat:
            return np.empty(0, complex)
        # Road shows between a cow's legs, so a ray must stop at its whole box.
        boxes = np.zeros_like(masks.free)
        for region in self.result.regions:
            boxes[region.box.scaled(len(boxes) / self.result.size[0]).window] = True
        free = seen_free(self.picture, self.result) & ~boxes
        rays = clear_rays(ground.view, free, masks.suspect & ~masks.ignored | boxes)
        ends: Any = ground.view.ground.places(rays)
        for each in self.objects:
            assert each.outline is not None
            outline = ground.mount.inverse().of(each.outline)
            ends = short_of(ends, outline, each.range_error or 0, ground.view.clear_from)
        return np.asarray(ground.mount.of(ends))


def _caption(each: TrackedObject) -> str:
    name = "" if each.class_name == UNKNOWN else f" {each.class_name}"
    return f"#{each.id}{name}" + ("" if each.range is None else f": {each.range:.0f} m")
