"""One camera over time. The node, `suplid run` and `suplid scan` each see through a Monitor."""

import time
from functools import partial
from typing import NamedTuple

from suplid_ros.base.errors import SuplidError
from suplid_ros.detection.detector import Detector
from suplid_ros.images.pixels import Pixels
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.stream.geometry import CameraGeometry, GroundView
from suplid_ros.stream.observation import Observation
from suplid_ros.stream.tracking import Tracker


class Times(NamedTuple):
    stamp: int
    received: int


class Monitor:
    """Owns all that is remembered from one frame of a camera to the next.

    `detector` and `settings` may be replaced at any time. The next frame then uses the new ones.
    """

    def __init__(self, detector: Detector, settings: StreamSettings) -> None:
        self.detector, self.settings = detector, settings
        self._tracker = Tracker()
        self._previous: Times | None = None
        self._time = 0

    def update(
        self, rgb: Pixels, stamp: int, geometry: CameraGeometry, received: int | None = None
    ) -> Observation:
        """Take in the next frame. One that cannot be scored raises SuplidError.

        `received` is when the frame arrived, if not just now. It measures time for a camera whose
        driver never advances the stamp.
        """
        settings = self.settings
        self._advance(Times(stamp, time.monotonic_ns() if received is None else received))
        result = self.detector.detect(rgb)
        try:
            view, problem = GroundView.of(geometry, result.size, settings), ""
        except SuplidError as error:
            view, problem = None, str(error)
        follow = partial(self._tracker.update, time=self._time, persistence=settings.persistence)
        return Observation(result, self._time, view, problem, follow)

    def _advance(self, now: Times) -> None:
        before, self._previous = self._previous or now, now
        elapsed = now.stamp - before.stamp or now.received - before.received
        if elapsed < 0:  # A bag has looped, or a clock was set back.
            self._tracker.forget()
        self._time += max(elapsed, 0)
