"""People, riders and vehicles, as a small upright map of classes shows them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from suplid_ros.base.classes import PEOPLE
from suplid_ros.images.pixels import Pixels
from suplid_ros.regions.components import Box, Mask

SMALLEST = 12  # Cells of the map.
MOST = 32
# Vehicles that overlap in the picture are one patch. They are parted where its bottom edge rises
# by this share of its height, which for a car is where the range grows by about half.
STEP = 0.35
NARROWEST = 4  # Columns of a part.
BONNET_WIDTH, BONNET_HEIGHT = 0.7, 0.4  # Shares of the frame: at least, and at most.
BONNET_DOME = 0.08  # What rises further above its usual height is another vehicle.


class RoadUser(NamedTuple):
    box: Box
    pixels: Mask  # Within the box.
    class_name: str


def road_users(classes: Pixels, movable: Mask, class_names: Sequence[str]) -> list[RoadUser]:
    """The lowest in the picture first. People are kept apart from the vehicles behind them."""
    is_person = np.array([name.lower() in PEOPLE for name in class_names] + [False] * 256)
    people = movable & cv2.LUT(classes, is_person[:256].view(np.uint8)).view(bool)
    parts = [
        part for group in (people, _without_bonnet(movable & ~people)) for part in _parts(group)
    ]
    parts.sort(key=lambda part: -part[0].y - part[0].height)
    return [
        RoadUser(box, pixels, class_names[int(np.bincount(classes[box.window][pixels]).argmax())])
        for box, pixels in parts[:MOST]
    ]


def _without_bonnet(vehicles: Mask) -> Mask:
    """Until it has been learnt, our own would join any vehicle that it touches into one."""
    if vehicles[-1].mean() < BONNET_WIDTH:
        return vehicles
    from_bottom: Mask = np.logical_and.accumulate(vehicles[::-1])[::-1]
    heights: Any = from_bottom.mean(0)
    usual = float(np.quantile(heights[vehicles[-1]], 0.25))
    is_low: Mask = heights < min(usual + BONNET_DOME, BONNET_HEIGHT)
    return vehicles & ~(from_bottom & is_low)


def _parts(group: Mask) -> Iterator[tuple[Box, Mask]]:
    if not group.any():
        return
    _, labels, stats, _ = cv2.connectedComponentsWithStats(group.view(np.uint8))
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= SMALLEST) + 1:
        whole = Box(*stats[label, :4].tolist())
        patch = labels[whole.window] == label
        for left, right in _spans(patch, 0, whole.width):
            part = np.ascontiguousarray(patch[:, left:right])
            box = Box(*cv2.boundingRect(part.view(np.uint8)))
            if np.count_nonzero(part) >= SMALLEST:
                yield box.moved(whole.x + left, whole.y), part[box.window]


def _spans(patch: Mask, left: int, right: int) -> Iterator[tuple[int, int]]:
    """The columns of the nearest thing, and then of those to each side of it."""
    rises: Any = patch[::-1, left:right].argmax(0)
    lowest = int(rises.argmin())
    height = len(patch) - rises[lowest] - patch[:, left:right].any(1).argmax()
    steps = np.flatnonzero(rises > rises[lowest] + STEP * height)
    start = left + int(steps[steps < lowest].max(initial=-1)) + 1
    end = left + int(steps[steps > lowest].min(initial=right - left))
    yield start, end
    for side in ((left, start), (end, right)):
        if side[1] - side[0] >= max(NARROWEST, height / 3):
            yield from _spans(patch, *side)
