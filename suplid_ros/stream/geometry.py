"""What is known of a camera's lens and of its place over the ground, and what follows from it."""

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

    @staticmethod
    def of(geometry: CameraGeometry, size: Size, settings: StreamSettings) -> "GroundView":
        """Raises a SuplidError that says what is missing."""
        if geometry.calibration is None:
            raise SuplidError("No camera_info has arrived.")
        lens = Lens.for_frames(geometry.calibration, size, settings.rectified)
        return GroundView(lens, _ground(geometry, settings), settings.max_range)

    def place(self, region: Region) -> Place | None:
        """None if the region stands above the horizon, or out of range."""
        points = self.ground.hits(self.lens.rays(region.bottom_edge), self.max_range)
        return Place(points, float(self.ground.ranges(points).min())) if len(points) else None

    def rim(self) -> Points:
        """Points on the ground at `max_range`, across the whole view."""
        return self.ground.rim(self.lens.fan(), self.max_range)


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
    return ground
