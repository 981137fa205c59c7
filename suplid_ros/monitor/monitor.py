"""A frame's way from the camera to objects. The node and every command go through it."""

from collections.abc import Callable
from typing import Any

from suplid_ros.camera.ego_mask import EgoMask
from suplid_ros.camera.frame import Frame
from suplid_ros.camera.intake import Intake
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.result import Mounting, Result
from suplid_ros.images.pixels import Pixels
from suplid_ros.monitor.ground import GroundEstimator
from suplid_ros.monitor.measuring import measure, viewpoint
from suplid_ros.monitor.observation import Observation
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.world.world import World

Detect = Callable[[Detector, Pixels, Mounting], Result]


def detect_now(detector: Detector, rgb: Pixels, mounting: Mounting) -> Result:
    return detector.detect(rgb, mounting=mounting)


class Monitor:
    """Owns all that is remembered from one frame of a camera to the next.

    Takes a `StreamSettings`, or any of its settings as keywords, or both. `detector` and `settings`
    may be replaced between frames.
    """

    def __init__(
        self, detector: Detector, settings: StreamSettings | None = None, /, **changes: Any
    ) -> None:
        self.detector, self.settings = detector, (settings or StreamSettings()).changed(**changes)
        self._intake, self._ego_mask = Intake(), EgoMask()
        self._ground, self._world = GroundEstimator(), World()
        # The last frame's body and ignore mask together, once it has a body.
        self.learnt_mask: Pixels | None = None

    def update(self, frame: Frame, detect: Detect = detect_now) -> Observation:
        """Take in the next frame. One that cannot be scored raises BadFrame.

        `detect` lets a caller send the mask before the rest is done, or score frames in batches.
        """
        settings = self.settings
        # 8-bit and with its way up known, or refused with a cause.
        picture = self._intake.accept(frame, settings)
        # What is strange, in pixels. The vehicle's own body never is.
        body = self._ego_mask.for_picture(picture) if settings.learn_body else None
        result = detect(self.detector, picture.rgb, Mounting(picture.turns, body))
        # The road's plane, the camera's pitch over it, and how the camera has moved.
        ground = self._ground.estimate(frame, picture, result.masks, settings)
        # Each find in metres, and then as part of something that lasts.
        finds = measure(result, ground, settings)
        measurements = [find.measurement for find in finds]
        update = self._world.update(measurements, viewpoint(picture, result, ground), settings)
        if settings.learn_body:
            self._ego_mask.learn(picture, result.masks)
        self.learnt_mask = None if body is None else result.ignored
        return Observation.of(frame, picture, result, ground, finds, update)
