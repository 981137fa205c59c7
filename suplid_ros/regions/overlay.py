"""Draw what was found over the frame."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from suplid_ros.images.pixels import Pixels
from suplid_ros.regions.components import Box, Mask, Region

RED, AMBER, WHITE, BLACK = (255, 40, 40), (255, 176, 0), (255, 255, 255), (0, 0, 0)
BLUE, GREEN = (40, 130, 255), (90, 220, 130)
TINT = 0.4
FONT = cv2.FONT_HERSHEY_SIMPLEX
MOST_LABELS = 12


class Caption(NamedTuple):
    """Of an object."""

    box: Box
    text: str
    is_anomaly: bool


def draw_overlay(
    rgb: Pixels,
    regions: Sequence[Region],
    body: Mask | None = None,
    captions: Sequence[Caption] = (),
) -> Pixels:
    """Tint and outline each region, red on the road and amber off it.

    An object gets its caption, and any other region its score. The vehicle's own body is blue.
    """
    canvas = rgb.copy()
    line = max(1, round(max(rgb.shape) / 600))
    if body is not None:
        box = Box(*cv2.boundingRect(body.view(np.uint8)))
        _paint(canvas, box, body[box.window], BLUE, line)
    for region in regions:
        _paint(canvas, region.box, region.pixels, _colour(region), line)
    painted, captioned = {region.box for region in regions}, {each.box for each in captions}
    others = [region for region in regions if region.box not in captioned]
    for region in sorted(others, key=lambda region: region.score)[-MOST_LABELS:]:
        _write(canvas, region.box, f"{region.score:.1f}", _colour(region), line)
    for box, text, is_anomaly in reversed(captions[:MOST_LABELS]):  # The nearest is on top.
        colour = RED if is_anomaly else GREEN
        if box not in painted:
            cv2.rectangle(canvas, box, colour, max(1, line // 2))
        _write(canvas, box, text, colour, line)
    return canvas


def _paint(canvas: Pixels, box: Box, area: Mask, colour: tuple[int, int, int], line: int) -> None:
    patch, pixels = canvas[box.window], area.view(np.uint8)
    # OpenCV mixes two pictures several times sooner than a picture and a colour.
    tint = cv2.rectangle(np.empty(patch.shape, np.uint8), (0, 0), box[2:], colour, -1)
    cv2.copyTo(cv2.addWeighted(patch, 1 - TINT, tint, TINT, 0, tint), pixels, patch)
    outlines, _ = cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=box[:2])
    # A thick line costs by its corners, and a mask's edge has one at every step.
    cv2.polylines(
        canvas, [cv2.approxPolyDP(each, 1, True) for each in outlines], True, colour, line
    )


def _colour(region: Region) -> tuple[int, int, int]:
    return RED if region.on_road else AMBER


def _write(canvas: Pixels, box: Box, text: str, colour: tuple[int, int, int], line: int) -> None:
    label = _label(text, colour, line)
    height, width = label.shape[:2]
    left = max(0, min(box.x, canvas.shape[1] - width))
    place = canvas[Box(left, max(0, box.y - line - height), width, height).window]
    place[:] = label[: len(place), : place.shape[1]]


@lru_cache(256)
def _label(text: str, colour: tuple[int, int, int], line: int) -> Pixels:
    scale, margin, ink = 0.25 + 0.2 * line, 2 + line, WHITE if colour == RED else BLACK
    (width, height), _ = cv2.getTextSize(text, FONT, scale, line)
    label = np.full((height + 2 * margin, width + 2 * margin, 3), colour, np.uint8)
    return cv2.putText(label, text, (margin, height + margin), FONT, scale, ink, line, cv2.LINE_AA)
