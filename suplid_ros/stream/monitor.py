"""One camera over time. The node, `suplid run` and `suplid scan` each see through a Monitor."""

import time
from functools import partial
from typing import NamedTuple

from suplid_ros.base.errors import SuplidError
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.result import Mounting
from suplid_ros.detection.stages import Scored
from suplid_ros.images.pixels import Pixels, size_of
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.stream.body import OwnBody
from suplid_ros.stream.cuts import follows
from suplid_ros.stream.geometry import CameraGeometry, GroundView
from suplid_ros.stream.intake import Clock, Intake, Picture, Times
from suplid_ros.stream.observation import Observation
from suplid_ros.stream.tracking import LONGEST_GAP, Tracker


class Taken(NamedTuple):
    """A frame that is fit to score."""

    picture: Picture
    geometry: CameraGeometry
    time: int
    loops: int  # How often the stamps have gone back.
    is_cut: bool


class Monitor:
    """Owns all that is remembered from one frame of a camera to the next.

    `detector` and `settings` may be replaced at any time. The next frame then uses the new ones.
    """

    def __init__(self, detector: Detector, settings: StreamSettings, stills: bool = False) -> None:
        """`stills` says that the frames are photos, which may have nothing in common."""
        self.detector, self.settings = detector, settings
        self._clock, self._intake = Clock(), Intake()
        self._tracker, self._body = Tracker(), OwnBody()
        self._stills, self._cuts = stills, 0
        self._loops = self._loops_seen = 0
        self._sketch: Pixels | None = None
        self._unlearnt: Observation | None = None
        # The last frame's body and ignore mask together, once it has a body.
        self.learnt_mask: Pixels | None = None

    def update(
        self, pixels: Pixels, stamp: int, geometry: CameraGeometry, received: int | None = None
    ) -> Observation:
        """Take in the next frame, as uint8 or uint16 RGB. One that cannot be scored raises.

        `received` is when the frame arrived, if not just now.
        """
        taken = self.take(pixels, stamp, geometry, received)
        return self.see(taken, self.detector.score_all([taken.picture.rgb], taken.picture.turns)[0])

    def take(
        self, pixels: Pixels, stamp: int, geometry: CameraGeometry, received: int | None = None
    ) -> Taken:
        """The first half of `update`. It may run some frames ahead of `see`, on another thread."""
        if self._clock.advance(Times(stamp, time.monotonic_ns() if received is None else received)):
            self._loops += 1
            self._intake.freezing.forget()
        picture = self._intake.take(pixels, self._clock.time, geometry, self.settings)
        is_cut = self._is_cut(picture.sight.sketch)
        # A photo after a cut is taken to be long after, so no region is followed across one.
        now = self._clock.time + self._cuts * (LONGEST_GAP + 1)
        return Taken(picture, geometry, now, self._loops, is_cut)

    def see(self, taken: Taken, scored: Scored) -> Observation:
        """The second half, once the detector has scored the picture."""
        self.catch_up()
        settings, (picture, geometry, now, loops, is_cut) = self.settings, taken
        if loops != self._loops_seen:
            self._loops_seen = loops
            self._tracker.forget()
        shape = size_of(picture.rgb), picture.turns
        if is_cut or (self._body.size, self._body.turns) != shape:
            self._body = OwnBody(*shape)
        body = self._body.mask if settings.learn_body else None
        result = self.detector.result(picture.rgb, scored, Mounting(picture.turns, body))
        try:
            view, problem = GroundView.of(geometry, result.size, settings), ""
        except SuplidError as error:
            view, problem = None, str(error)
        follow = partial(self._tracker.update, time=now, persistence=settings.persistence)
        observation = Observation(result, picture, now, view, problem, follow)
        self._unlearnt = observation if settings.learn_body else None
        self.learnt_mask = None if body is None else result.ignored
        return observation

    def catch_up(self) -> None:
        """Learn from the last frame. Call this once its outputs are sent, or the next one waits."""
        last, self._unlearnt = self._unlearnt, None
        if last and not last.picture.is_repeat and self._body.is_due(last.time):
            self._body.add(last.picture.sight.sketch, last.layout, last.time)

    def _is_cut(self, sketch: Pixels) -> bool:
        before, self._sketch = self._sketch, sketch
        is_cut = self._stills and before is not None and not follows(before, sketch)
        self._cuts += is_cut
        return is_cut
