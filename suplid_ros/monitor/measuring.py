"""From what the detector found in pixels to what the world takes in metres."""

import cmath
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from suplid_ros.base.stamps import SECOND
from suplid_ros.camera.intake import Picture
from suplid_ros.detection.result import Result
from suplid_ros.geometry.planar import Places
from suplid_ros.geometry.view import GroundView
from suplid_ros.images.pixels import size_of
from suplid_ros.images.turning import turned, turned_points, turned_size
from suplid_ros.monitor.ground import GroundEstimate
from suplid_ros.regions.components import Mask, Region
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.world.evidence import FLAGGED, WEAKEST
from suplid_ros.world.observing import UNKNOWN, Measurement, Viewpoint, Visibility

FOOT_SIGMA = 1.3 / 960  # How well a mask finds a foot, as a share of the frame's long side.
FARTHEST = 2.0  # Times max_range. Anything nearer the horizon is followed as if this far off.
OUTLINE_POINTS = 128
SLIVER = 0.05  # Of the frame's width. Models cannot tell what such a strip of a lane line is.
LEAST_SIZE = 0.02  # Metres.
# A patch of "car" or "person" that is lower than this, in metres or else in camera heights, is a
# bonnet or a mistake.
LEAST_VEHICLE, LEAST_PERSON = (0.8, 0.7), (0.5, 0.4)


class Find(NamedTuple):
    region: Region
    measurement: Measurement


def measure(result: Result, ground: GroundEstimate, settings: StreamSettings) -> list[Find]:
    """The regions come first, in their own order. Then weak peaks, and then road users."""
    things = [(region, UNKNOWN, result.strength_of(region.score)) for region in result.regions]
    # A speck may peak above the threshold, and yet be too small to be flagged.
    things += [
        (region, UNKNOWN, min(result.strength_of(region.score), 0.99 * FLAGGED))
        for region in result.candidates(WEAKEST)
    ]
    if settings.road_users:
        things += [(region, name, FLAGGED) for name, region in result.road_users]
    finds = [Find(thing[0], _measured(*thing, result, ground.view)) for thing in things]
    return [find for find in finds if _is_plausible(find.measurement, ground.view)]


def viewpoint(picture: Picture, result: Result, ground: GroundEstimate) -> Viewpoint:
    view = ground.view
    foot_sigma = FOOT_SIGMA * max(view.lens.size) / view.lens.focal_length
    return Viewpoint(
        seconds=picture.time / SECOND,
        inverse_range_sigma=math.hypot(foot_sigma, ground.pitch_sigma) / view.ground.height,
        visibility=partial(_visibility, view, seen_free(picture, result)),
        motion=ground.motion,
        has_odometry=ground.has_odometry,
        is_driving=ground.is_driving,
        mount=ground.mount,
        is_metric=not ground.problem,
        is_cut=picture.is_cut,
        is_repeat=picture.is_repeat,
    )


def seen_free(picture: Picture, result: Result) -> Mask:
    """A small map of the road on which an obstacle would have shown."""
    masks = result.masks
    return np.asarray(masks.free & ~masks.ignored & ~turned(picture.quality.blind, -picture.turns))


def _measured(
    region: Region, class_name: str, strength: float, result: Result, view: GroundView
) -> Measurement:
    size, turns = result.size, region.turns
    upright, box = turned_size(size, turns), region.box.turned(size, turns)
    top = turned_points(np.array([[box.x + box.width / 2 - 0.5, box.y - 0.5]]), upright, -turns)
    edge = region.bottom_edge
    if len(edge) > OUTLINE_POINTS:
        edge = edge[np.arange(OUTLINE_POINTS) * (len(edge) - 1) // (OUTLINE_POINTS - 1)]
    rays: Any = view.lens.rays(np.concatenate([top, edge])) @ view.ground.axes.T
    rays[np.isnan(rays)] = 0  # Outside a fisheye's circle.
    level: Any = rays[:, 0] + 1j * rays[:, 1] + 1e-9
    slopes, bearings = rays[:, 2] / np.abs(level), level / np.abs(level)
    height, least = view.ground.height, view.ground.height / (FARTHEST * view.max_range)
    # What is off the road may hang above the horizon. Mirrored, it still moves as a point does.
    dips = np.maximum(-slopes[1:] if region.on_road else np.abs(slopes[1:]), least)
    ranges: Any = height / dips
    outline, distance = bearings[1:] * ranges, float(ranges.min())
    angles = np.angle(bearings[1:] / bearings[0])
    position = complex(bearings[0]) * cmath.rect(distance, (angles.min() + angles.max()) / 2)
    width = distance * (float(np.ptp(angles)) + 1 / view.lens.focal_length)
    return Measurement(
        position=position,
        width=max(width, LEAST_SIZE),
        height=max(distance * float(slopes[0] - slopes[1:].min()), LEAST_SIZE),
        strength=strength,
        class_name=class_name,
        on_road=region.on_road,
        is_cut=result.hides_foot_of(region),
        outline=outline[ranges <= max(view.max_range, distance)] - position,
        box=region.box,
        is_sliver=box.width < SLIVER * upright[1] and box.x in (0, upright[1] - box.width),
    )


def _is_plausible(found: Measurement, view: GroundView) -> bool:
    if found.class_name == UNKNOWN:
        return True
    metres, share = LEAST_PERSON if found.class_name == "person" else LEAST_VEHICLE
    is_in_reach = abs(found.position) < 0.99 * FARTHEST * view.max_range
    return is_in_reach and found.height >= min(metres, share * view.ground.height)


def _visibility(
    view: GroundView, free: Mask, places: Places, errors: Sequence[float], heights: Sequence[float]
) -> list[int]:
    """A place is free if road shows where the foot would be, before it, and a little above it."""
    ranges: Any = np.maximum(np.abs(places), 1e-6)
    nearest = places * np.maximum(1 - np.array(errors) / ranges, 0.5)
    # Higher up, a tall thing stands against the scenery, which is not road.
    lift = np.minimum(np.array(heights) / 2, view.ground.height / 4)
    probes = np.stack(
        [view.ground.points(*at) for at in ((places, 0), (nearest, 0), (places, lift))]
    )
    cells = view.cells(probes, size_of(free))
    is_free = np.append(free, False)[cells].all(0)
    return [Visibility.FREE if each else Visibility.HIDDEN for each in is_free.tolist()]
