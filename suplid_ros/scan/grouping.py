"""Gather events that show the same kind of thing."""

import numpy as np

from suplid_ros.images.pixels import Pixels
from suplid_ros.scan.embeddings import unit

# In the coreset's spacing: an event from its group's first, and one group's mean from another's.
NEAR_LEADER, SAME_KIND = 1.6, 1.25
BLOCK = 512


def group(kinds: Pixels, spacing: float) -> Pixels:
    """A number for each unit vector's group. Give the events that matter most first.

    One event is a noisy sample of its kind, so a kind first falls into several groups. Their means
    are much closer together, and a second round joins them.
    """
    first = _leaders(kinds, NEAR_LEADER * spacing)
    sums = np.zeros((first.max() + 1, kinds.shape[1]), np.float32)
    np.add.at(sums, first, kinds)
    return np.asarray(_leaders(unit(sums), SAME_KIND * spacing)[first])


def _leaders(vectors: Pixels, within: float) -> Pixels:
    """In order, each vector joins the nearest leader `within` that distance, or becomes one."""
    leaders, count = np.empty(vectors.shape, np.float32), 0
    groups = np.empty(len(vectors), int)
    for start in range(0, len(vectors), BLOCK):
        block = vectors[start : start + BLOCK].astype(np.float32)
        chosen, best = groups[start : start + BLOCK], np.full(len(block), -np.inf)
        if count:
            cosines = block @ leaders[:count].T
            chosen[:] = cosines.argmax(1)
            best = cosines[np.arange(len(block)), chosen]
        within_block = block @ block.T
        for row in np.flatnonzero(best < 1 - within):
            if best[row] < 1 - within:  # Unless a leader from this block has since taken it.
                takes = (within_block[row] > best) & (np.arange(len(block)) > row)
                chosen[takes], best[takes] = count, within_block[row, takes]
                chosen[row], leaders[count] = count, block[row]
                count += 1
    return groups
