"""From a camera's raw frames to pictures that are fit to score."""

from typing import NamedTuple

from suplid_ros.base.errors import BlindFrame
from suplid_ros.images.depth import BitDepth
from suplid_ros.images.pixels import Pixels, check_frame
from suplid_ros.images.sight import Sight
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.stream.freezing import FreezeWatch
from suplid_ros.stream.geometry import CameraGeometry, quarter_turns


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
        self._depth, self.freezing = BitDepth(), FreezeWatch()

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
        allowed = settings.frozen_after
        is_repeat = bool(allowed) and self.freezing.is_repeat(rgb, time, allowed)
        return Picture(rgb, turns, sight, is_repeat)
