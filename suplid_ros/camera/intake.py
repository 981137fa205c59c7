"""From a camera's raw frames to pictures that are fit to score."""

from typing import NamedTuple

from suplid_ros.base.errors import BlindFrame
from suplid_ros.camera.frame import Frame
from suplid_ros.camera.freezing import FreezeWatch
from suplid_ros.geometry.view import quarter_turns
from suplid_ros.images.depth import BitDepth
from suplid_ros.images.pixels import Pixels, check_frame
from suplid_ros.images.quality import ImageQuality
from suplid_ros.settings.stream import StreamSettings


class Picture(NamedTuple):
    rgb: Pixels  # uint8, and still the way up that the camera sent it.
    turns: int  # The anticlockwise quarter turns that set it upright.
    quality: ImageQuality
    time: int  # Nanoseconds since the first frame. Unlike a stamp, it never goes back.
    is_repeat: bool  # Whether it is a recent frame over again, and so shows nothing new.
    is_cut: bool  # Whether it does not follow from the last picture, as when a bag loops.
    is_new_camera: bool  # Whether it may even be another camera's.


class Intake:
    """For one camera."""

    def __init__(self) -> None:
        self._depth, self._freezing = BitDepth(), FreezeWatch()
        self._time = 0
        self._last: tuple[int, int] | None = None  # A frame's stamp, and when it was received.
        self._form: object = None
        # These wait for a picture, so that a cut is not lost with a frame that is refused.
        self._has_looped = self._was_cut = False

    def accept(self, frame: Frame, settings: StreamSettings) -> Picture:
        """Raises BadFrame if it must not be scored."""
        self._advance_clock(frame)
        self._was_cut |= frame.is_cut
        rgb = self._depth.to_eight_bits(frame.pixels, settings.bit_depth)
        check_frame(rgb)
        turns = quarter_turns(frame.mount, settings)
        quality = ImageQuality(rgb, turns)
        if quality.problem:
            raise BlindFrame(quality.problem)
        allowed = settings.frozen_after
        is_repeat = bool(allowed) and self._freezing.is_repeat(rgb, self._time, allowed)
        is_new_camera = self._was_cut or self._form != (rgb.shape, turns)
        is_cut = is_new_camera or self._has_looped
        self._form, self._has_looped, self._was_cut = (rgb.shape, turns), False, False
        return Picture(rgb, turns, quality, self._time, is_repeat, is_cut, is_new_camera)

    def _advance_clock(self, frame: Frame) -> None:
        """The time of arrival stands in for a stamp that a driver never advances."""
        now = frame.stamp, frame.received
        (stamp, received), self._last = self._last or now, now
        elapsed = frame.stamp - stamp or frame.received - received
        self._time += max(elapsed, 0)
        if elapsed < 0:
            self._has_looped = True
            self._freezing.forget()
