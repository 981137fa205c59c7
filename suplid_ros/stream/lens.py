"""From pixels to directions, by a camera's calibration.

Directions are in the camera's optical frame (REP 103): x right, y down, z forward.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from suplid_ros.base.errors import SuplidError
from suplid_ros.images.pixels import Size
from suplid_ros.regions.components import Box

Points = NDArray[np.float64]

PINHOLE_MODELS = ("", "plumb_bob", "rational_polynomial")
FISHEYE_MODELS = ("equidistant", "fisheye")
FAN_RAYS = 2048  # Under 5 cm apart at 30 m, for lenses up to 120 degrees.
# OpenCV's default of five rounds leaves a wide lens's corners several pixels out.
CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)


@dataclass(frozen=True)
class Calibration:
    """What we use of a camera_info message."""

    matrix: Points  # K
    rectified_matrix: Points  # The first three columns of P.
    distortion_model: str
    distortion: Points
    window: Box  # The part of the calibrated sensor that the frames show.

    @staticmethod
    def from_message(info: Any) -> "Calibration":
        roi = info.roi
        return Calibration(
            matrix=np.reshape(info.k, (3, 3)),
            rectified_matrix=np.reshape(info.p, (3, 4))[:, :3],
            distortion_model=info.distortion_model,
            distortion=np.array(info.d, float),
            window=Box(
                roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height
            ),
        )


@dataclass(frozen=True)
class Lens:
    matrix: Points  # 3 x 3, for the frame as it arrives.
    distortion: Points
    fisheye: bool
    size: Size

    @staticmethod
    def for_frames(calibration: Calibration, size: Size, rectified: bool) -> "Lens":
        matrix = calibration.rectified_matrix if rectified else calibration.matrix
        window = calibration.window
        smallest = min(matrix[0, 0], matrix[1, 1], window.width, window.height)
        if not (np.isfinite([*matrix.flat, *calibration.distortion]).all() and smallest > 0):
            raise SuplidError("camera_info holds no calibration. Calibrate the camera.")
        model = "" if rectified else calibration.distortion_model
        if model not in PINHOLE_MODELS + FISHEYE_MODELS:
            raise SuplidError(
                f"The distortion model {model!r} is unknown. "
                "Use rectified images, and set `rectified`."
            )
        # The calibration is for the whole sensor; the frame may be a window of it, or scaled.
        sx, sy = size[1] / window.width, size[0] / window.height
        to_frame = [
            [sx, 0, (0.5 - window.x) * sx - 0.5],
            [0, sy, (0.5 - window.y) * sy - 0.5],
            [0, 0, 1],
        ]
        fisheye = model in FISHEYE_MODELS
        padded = np.concatenate([[] if rectified else calibration.distortion, np.zeros(14)])
        return Lens(np.array(to_frame) @ matrix, padded[: 4 if fisheye else 14], fisheye, size)

    def rays(self, pixels: Points) -> Points:
        """The direction of each (x, y) pixel, with z = 1."""
        points = np.ascontiguousarray(pixels[:, None], float)
        if self.fisheye:
            flat = cv2.fisheye.undistortPoints(points, self.matrix, self.distortion)
        else:
            same = np.eye(3)
            flat = cv2.undistortPointsIter(
                points, self.matrix, self.distortion, same, same, CONVERGED
            )
        return np.column_stack([flat[:, 0], np.ones(len(flat))])

    def fan(self) -> Points:
        """Rays through the middle and bottom rows, which span the bearings that show ground."""
        height, width = self.size
        across = np.linspace(-0.5, width - 0.5, FAN_RAYS)
        rows = [np.column_stack([across, np.full(FAN_RAYS, y)]) for y in (height / 2, height - 0.5)]
        return self.rays(np.concatenate(rows))
