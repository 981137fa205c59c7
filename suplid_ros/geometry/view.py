"""The ground as a camera sees it, from its lens and its place on the vehicle."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.geometry.ground import Ground
from suplid_ros.geometry.lens import Calibration, Lens, Points
from suplid_ros.geometry.planar import PlanarPose
from suplid_ros.geometry.transforms import Pose
from suplid_ros.images.pixels import Pixels, Size
from suplid_ros.images.turning import turned_size
from suplid_ros.settings.stream import StreamSettings

FROM_SETTINGS = "Set camera_height and camera_pitch instead."
STEEP = math.sin(math.radians(70))
OUTSIDE = -1
# A usual dashboard camera: metres above the road, and its focal length in long sides of the frame.
USUAL_HEIGHT, USUAL_FOCAL_LENGTH = 1.4, 0.85


@dataclass(frozen=True)
class GroundView:
    lens: Lens
    ground: Ground
    max_range: float
    clear_from: float

    @staticmethod
    def of(
        size: Size,
        settings: StreamSettings,
        calibration: Calibration | None,
        mount: Pose | None = None,
        frame_id: str = "",
    ) -> "GroundView":
        """Raises a SuplidError that says what is missing."""
        if settings.focal_length:
            calibration = Calibration.pinhole(*size[::-1], settings.focal_length)
        if calibration is None:
            raise SuplidError("No camera_info has arrived. Without one, set focal_length.")
        lens = Lens.for_frames(calibration, size, settings.rectified)
        ground = _ground(mount, frame_id, settings)
        return GroundView(lens, ground, settings.max_range, settings.clear_from)

    @staticmethod
    def guessed(size: Size, turns: int, horizon: float) -> "GroundView":
        """For following things with no geometry. `horizon` is a share of the upright height."""
        focal_length = USUAL_FOCAL_LENGTH * max(size)
        lens = Lens.for_frames(Calibration.pinhole(*size[::-1], focal_length), size, False)
        pitch = math.atan((0.5 - horizon) * turned_size(size, turns)[0] / focal_length)
        ground = Ground.from_angles(USUAL_HEIGHT, math.degrees(pitch), -90 * turns)
        return GroundView(lens, ground, StreamSettings.max_range, math.inf)

    def cells(self, points: Points, size: Size) -> Pixels:
        """Where each point lies in a flattened map of the frame of that size, or OUTSIDE."""
        pixels = self.lens.pixels(points.reshape(-1, 3))
        x, y = np.floor((pixels + 0.5) * size[::-1] / self.lens.size[::-1]).T
        inside = (x >= 0) & (x < size[1]) & (y >= 0) & (y < size[0])
        cells = np.where(inside, y * size[1] + x, OUTSIDE)
        return cells.astype(np.int32).reshape(points.shape[:-1])


def planar_pose(pose: Pose, optical: bool = True) -> PlanarPose:
    """As seen from above. A camera faces along its z axis, and a vehicle along its x."""
    ahead = pose.rotation @ (Ground.from_pose(pose).axes[0] if optical else np.eye(3)[0])
    return PlanarPose(complex(*pose.translation[:2]), cmath.rect(1, math.atan2(ahead[1], ahead[0])))


def quarter_turns(mount: Pose | None, settings: StreamSettings) -> int:
    """How many anticlockwise quarter turns set this camera's frames most nearly upright."""
    if settings.camera_height or settings.camera_roll or mount is None:
        return round(-settings.camera_roll / 90) % 4
    x, y, z = Ground.from_pose(mount).upward
    # A camera that looks straight down has no right way up.
    return 0 if abs(z) > STEEP else round(math.atan2(x, -y) / (math.pi / 2)) % 4


def _ground(mount: Pose | None, frame_id: str, settings: StreamSettings) -> Ground:
    if settings.camera_height:
        return Ground.from_angles(
            settings.camera_height, settings.camera_pitch, settings.camera_roll
        )
    if mount is None:
        raise SuplidError(
            f"tf does not link {frame_id!r} to ground_frame {settings.ground_frame!r}. "
            + FROM_SETTINGS
        )
    ground = Ground.from_pose(mount)
    if ground.height <= 0:
        raise SuplidError(f"The camera is not above {settings.ground_frame!r}. Set ground_frame.")
    if ground.upward[2] > STEEP:
        raise SuplidError(
            f"The z axis of {frame_id!r} points up, so it is not an optical frame. "
            "Give the images the camera's optical frame (z forward, y down), or set camera_height."
        )
    return ground
