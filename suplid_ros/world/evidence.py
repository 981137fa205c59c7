"""How sure we are that a track is a real thing in the way. At ENOUGH, it is reported.

A flagged sighting is evidence by itself. A weak one, below the threshold, counts only by how much
nearer it is than ever before. So a thing on the ground gains as we drive up to it, at any frame
rate, while glare or a smear, which keeps its place in the picture, gains nothing.
"""

import math
from dataclasses import dataclass

from suplid_ros.world.observing import Measurement

ENOUGH, MOST = 1.0, 2.5
# Strengths, which are scores over the threshold.
WEAKEST, FLAGGED, STRONG, STRONG_SLIVER = 0.7, 1.0, 1.2, 1.5
FLAGGED_GAIN = 0.5
# Just under the threshold, halving the range gains this much. One frame gains MOST_WEAK_GAIN.
APPROACH_GAIN, MOST_WEAK_GAIN = 5.0, 0.34
FLAT = 0.1  # Metres. A lower weak peak is a stud or a fleck of paint.
# A find that is only just flagged, and lower than so many metres, may be a spot on the glass.
# It too must come nearer, if frames come within so many seconds.
SPECK, BRIEF = 0.25, 0.25
# A find waits for a second frame only if, at this many m/s, that frame comes before we do.
HASTE = 100.0
FADE, MOST_LOSS = 2.5, 0.9  # Lost while its place is seen to be free: a second, and in one frame.


@dataclass(slots=True)
class Evidence:
    nearest: float  # The least range that it has been measured at.
    total: float = 0.0
    is_confirmed: bool = False  # From reaching ENOUGH until all is lost again.

    def add(self, found: Measurement, period: float, is_driving: bool) -> None:
        """`period` is the seconds since the last frame."""
        distance = abs(found.position)
        nearer = math.log2(self.nearest / distance) if distance < self.nearest else 0.0
        self.nearest = min(self.nearest, distance)
        if not found.on_road:
            self.subtract(period)
            return
        if found.strength >= (STRONG_SLIVER if found.is_sliver else STRONG):
            gain = ENOUGH
        elif found.is_sliver or (found.strength < FLAGGED and found.height < FLAT):
            gain = 0.0
        elif found.strength < FLAGGED:
            share = (found.strength - WEAKEST) / (FLAGGED - WEAKEST)
            gain = is_driving * min(APPROACH_GAIN * share * nearer, MOST_WEAK_GAIN)
        elif is_driving and found.height < SPECK and period < BRIEF:
            gain = min(APPROACH_GAIN * nearer, ENOUGH)
        else:
            gain = ENOUGH if distance < HASTE * period else FLAGGED_GAIN
        self.total = min(self.total + gain, MOST)
        self.is_confirmed |= self.total >= ENOUGH

    def subtract(self, period: float) -> None:
        self.total = max(self.total - min(FADE * period, MOST_LOSS), 0.0)
        self.is_confirmed &= self.total > 0

    @property
    def confidence(self) -> float:
        """A half at ENOUGH."""
        return 1 - 0.5 ** (self.total * self.total)
