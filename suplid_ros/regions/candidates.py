"""Peaks on the road that fall short of the threshold. Over several frames they may add up."""

import cv2
import numpy as np
from torch import Tensor

from suplid_ros.images.pixels import Pixels, size_of
from suplid_ros.regions.components import Box, Mask
from suplid_ros.regions.labelling import TILE, Component
from suplid_ros.runtime.transfers import download

MOST = 6
REACH = 3  # Tiles to each side of a peak.
RIM = 0.8  # A candidate spreads to scores of this share of its peak.
SMALLEST = 12  # Pixels.


def weak_peaks(score: Tensor, tile_peaks: Pixels, where: Mask, level: float) -> list[Component]:
    """The highest peaks above `level` in the tiles `where`, each with the area around it."""
    is_peak = tile_peaks == cv2.dilate(tile_peaks, np.ones((3, 3), np.uint8))
    rows, columns = np.nonzero(is_peak & where & (tile_peaks > level))
    found: list[Component] = []
    for index in np.argsort(-tile_peaks[rows, columns], kind="stable")[:MOST]:
        row, column = int(rows[index]), int(columns[index])
        left, top = max(column - REACH, 0), max(row - REACH, 0)
        window = Box(left, top, column + REACH + 1 - left, row + REACH + 1 - top).scaled(TILE)
        tile = Box(column - left, row - top, 1, 1).scaled(TILE)
        area = _around_peak(download(score[window.window]), tile)
        if area is None:
            continue
        area = area._replace(box=area.box.moved(window.x, window.y))
        if not any(area.box.overlap(other.box) for other in found):
            found.append(area)
    return found


def _around_peak(score: Pixels, tile: Box) -> Component | None:
    _, peak, _, (x, y) = cv2.minMaxLoc(score[tile.window])
    reach = (score > RIM * peak).astype(np.uint8)
    count, _, _, corners = cv2.floodFill(reach, None, (tile.x + x, tile.y + y), (2,), flags=8)
    box = Box(*corners)
    pixels = reach[box.window] == 2
    # One that fills its window is a stretch of odd ground, and one with a higher part is a rim.
    is_spread = box.width == size_of(score)[1] or box.height == len(score)
    if count < SMALLEST or is_spread or score[box.window][pixels].max() > peak:
        return None
    return Component(box, pixels, peak)
