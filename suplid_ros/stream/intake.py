"""From a camera's raw frames to pictures that are fit to score."""

import zlib
from collections import deque
from typing import NamedTuple

from suplid_ros.base.errors import BlindFrame
from suplid_ros.base.stamps import SECOND
from suplid_ros.images.depth import BitDepth
from suplid_ros.images.pixels import Pixels, check_frame, sparse
from suplid_ros.images.sight import Sight, without_captions
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.stream.geometry import CameraGeometry, quarter_turns

RECENT = 8  # Frames to compare with. A hung driver may go round its few buffers for ever.


class Times(NamedTuple):
    stamp: int
    received: int


class Clock:
    """A camera's time since its first frame. Unlike a stamp, it never goes back."""

    def __init__(self) -> None:
        self.time = 0
        self._previous: Times | None = None

    def advance(self, now: Times) -> bool:
        """Returns whether the stamp went back, as when a bag loops.

        The time of arrival stands in for a stamp that a driver never advances.
        """
        before, self._previous = self._previous or now, now
        elapsed = now.stamp - before.stamp or now.received - before.received
        self.time += max(elapsed, 0)
        return elapsed < 0


class Picture(NamedTuple):
    rgb: Pixels  # uint8, and still the way up that the camera sent it.
    turns: int  # The anticlockwise quarter turns that set it upright.
    sight: Sight
    is_repeat: bool  # Whether it is a recent frame over again, and so shows nothing new.


class Intake:
    """For one camera."""

    def __init__(self) -> None:
        self._depth = BitDepth()
        self._recent: deque[int] = deque(maxlen=RECENT)
        self._changed_at = 0

    def take(
        self, pixels: Pixels, time: int, geometry: CameraGeometry, settings: StreamSettings
    ) -> Picture:
        """`pixels` is uint8 or uint16 RGB. Raises BadFrame if it must not be scored."""
        rgb = self._depth.to_eight_bits(pixels, settings.bit_depth)
        check_frame(rgb)
        turns = quarter_turns(geometry, settings)
        sight = Sight(rgb, turns)
        if sight.problem:
            raise BlindFrame(sight.problem)
        is_repeat = bool(settings.frozen_after) and self._repeats(pixels)
        if not is_repeat:
            self._changed_at = time
        elif (seconds := (time - self._changed_at) / SECOND) > settings.frozen_after:
            raise BlindFrame(
                f"The camera is frozen: its picture has not changed for {seconds:.0f} s. "
                "Restart its driver. For a simulator with no noise, set frozen_after to 0."
            )
        return Picture(rgb, turns, sight, is_repeat)

    def forget(self) -> None:
        """A bag that loops shows its frames again, which is no fault."""
        self._recent = deque(list(self._recent)[-1:], RECENT)

    def _repeats(self, pixels: Pixels) -> bool:
        """A real sensor's noise changes many pixels, even in compressed video of a standstill."""
        checksum = zlib.crc32(sparse(without_captions(pixels)).tobytes())
        if checksum in self._recent:
            return True
        self._recent.append(checksum)
        return False
