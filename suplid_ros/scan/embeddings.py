"""What events look like to the model: to group them by, and to teach from."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from suplid_ros.coreset.spacing import ALIKE, nearest_distances, spread
from suplid_ros.detection.result import Result
from suplid_ros.images.pixels import Pixels
from suplid_ros.regions.components import Region

EMBEDDINGS = "looks.npz"
EXAMPLES = 64  # Kept of one event.
INSIDE = 0.5  # The share of an example that lies in the region, if any has as much.
ANOTHER_THING = (
    2.0  # Beyond this many of the coreset's spacings, two embeddings are different things.
)


@dataclass(frozen=True)
class Embeddings:
    total: Pixels  # The sum of the unit mean embeddings of its sightings.
    examples: Pixels  # Embeddings of its superpixels.

    @staticmethod
    def of(result: Result, region: Region) -> "Embeddings":
        cover = result.patches.under(region.box, region.pixels, result.score)
        embeddings = result.patches.embeddings[cover.ids]
        # A mask is a little fat. Its strangest superpixels are the thing itself.
        weights = cover.pixels * (cover.means - min(cover.means.min(), 0) + 1e-3) ** 2
        order = np.argsort(-weights)
        # One that the region only grazes shows the road, and would calm the rim of anything else.
        least = INSIDE * min(float(cover.shares.max()), 1)
        inner = order[cover.shares[order] >= least]
        return Embeddings(unit(weights @ embeddings), embeddings[inner].astype(np.float16))

    @property
    def kind(self) -> Pixels:
        return unit(self.total)

    def is_unlike(self, other: "Embeddings", spacing: float) -> bool:
        """Never, for per-pixel scores, which have no embeddings to tell by."""
        return bool(self.total.size and 1 - self.kind @ other.kind > ANOTHER_THING * spacing)

    def joined(self, other: "Embeddings") -> "Embeddings":
        return Embeddings(self.total + other.total, np.concatenate([self.examples, other.examples]))

    def thinned(self, spacing: float) -> "Embeddings":
        return Embeddings(
            self.total, self.examples[spread(self.examples, EXAMPLES, ALIKE * spacing)]
        )


def unit(vectors: Pixels) -> Pixels:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def packed(embeddings: dict[int, Embeddings]) -> bytes:
    """The file for a recording's events, which must be in the order of their ids."""
    file = io.BytesIO()
    np.savez(
        file,
        kinds=np.array([seen.kind for seen in embeddings.values()], np.float16),
        examples=np.concatenate([seen.examples for seen in embeddings.values()]),
        owners=np.repeat(list(embeddings), [len(seen.examples) for seen in embeddings.values()]),
    )
    return file.getvalue()


def read_kinds(folder: Path) -> Pixels:
    with np.load(folder / EMBEDDINGS) as file:
        return np.asarray(file["kinds"])


def read_examples(folder: Path, ids: list[int], spacing: float) -> Pixels:
    """Those events' examples, less any that are more like another kind of thing in the recording.

    A cone that stands before a bin shares one region with it.
    """
    with np.load(folder / EMBEDDINGS) as file:
        kinds, owners = file["kinds"], file["owners"]
        examples = file["examples"][np.isin(owners, ids)]
    own = kinds[np.isin(np.unique(owners), ids)]
    others = kinds[nearest_distances(kinds, own) > ANOTHER_THING * spacing]
    is_own = nearest_distances(examples, own) <= nearest_distances(examples, others)
    return np.asarray(examples[is_own])
