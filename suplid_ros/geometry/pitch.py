"""How far the camera looks down beyond its mounting, as the vehicle brakes and bounces.

It is a Kalman filter of one number. Each frame's change of pitch is added, and the sum is let fade,
since a vehicle comes back to level, and since a change of slope turns camera and road alike. While
the vehicle drives, the direction in which it is seen to go lies along the road, and corrects that.
"""

import math

FADE = 4.0  # Seconds.
# Standard deviations: with nothing measured, and at best, since no road is quite flat.
UNMEASURED, LEAST = math.radians(0.5), math.radians(0.15)
DOUBT = 0.4  # The share of the sum that may be slope, or may have faded too soon.
SWING = 0.5  # Seconds in which a pitch that is not measured may become anything.
SLOPE = math.radians(0.4)  # By how much the road's slope changes in a second of driving.
BOUNCE = math.radians(0.2)  # The body's rising and falling turns its way off the road by this.
MOST = math.radians(3)  # More than this is a hill.


class PitchFilter:
    def __init__(self) -> None:
        self.pitch, self._variance = 0.0, UNMEASURED**2

    @property
    def sigma(self) -> float:
        return math.sqrt(LEAST**2 + self._variance)

    def predict(self, change: float | None, seconds: float) -> None:
        """`change` is in radians since the last frame, or None if that could not be measured."""
        kept = math.exp(-seconds / (SWING if change is None else FADE))
        self._set(kept * self.pitch + (change or 0.0))
        settled = UNMEASURED if change is None else DOUBT * self.pitch
        self._variance = settled**2 + kept**2 * (self._variance - settled**2)

    def correct(self, pitch: float, sigma: float, seconds: float) -> None:
        """With the pitch that the direction of travel shows."""
        variance = self._variance + SLOPE**2 * seconds
        gain = variance / (variance + sigma**2 + BOUNCE**2)
        self._set(self.pitch + gain * (pitch - self.pitch))
        self._variance = (1 - gain) * variance

    def _set(self, pitch: float) -> None:
        self.pitch = min(max(pitch, -MOST), MOST)
