"""What teaching takes from each frame, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suplid_ros.coreset.file import Coreset
from suplid_ros.coreset.spacing import nearest_distances
from suplid_ros.images.pixels import Pixels, widened
from suplid_ros.regions.components import Mask

FEWEST_FRAMES = 3  # Whatever is in fewer is rare, however short the recording.
MASK_MARGIN = 0.02  # Of the frame's width. A network's features spill this far past a thing.


@dataclass(frozen=True)
class Spots:
    """Some of one frame's superpixels."""

    name: str
    rgb: Pixels
    embeddings: Pixels
    scores: Pixels
    places: Pixels  # The (x, y) of each.

    def where(self, keep: Pixels) -> "Spots":
        return Spots(
            self.name, self.rgb, self.embeddings[keep], self.scores[keep], self.places[keep]
        )


class Lesson(NamedTuple):
    coreset: Coreset
    learnt: list[Spots]
    left_out: list[Spots]  # What looked like obstacles.


def distances_by_frame(embeddings: Pixels, frames: Sequence[Pixels]) -> Pixels:
    """embeddings x frames: how far each is from the most like of that frame's embeddings."""
    return np.stack([nearest_distances(embeddings, frame) for frame in frames], 1)


def with_margin(ignored: Mask) -> Mask:
    return widened(ignored, round(MASK_MARGIN * max(ignored.shape)))
