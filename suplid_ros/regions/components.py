"""The connected regions of a mask."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

# A belly or a head hangs above the ground, and would be placed far behind the feet. The bottom
# edge therefore rises no more than this share of the region's height above its lowest pixel.
EDGE_RISE = 0.1

Mask = NDArray[np.bool_]


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


@dataclass(frozen=True)
class Region:
    """One connected patch of the mask."""

    box: Box
    area: int  # In pixels.
    score: float  # The highest inside it.
    on_road: bool
    pixels: Mask = field(repr=False, compare=False)  # Within the box.

    @property
    def bottom_edge(self) -> NDArray[np.float64]:
        """Where it meets the ground: an (x, y) a column, with pixel centres at whole numbers."""
        x, y, width, height = self.box
        rise = np.minimum(self.pixels[::-1].argmax(0), EDGE_RISE * height)
        return np.stack([x + np.arange(width), y + height - 0.5 - rise], 1)


class Component(NamedTuple):
    box: Box
    pixels: Mask  # Within the box.


class Flagged:
    """A mask and its 8-connected components, which are found once at most.

    A component is a connected part of `reach` that has `min_area` pixels of `core`, and at least
    one. So a faint rim, such as a cone's foot, joins a sure region but never starts one.
    Takes `reach` over, and erases the rest from it.
    """

    def __init__(self, core: Mask, reach: Mask, min_area: int) -> None:
        self.mask, self._core, self._min_area = reach, core, max(min_area, 1)
        self._components = self._label() if min_area > 1 or core is not reach else None

    @property
    def components(self) -> list[Component]:
        if self._components is None:
            self._components = self._label()
        return self._components

    def _label(self) -> list[Component]:
        # Masks are mostly empty, and labelling a whole frame would cost more than the GPU's work.
        extent = Box(*cv2.boundingRect(self.mask.view(np.uint8)))
        if not extent.width:
            return []
        part, core = self.mask[extent.window], self._core[extent.window]
        count, labels, stats, _ = cv2.connectedComponentsWithStats(part.view(np.uint8))
        kept = []
        for label in range(1, count):
            box = Box(*stats[label, :4].tolist())
            pixels = labels[box.window] == label
            if np.count_nonzero(core[box.window] & pixels) < self._min_area:
                part[box.window] &= ~pixels
            else:
                kept.append(Component(box._replace(x=box.x + extent.x, y=box.y + extent.y), pixels))
        return kept
