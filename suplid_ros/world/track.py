"""All that is known of one thing, but for its place, which the Kalman filters hold."""

from dataclasses import dataclass

from suplid_ros.world.evidence import FLAGGED, STRONG, Evidence
from suplid_ros.world.observing import UNKNOWN, Measurement

SMOOTHING = 0.3  # The share of the newest frame in a size.
VOTES = 5  # The most frames for which a class outlasts sightings of another.


@dataclass(slots=True)
class Track:
    last: Measurement
    seen_at: float
    evidence: Evidence
    class_name: str
    width: float
    height: float
    id: int = 0  # Given when it is first shown.
    sightings: int = 0
    flagged: int = 0  # Those of them that were above the threshold.
    misses: int = 0  # Frames since it was last seen.
    votes: int = 0
    range_error: float = 0.0
    has_foot: bool = False  # Whether its foot has ever been seen.
    is_reported: bool = False
    turn: complex = 1  # How far the camera's axes have turned since `last`.

    @staticmethod
    def of(found: Measurement, seconds: float) -> "Track":
        evidence = Evidence(abs(found.position))
        return Track(found, seconds, evidence, found.class_name, found.width, found.height)

    @property
    def is_faint(self) -> bool:
        """Whether it was missed in the frame before this one, or has only ever been weak."""
        return self.misses > 1 or not self.flagged

    def see(self, found: Measurement, seconds: float) -> None:
        self.last, self.seen_at, self.misses, self.turn = found, seconds, 0, 1
        self.sightings += 1
        self.flagged += found.strength >= FLAGGED
        if not found.is_cut:
            self.has_foot = True
            self.width += SMOOTHING * (found.width - self.width)
            self.height += SMOOTHING * (found.height - self.height)
        if found.strength < FLAGGED or found.is_sliver:  # Neither says anything of its class.
            return
        # A model takes a far animal for a person, and only a clear anomaly settles that at once.
        if found.class_name == self.class_name:
            self.votes = min(self.votes + 1, VOTES)
        elif self.votes <= 1 or (found.class_name == UNKNOWN and found.strength >= STRONG):
            self.class_name, self.votes = found.class_name, 1
        else:
            self.votes -= 1
