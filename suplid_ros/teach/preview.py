"""A contact sheet of the strangest things that teaching has learnt, or has left out."""

from collections.abc import Sequence

import cv2
import numpy as np

from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.pixels import Pixels, size_of
from suplid_ros.regions.components import Box
from suplid_ros.regions.overlay import AMBER, BLACK, FONT, WHITE
from suplid_ros.teach.lesson import Spots

TILE, COLUMNS, ROWS = 280, 4, 3
SAME_THING = 0.7  # Spots whose embeddings have a higher cosine are shown once.


def contact_sheet(frames: Sequence[Spots]) -> bytes | None:
    """A JPEG, if there is anything to show.

    The bonnet is in every frame, so like things are shown once to leave room for a stray one.
    """
    tiles: list[Pixels] = []
    while len(tiles) < ROWS * COLUMNS and (frames := [s for s in frames if len(s.scores)]):
        spots = max(frames, key=lambda spots: spots.scores.max())
        best = spots.scores.argmax()
        x, y = spots.places[best].astype(int).tolist()
        tiles.append(_tile(spots.rgb, x, y, f"{spots.scores[best]:.1f} in {spots.name}"))
        shown = spots.embeddings[best].astype(np.float32)
        in_view = np.abs(spots.places - (x, y)).max(1) < min(spots.rgb.shape[:2]) / 2
        frames = [
            other.where((other.embeddings @ shown <= SAME_THING) & (other is not spots or ~in_view))
            for other in frames
        ]
    if not tiles:
        return None
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
    rows = [np.hstack(tiles[start : start + COLUMNS]) for start in range(0, len(tiles), COLUMNS)]
    return encode_jpeg(np.vstack(rows))


def _tile(rgb: Pixels, x: int, y: int, caption: str) -> Pixels:
    side = max(1, min(rgb.shape[:2]) // 2)
    left, top, *_ = Box(x, y, 0, 0).square_around(side, size_of(rgb))
    tile = cv2.resize(
        rgb[top : top + side, left : left + side], (TILE, TILE), interpolation=cv2.INTER_AREA
    )
    cv2.circle(
        tile, ((x - left) * TILE // side, (y - top) * TILE // side), 16, AMBER, 2, cv2.LINE_AA
    )
    cv2.rectangle(tile, (0, 0), (TILE, 22), BLACK, -1)
    cv2.putText(tile, caption, (6, 16), FONT, 0.5, WHITE, 1, cv2.LINE_AA)
    return cv2.rectangle(tile, (0, 0), (TILE - 1, TILE - 1), BLACK, 2)
