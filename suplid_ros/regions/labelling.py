"""From a score map on the device to its connected components, touching as few pixels as can be.

Nearly all of a frame scores low. So the highest score of each tile is found on the device, and only
the clusters of tiles that could hold a component are downloaded and labelled.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor

from suplid_ros.images.pixels import Pixels, Size
from suplid_ros.regions.components import Box, Mask
from suplid_ros.runtime.transfers import download
from suplid_ros.scoring.resampling import tile_maxima

TILE = 16
PARENT = 3  # Its place in OpenCV's links between contours.


class Component(NamedTuple):
    box: Box
    pixels: Mask  # Within the box.
    peak: float


class Levels(NamedTuple):
    threshold: float
    edge: float  # At most the threshold.
    min_area: int


class TiledScore:
    def __init__(self, score: Tensor) -> None:
        self.score = score
        self.peaks = download(tile_maxima(score, TILE))

    def components(self, levels: Levels) -> list[Component]:
        """The 8-connected areas above the edge that have `min_area` pixels above the threshold.

        So a faint rim, such as a cone's foot, joins a sure region but never starts one.
        """
        lit = self.peaks > levels.edge
        clusters = list(_parts(self.peaks, lit, levels.threshold, 1))
        if not clusters:
            return []
        # One download for all, as each one waits for the GPU.
        extent = _around([cluster.box for cluster in clusters]).scaled(TILE)
        scores = download(self.score[extent.window])
        found = []
        for cluster in clusters:
            window = cluster.box.scaled(TILE)
            score = scores[window.moved(-extent.x, -extent.y).window]
            reach = score > levels.edge
            if np.count_nonzero(lit[cluster.box.window]) > np.count_nonzero(cluster.pixels):
                # Another cluster reaches into this one's box.
                reach &= cluster.pixels.repeat(TILE, 1).repeat(TILE, 0)[
                    : len(score), : score.shape[1]
                ]
            parts = _parts(score, reach, levels.threshold, levels.min_area)
            found += [part._replace(box=part.box.moved(window.x, window.y)) for part in parts]
        return found


def painted(components: Sequence[Component], size: Size, level: int) -> Pixels:
    """uint8: `level` on the components, and 0 elsewhere."""
    canvas = np.zeros(size, np.uint8)
    for box, pixels, _ in components:
        canvas[box.window] |= pixels.view(np.uint8) * np.uint8(level)
    return canvas


def _parts(score: Pixels, reach: Mask, threshold: float, min_area: int) -> Iterator[Component]:
    for box, pixels in _connected(reach):
        within = score[box.window]
        if np.count_nonzero(pixels & (within > threshold)) >= max(min_area, 1):
            yield Component(box, pixels, cv2.minMaxLoc(within, pixels.view(np.uint8))[1])


def _connected(mask: Mask) -> Iterator[tuple[Box, Mask]]:
    """By their outlines, which takes a third of the time of labelling every pixel."""
    image = mask.view(np.uint8)
    contours, links = cv2.findContours(image, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    # A contour with a parent is a hole's.
    outlines = [contour for n, contour in enumerate(contours) if links[0, n, PARENT] < 0]
    for outline in outlines:
        box = Box(*cv2.boundingRect(outline))
        if len(outlines) == 1:
            yield box, mask[box.window]
        else:
            part = image[box.window].copy()
            cv2.floodFill(part, None, (outline[0, 0] - box[:2]).tolist(), (2,), flags=8)
            yield box, part == 2


def _around(boxes: list[Box]) -> Box:
    left, top = min(box.x for box in boxes), min(box.y for box in boxes)
    right = max(box.x + box.width for box in boxes)
    return Box(left, top, right - left, max(box.y + box.height for box in boxes) - top)
