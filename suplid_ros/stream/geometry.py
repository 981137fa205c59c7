"""What is known of a camera's lens and of its place over the ground, and what follows from it."""

import math
from dataclasses import dataclass
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.images.pixels import Size
from suplid_ros.regions.components import Region
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.stream.ground import Ground
from suplid_ros.stream.lens import Calibration, Lens, Points
from suplid_ros.stream.transforms import Pose, TransformTree

FROM_SETTINGS = "Set camera_height and camera_pitch instead."
STEEP = math.sin(math.radians(70))


@dataclass(frozen=True)
class CameraGeometry:
    """For one frame. Whatever is not known is None."""

    calibration: Calibration | None = None
    pose: Pose | None = None  # Of the optical frame, in ground_frame.
    frame_id: str = ""  # That optical frame's name.


class Rig:
    """Takes in camera_info and tf messages, live or from a bag, and gives each frame's geometry."""

    def __init__(self) -> None:
        self._calibration: Calibration | None = None
        self._transforms = TransformTree()

    def add_camera_info(self, info: Any) -> None:
        self._calibration = Calibration.from_message(info)

    def add_transforms(self, message: Any, static: bool) -> None:
        for stamped in message.transforms:
            self._transforms.add(stamped, static)

    def geometry(self, frame_id: str, stamp: int, ground_frame: str) -> CameraGeometry:
        pose = self._transforms.pose(frame_id, ground_frame, stamp)
        return CameraGeometry(self._calibration, pose, frame_id)


@dataclass(frozen=True)
class Place:
    """Where a region stands."""

    points: Points  # n x 3: its bottom edge on the ground, in the camera's optical frame.
    range: float  # Metres along the ground from under the camera to the nearest of them.


@dataclass(frozen=True)
class GroundView:
    """The ground as one frame shows it."""

    lens: Lens
    ground: Ground
    max_range: float
    clear_from: float

    @staticmethod
    def of(geometry: CameraGeometry, size: Size, settings: StreamSettings) -> "GroundView":
        """Raises a SuplidError that says what is missing."""
        if geometry.calibration is None:
            raise SuplidError("No camera_info has arrived.")
        lens = Lens.for_frames(geometry.calibration, size, settings.rectified)
        return GroundView(
            lens, _ground(geometry, settings), settings.max_range, settings.clear_from
        )

    def place(self, region: Region) -> Place | None:
        """None if the region stands above the horizon, or out of range."""
        points = self.ground.hits(self.lens.rays(region.bottom_edge), self.max_range)
        return Place(points, float(self.ground.ranges(points).min())) if len(points) else None


def quarter_turns(geometry: CameraGeometry, settings: StreamSettings) -> int:
    """How many anticlockwise quarter turns set this camera's frames most nearly upright."""
    if settings.camera_height or settings.camera_roll or geometry.pose is None:
        return round(-settings.camera_roll / 90) % 4
    x, y, z = Ground.from_pose(geometry.pose).upward
    # A camera that looks straight down has no right way up.
    return 0 if abs(z) > STEEP else round(math.atan2(x, -y) / (math.pi / 2)) % 4


def _ground(geometry: CameraGeometry, settings: StreamSettings) -> Ground:
    if settings.camera_height:
        return Ground.from_angles(
            settings.camera_height, settings.camera_pitch, settings.camera_roll
        )
    if geometry.pose is None:
        raise SuplidError(
            f"tf does not link {geometry.frame_id!r} to ground_frame {settings.ground_frame!r}. "
            + FROM_SETTINGS
        )
    ground = Ground.from_pose(geometry.pose)
    if ground.height <= 0:
        raise SuplidError(f"The camera is not above {settings.ground_frame!r}. Set ground_frame.")
    if ground.upward[2] > STEEP:
        raise SuplidError(
            f"The z axis of {geometry.frame_id!r} points up, so it is not an optical frame. "
            "Give the images the camera's optical frame (z forward, y down), or set camera_height."
        )
    return ground
