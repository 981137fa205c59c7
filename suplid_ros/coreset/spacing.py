"""Distances between unit embeddings. A distance here is 1 - cosine."""

import numpy as np

from suplid_ros.coreset.file import Coreset
from suplid_ros.images.pixels import Pixels

SAMPLED = 1000
AT_ONCE = 2**24  # Cosines, which bounds the memory.
ALIKE = 0.25  # Within this many spacings, one example stands for another.
LEAST_SPACING = 0.005  # Well above float16's rounding.


def spacing_of(coreset: Coreset) -> float:
    """The median distance from a normal superpixel to the coreset's nearest row.

    Every model has a scale of its own, so likeness is measured in this unit. For `streets` it is
    0.16, two views of one cone are 0.2 of it apart, and two kinds of animal 2 or more.
    """
    sample, rows = coreset.sample_embeddings[:SAMPLED], coreset.rows.embeddings
    return max(float(np.median(nearest_distances(sample.numpy(), rows.numpy()))), LEAST_SPACING)


def nearest_distances(queries: Pixels, rows: Pixels) -> Pixels:
    """From each query to its nearest row. Infinite if there are no rows."""
    rows = rows.astype(np.float32, copy=False)
    parts = np.array_split(queries, 1 + len(queries) * len(rows) // AT_ONCE)
    return np.concatenate(
        [1 - (part.astype(np.float32) @ rows.T).max(1, initial=-np.inf) for part in parts]
    )


def spread(embeddings: Pixels, most: int, within: float = 0.0) -> Pixels:
    """The indices of a few that stand for them all: the first, then always the farthest left.

    It stops at `most`, or once every other one lies `within` that distance of a chosen one.
    """
    embeddings, chosen = embeddings.astype(np.float32, copy=False), list[int]()
    distances = np.full(len(embeddings), np.inf, np.float32)
    while len(chosen) < min(most, len(embeddings)) and distances.max() > within:
        chosen.append(int(distances.argmax()))
        np.minimum(distances, 1 - embeddings @ embeddings[chosen[-1]], out=distances)
        distances[chosen[-1]] = -np.inf
    return np.array(chosen, int)
