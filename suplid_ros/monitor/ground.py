"""The ground in each frame: its plane, the camera's pitch over it, and how the camera has moved."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.stamps import SECOND
from suplid_ros.camera.frame import Frame
from suplid_ros.camera.intake import Picture
from suplid_ros.geometry.flow import Turn, camera_turn, follow_corners
from suplid_ros.geometry.ground import Ground
from suplid_ros.geometry.lens import Points
from suplid_ros.geometry.pitch import PitchFilter
from suplid_ros.geometry.planar import Places, PlanarPose
from suplid_ros.geometry.transforms import Pose
from suplid_ros.geometry.view import GroundView, planar_pose
from suplid_ros.images.pixels import Pixels, size_of
from suplid_ros.images.turning import turned, turned_points
from suplid_ros.regions.flagging import SceneMasks
from suplid_ros.settings.stream import StreamSettings

CORNERS = 80
PITCH_STEP = math.radians(0.05)  # Pitches are rounded to this, so that views recur in caches.
LEAST_TILT = 1e-6  # Radians between frames. With less, tf does not carry the pitch.
FASTEST = 120.0  # m/s. Odometry that leaps further has been reset.
CRAWL = 0.1  # m/s. By odometry, a slower vehicle stands.
LEAST_ADVANCE = 0.002  # And by the picture, one whose Turn.advance is less.
ALONG = 0.7  # The least cosine between the view and the travel for that to show the pitch.
HORIZON_SECONDS = 2.0  # A guessed horizon follows the road's far end this slowly.


@dataclass(frozen=True)
class GroundEstimate:
    view: GroundView  # At this frame's pitch.
    mounted: Ground  # At the pitch that tf or the settings give.
    pitch: float  # Radians by which the camera looks down beyond that.
    pitch_sigma: float
    mount: PlanarPose  # The spot under the camera, in ground_frame.
    motion: PlanarPose  # That spot, as seen from where it was at the last frame.
    has_odometry: bool
    is_driving: bool  # By odometry, or else by the picture.
    problem: str  # Why there are no metres. `view` is then a guess, good only for following.

    def to_optical(self, places: Places, height: float = 0.0) -> Points:
        """From ground_frame to the camera's frame, such that tf takes them back again."""
        return self.mounted.points(self.mount.inverse().of(places), height)


class Past(NamedTuple):
    """What is kept of the last frame."""

    time: int
    thumbnail: Pixels
    camera: PlanarPose | None  # By odometry.
    mounted_pitch: float
    tf_pitch: float  # With the vehicle's own, if odometry carries that.


class GroundEstimator:
    def __init__(self) -> None:
        self._pitch = PitchFilter()
        self._past: Past | None = None
        self._is_driving = False
        self._horizon: float | None = None  # As a share of the upright frame's height.

    def estimate(
        self, frame: Frame, picture: Picture, masks: SceneMasks, settings: StreamSettings
    ) -> GroundEstimate:
        past = None if picture.is_cut else self._past
        seconds = (picture.time - past.time) / SECOND if past else math.inf
        size, problem = size_of(picture.rgb), ""
        try:
            view = GroundView.of(size, settings, frame.calibration, frame.mount, frame.frame_id)
        except SuplidError as error:
            horizon = self._follow_horizon(turned(masks.free, picture.turns), seconds)
            view, problem = GroundView.guessed(size, picture.turns, horizon), str(error)
        mount = planar_pose(frame.mount) if frame.mount and not problem else PlanarPose()
        odometry = None if problem else frame.odometry
        tilt = 0.0 if odometry is None else _tilt(odometry, mount.heading)
        pitch = 0.0 if problem else view.ground.pitch
        camera = None if odometry is None else mount.then(planar_pose(odometry, optical=False))
        self._past = now = Past(
            picture.time, picture.quality.thumbnail, camera, pitch, pitch + tilt
        )
        if past is None:
            self._pitch, motion = PitchFilter(), None if camera is None else PlanarPose()
            turn, self._is_driving = None, False
        else:
            motion, turn = self._follow(past, now, view, picture, masks, mount)
        offset = PITCH_STEP * round(self._pitch.pitch / PITCH_STEP)
        return GroundEstimate(
            view=replace(view, ground=view.ground.pitched(offset)),
            mounted=view.ground,
            pitch=offset,
            pitch_sigma=self._pitch.sigma,
            mount=mount,
            motion=motion or PlanarPose(0j, cmath.rect(1, turn.left if turn else 0)),
            has_odometry=motion is not None,
            is_driving=self._is_driving,
            problem=problem,
        )

    def _follow(
        self,
        past: Past,
        now: Past,
        view: GroundView,
        picture: Picture,
        masks: SceneMasks,
        mount: PlanarPose,
    ) -> tuple[PlanarPose | None, Turn | None]:
        """Updates the pitch. Gives the motion by odometry, and the turn by the picture."""
        seconds, motion, turn = (now.time - past.time) / SECOND, None, None
        if past.camera and now.camera:
            motion = now.camera.then(past.camera.inverse())
            motion = motion if abs(motion.position) < 1 + FASTEST * seconds else None
        change: float | None = now.tf_pitch - past.tf_pitch
        tf_has_pitch = abs(change or 0) > LEAST_TILT and (past.camera is None) == (motion is None)
        if not (tf_has_pitch and motion):
            turn = _turn_in_picture(past.thumbnail, picture, masks, view, 1 / mount.heading)
        if not tf_has_pitch:
            change = turn.down if turn else None
        if change is not None:
            change -= now.mounted_pitch - past.mounted_pitch
        self._pitch.predict(change, seconds)
        if motion:
            self._is_driving = abs(motion.position) > CRAWL * seconds
        elif turn:
            self._is_driving = abs(turn.advance) > LEAST_ADVANCE
        along = (1 / mount.heading).real
        if turn and self._is_driving and abs(along) > ALONG and not tf_has_pitch:
            # The travel was measured half way between the two frames.
            self._pitch.correct(turn.climb / along + turn.down / 2, turn.climb_sigma, seconds)
        return motion, turn

    def _follow_horizon(self, road: Pixels, seconds: float) -> float:
        rows = np.flatnonzero(np.count_nonzero(road, axis=1) > 2)
        seen = rows[0] / len(road) - 0.02 if len(rows) else self._horizon or 0.5
        kept = math.exp(-seconds / HORIZON_SECONDS)
        self._horizon = float(seen + kept * ((self._horizon or seen) - seen))
        return self._horizon


def _turn_in_picture(
    before: Pixels, picture: Picture, masks: SceneMasks, view: GroundView, travel: complex
) -> Turn | None:
    after = picture.quality.thumbnail
    scenery = turned(~(masks.movable | masks.suspect | masks.ignored), picture.turns)
    flow = follow_corners(before, after, scenery, CORNERS)
    corners = np.concatenate([flow.before[flow.is_sure], flow.after[flow.is_sure]])
    if not len(corners):
        return None
    sent = turned_points(corners, size_of(after), -picture.turns)
    rays = view.lens.rays((sent + 0.5) * max(view.lens.size) / max(after.shape) - 0.5)
    pairs: Any = (rays @ view.ground.axes.T).reshape(2, -1, 3)
    earlier, later = pairs[:, np.isfinite(pairs).all((0, 2))]
    return camera_turn(earlier, later, travel)


def _tilt(odometry: Pose, heading: complex) -> float:
    """How far the vehicle's own plane dips, in the direction that the camera faces."""
    rise = float(odometry.rotation[2] @ (heading.real, heading.imag, 0))
    return -math.asin(min(max(rise, -1), 1))
