"""Which measurement belongs to which track."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from suplid_ros.world.evidence import FLAGGED
from suplid_ros.world.kalman import Filters, Fixes
from suplid_ros.world.observing import UNKNOWN, Measurement
from suplid_ros.world.track import Track

# These four are in squared standard deviations.
GATE = 16.0
# A mask can lose half of a thing, so size alone parts no two clear sightings in a row.
MOST_FOR_SIZE = 7.0
OTHER_KIND = 6.0  # For an anomaly with a person or a vehicle.
SENIORITY = 6.0  # A reported track keeps its measurement from a new one beside it.

SIZE_SIGMA = 0.5  # Of the logarithm of a size.
FARTHER = 3.0  # No thing is found at more than so many times its expected range.
NEVER = 1e6


class Matches(NamedTuple):
    tracks: list[int]
    measurements: list[int]
    shadowed: list[bool]  # For each track, whether what it follows may have gone to another.


def match(
    tracks: Sequence[Track], filters: Filters, found: Sequence[Measurement], fixes: Fixes
) -> Matches:
    if not (tracks and found):
        return Matches([], [], [False] * len(tracks))
    old: Any = np.array(
        [(t.width * t.height, t.class_name == UNKNOWN, t.is_reported, t.is_faint) for t in tracks]
    ).T[..., None]
    new: Any = np.array(
        [
            (m.width * m.height, m.class_name == UNKNOWN, m.strength < FLAGGED, m.is_cut)
            for m in found
        ]
    ).T
    area, is_unknown, is_reported, is_faint = old
    new_area, is_new_unknown, is_weak, is_cut = new
    distances, vagueness = filters.surprise(fixes)
    sizes = np.square(np.log(new_area / area) / (2 * SIZE_SIGMA))
    sizes = np.where(is_faint + is_weak, sizes, np.minimum(sizes, MOST_FOR_SIZE))
    distances += sizes + OTHER_KIND * (is_unknown != is_new_unknown)
    # A find at the horizon is so vague in range that it would pass for anything on its bearing.
    # One whose foot is out of sight may be nearer than it seems.
    is_beyond: Any = np.abs(fixes.places) > FARTHER * np.abs(filters.positions)[:, None]
    distances[is_beyond & (is_cut == 0)] = GATE
    is_near = distances < GATE
    costs = np.where(is_near, distances + vagueness - SENIORITY * is_reported, NEVER)
    rows, columns = linear_sum_assignment(costs)
    is_pair = is_near[rows, columns]
    # A track that has long been hidden is vague enough to be near anything, so this is stricter.
    shadowed = (sizes + distances < GATE / 2).any(1)
    return Matches(rows[is_pair].tolist(), columns[is_pair].tolist(), shadowed.tolist())
