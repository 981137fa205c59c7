"""The connected regions of a mask."""

import math
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suplid_ros.images.pixels import Size
from suplid_ros.images.turning import turned_points

# A belly or a head hangs above the ground, and would be placed far behind the feet. The bottom
# edge therefore rises no more than this share of the region's height above its lowest pixel.
EDGE_RISE = 0.1
# The exception is a long, straight foot, which is a barrier that runs away into the distance.
# The first two are shares of the region's height, and the last of that foot's columns.
LONG_SIDE, STRAIGHT, STRAIGHT_SHARE = 0.6, 0.08, 0.85

Mask = NDArray[np.bool_]


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.x + x, self.y + y, self.width, self.height)

    def square_around(self, side: int, size: Size) -> "Box":
        """About its middle, and moved or cut as needed to lie in a frame of that size."""
        x = max(0, min(self.x + self.width // 2 - side // 2, size[1] - side))
        y = max(0, min(self.y + self.height // 2 - side // 2, size[0] - side))
        return Box(x, y, side, side).within(size)

    def within(self, size: Size) -> "Box":
        """Less what reaches past the right or the bottom of a frame of that size."""
        width, height = min(self.width, size[1] - self.x), min(self.height, size[0] - self.y)
        return Box(self.x, self.y, width, height)

    def overlap(self, other: "Box") -> int:
        """The pixels that the two share."""
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(across, 0) * max(down, 0)

    def scaled(self, factor: float) -> "Box":
        """The smallest box of whole pixels that covers it at that scale."""
        x, y = int(self.x * factor), int(self.y * factor)
        right = math.ceil(factor * (self.x + self.width))
        bottom = math.ceil(factor * (self.y + self.height))
        return Box(x, y, right - x, bottom - y)

    def turned(self, size: Size, turns: int) -> "Box":
        """Where it lands when its frame, of that size, is turned."""
        if not turns % 4:
            return self
        corners = np.array([self[:2], (self.x + self.width - 1, self.y + self.height - 1)])
        corners = turned_points(corners, size, turns)
        return Box(*corners.min(0).tolist(), *(np.ptp(corners, axis=0) + 1).tolist())


@dataclass(frozen=True)
class Region:
    """One connected patch of the mask."""

    box: Box
    area: int  # In pixels.
    score: float  # The highest inside it.
    on_road: bool
    pixels: Mask = field(repr=False, compare=False)  # Within the box.
    turns: int = field(default=0, repr=False)  # The quarter turns that set its frame upright.

    @property
    def bottom_edge(self) -> NDArray[np.float64]:
        """Where it meets the ground: an (x, y) a column, with pixel centres at whole numbers."""
        upright = np.rot90(self.pixels, self.turns)
        height, width = upright.shape
        rise = _on_the_ground(upright[::-1].argmax(0), height)
        edge = np.stack([np.arange(width), height - 0.5 - rise], 1)
        return turned_points(edge, (height, width), -self.turns) + self.box[:2]


def _on_the_ground(rises: NDArray[np.intp], height: int) -> NDArray[np.float64]:
    """From how far each column's lowest pixel is above the region's, to where it stands."""
    standing = np.minimum(rises, EDGE_RISE * height)
    lowest = int(rises.argmin())
    for side in (np.arange(lowest, -1, -1), np.arange(lowest, len(rises))):
        along = np.arange(len(side))
        if len(side) > max(LONG_SIDE * height, 1):
            # Through medians, so that a rounded end does not tilt the line.
            heights, half = rises[side].tolist(), (len(side) + 1) // 2
            near, far = median(heights[:half]), median(heights[half:])
            line = (near + far) / 2 + (far - near) * (2 * along / len(side) - 1)
            is_straight = np.abs(rises[side] - line) < STRAIGHT * height
            if is_straight.mean() > STRAIGHT_SHARE and is_straight[0]:
                standing[side] = standing[side].clip(min=rises[side].clip(max=line))
    return standing
