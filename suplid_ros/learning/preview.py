"""A contact sheet of the strangest things that a coreset is being taught."""

from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor

from suplid_ros.detection.embedder import Segments
from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.pixels import Pixels
from suplid_ros.regions.overlay import AMBER, BLACK, FONT, WHITE

TILE, COLUMNS, ROWS = 280, 4, 3
PER_FRAME = 3
SAME_THING = 0.7  # Findings whose embeddings have a higher cosine are shown once.


@dataclass(frozen=True)
class Finding:
    score: float
    embedding: Tensor
    tile: Pixels


class Preview:
    """The bonnet is in every frame, so like things are shown once to leave room for a stray one."""

    def __init__(self) -> None:
        self._spots: list[Finding] = []

    def offer(self, name: str, rgb: Pixels, segments: Segments, scores: Tensor) -> None:
        scores = scores.masked_fill(segments.sizes == 0, -float("inf"))
        for _ in range(PER_FRAME):
            index = int(scores.argmax())
            if not scores[index].isfinite():
                return
            embedding = segments.embeddings[index].float()
            place = (segments.labels == index).nonzero().float().mean(0).cpu().numpy() + 0.5
            y, x = (place / segments.labels.shape * rgb.shape[:2]).astype(int).tolist()
            caption = f"{scores[index]:.1f} in {name}"
            self._spots.append(
                Finding(float(scores[index]), embedding.cpu(), _tile(rgb, x, y, caption))
            )
            scores = scores.masked_fill(
                segments.embeddings.float() @ embedding > SAME_THING, -float("inf")
            )

    def jpeg(self) -> bytes:
        shown: list[Finding] = []
        for spot in sorted(self._spots, key=lambda spot: -spot.score):
            if all(spot.embedding @ other.embedding <= SAME_THING for other in shown):
                shown.append(spot)
        sheet = np.zeros((ROWS * COLUMNS, TILE, TILE, 3), np.uint8)
        for slot, spot in zip(sheet, shown, strict=False):
            slot[:] = spot.tile
        return encode_jpeg(
            sheet.reshape(ROWS, COLUMNS, TILE, TILE, 3).swapaxes(1, 2).reshape(ROWS * TILE, -1, 3)
        )


def _tile(rgb: Pixels, x: int, y: int, caption: str) -> Pixels:
    side = max(1, min(rgb.shape[:2]) // 2)
    left, top = (
        int(np.clip(at - side // 2, 0, limit - side))
        for at, limit in ((x, rgb.shape[1]), (y, len(rgb)))
    )
    tile = cv2.resize(
        rgb[top : top + side, left : left + side], (TILE, TILE), interpolation=cv2.INTER_AREA
    )
    cv2.circle(
        tile, ((x - left) * TILE // side, (y - top) * TILE // side), 16, AMBER, 2, cv2.LINE_AA
    )
    cv2.rectangle(tile, (0, 0), (TILE, 22), BLACK, -1)
    cv2.putText(tile, caption, (6, 16), FONT, 0.5, WHITE, 1, cv2.LINE_AA)
    return cv2.rectangle(tile, (0, 0), (TILE - 1, TILE - 1), BLACK, 2)
