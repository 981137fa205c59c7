"""From pixels to directions, by a camera's calibration."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.stream.ground import Points

PINHOLE_MODELS = ("", "plumb_bob", "rational_polynomial")
FAN_RAYS = 2048  # Under 5 cm apart at 30 m, for lenses up to 120 degrees.
FISHEYE_MODELS = ("equidistant", "fisheye")


# OpenCV's default of five rounds leaves a wide lens's corners several pixels out.
CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)


@dataclass(frozen=True)
class Lens:
    matrix: Points  # 3 x 3, for the frame as it arrives.
    distortion: Points
    fisheye: bool
    size: tuple[int, int]  # Height, width.

    @staticmethod
    def from_camera_info(info: Any, size: tuple[int, int], rectified: bool) -> "Lens":
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        if not (
            np.isfinite(matrix).all()
            and min(matrix[0, 0], matrix[1, 1], info.width, info.height) > 0
        ):
            raise SuplidError("camera_info holds no calibration. Calibrate the camera.")
        model = "" if rectified else info.distortion_model
        if model not in PINHOLE_MODELS + FISHEYE_MODELS:
            raise SuplidError(
                f"The distortion model {model!r} is unknown. "
                "Use rectified images with rectified:=true."
            )
        # The calibration is for the whole sensor; the frame may be a window of it, or scaled.
        roi = info.roi
        sx, sy = size[1] / (roi.width or info.width), size[0] / (roi.height or info.height)
        to_frame = [
            [sx, 0, (0.5 - roi.x_offset) * sx - 0.5],
            [0, sy, (0.5 - roi.y_offset) * sy - 0.5],
            [0, 0, 1],
        ]
        fisheye = model in FISHEYE_MODELS
        distortion = np.concatenate([[] if rectified else info.d, np.zeros(14)])[
            : 4 if fisheye else 14
        ]
        return Lens(to_frame @ matrix, distortion, fisheye, size)

    def rays(self, pixels: Points) -> Points:
        """The direction of each (x, y) pixel, with z = 1."""
        undistort: Any = cv2.fisheye.undistortPoints if self.fisheye else _undistort
        flat = undistort(
            np.ascontiguousarray(pixels[:, None], float), self.matrix, self.distortion
        )[:, 0]
        return np.column_stack([flat, np.ones(len(flat))])

    def fan(self) -> Points:
        """Rays through the middle and bottom rows, which span the bearings that show ground."""
        height, width = self.size
        across = np.linspace(-0.5, width - 0.5, FAN_RAYS)
        rows = [np.column_stack([across, np.full(FAN_RAYS, y)]) for y in (height / 2, height - 0.5)]
        return self.rays(np.concatenate(rows))


def _undistort(pixels: Points, matrix: Points, distortion: Points) -> Any:
    # OpenCV 5 folded undistortPointsIter into undistortPoints.
    undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
    return undistort(pixels, matrix, distortion, R=None, P=None, criteria=CONVERGED)
