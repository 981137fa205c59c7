"""From pixels to directions, by a camera's calibration.

Directions are in the camera's optical frame (REP 103): x right, y down, z forward.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray

from suplid_ros.base.errors import SuplidError
from suplid_ros.images.pixels import Size
from suplid_ros.regions.components import Box

Points = NDArray[np.float64]

PINHOLE_MODELS = ("", "plumb_bob", "rational_polynomial")
FISHEYE_MODELS = ("equidistant", "fisheye")
STRETCH = 0.015  # How far the frame's shape may differ from the calibration's, as by padding.
ANGLES = 4096  # In the table of a lens's distortion.
# OpenCV's default of five rounds leaves a wide lens's corners several pixels out.
CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
# OpenCV 4, which goes with Humble's NumPy 1, takes that under another name.
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


@dataclass(frozen=True)
class Calibration:
    """What we use of a camera_info message."""

    matrix: Points  # K
    rectified_matrix: Points  # The first three columns of P.
    distortion_model: str
    distortion: Points
    window: Box  # The part of the calibrated sensor that the frames show.
    binning: tuple[int, int]  # The sensor's pixels in one of the frame's, across and down.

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
            binning=(info.binning_x or 1, info.binning_y or 1),
        )

    @staticmethod
    def pinhole(width: int, height: int, focal_length: float) -> "Calibration":
        """A lens with no distortion, whose axis meets the middle of the frame."""
        matrix = np.diag([focal_length, focal_length, 1.0])
        matrix[:2, 2] = (width - 1) / 2, (height - 1) / 2
        return Calibration(matrix, matrix, "", np.zeros(5), Box(0, 0, width, height), (1, 1))


@dataclass(frozen=True)
class Lens:
    """Lenses with the same numbers are equal, so what follows from one can be cached."""

    intrinsics: tuple[float, ...]  # The 3 x 3 matrix for the frame as it arrives, row by row.
    distortion: tuple[float, ...]  # In OpenCV's order: 4 for a fisheye, else 14.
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
        stretch = sx * calibration.binning[0] / (sy * calibration.binning[1])
        if abs(stretch - 1) > STRETCH + 1 / min(size):
            raise SuplidError(
                f"camera_info is for {window.width}x{window.height}, which is not the shape of "
                f"this {size[1]}x{size[0]} frame. Calibrate in this mode, or give its crop as roi."
            )
        to_frame = [
            [sx, 0, (0.5 - window.x) * sx - 0.5],
            [0, sy, (0.5 - window.y) * sy - 0.5],
            [0, 0, 1],
        ]
        fisheye = model in FISHEYE_MODELS
        padded = np.concatenate([[] if rectified else calibration.distortion, np.zeros(14)])
        return Lens(
            tuple((np.array(to_frame) @ matrix).flat),
            tuple(padded[: 4 if fisheye else 14]),
            fisheye,
            size,
        )

    @property
    def focal_length(self) -> float:
        """Pixels a radian, near the axis."""
        return self.intrinsics[4]

    def rays(self, pixels: Points) -> Points:
        """The direction of each (x, y) pixel, of any length. NaN outside a fisheye's circle."""
        matrix, same = np.reshape(self.intrinsics, (3, 3)), np.eye(3)
        if not self.fisheye:
            points = np.ascontiguousarray(pixels[:, None], float)
            flat = _undistort(
                points, matrix, np.array(self.distortion), R=same, P=same, criteria=CONVERGED
            )
            return np.column_stack([flat[:, 0], np.ones(len(flat))])
        # OpenCV gives points on a plane before the lens, which no ray past 90 degrees meets.
        bent = (pixels - matrix[:2, 2]) @ np.linalg.inv(matrix[:2, :2]).T
        radius, (angles, radii) = (
            np.linalg.norm(bent, axis=1),
            _profile(self.distortion, self.fisheye),
        )
        angle = np.interp(radius, radii, angles, right=np.nan)
        sideways = bent * (np.sin(angle) / np.maximum(radius, 1e-12))[:, None]
        return np.column_stack([sideways, np.cos(angle)])

    def pixels(self, rays: Points) -> Points:
        """The (x, y) pixel of each direction, perhaps outside the frame. NaN if it has none."""
        off_axis, (angles, radii) = (
            np.hypot(rays[:, 0], rays[:, 1]),
            _profile(self.distortion, self.fisheye),
        )
        angle = np.arctan2(off_axis, rays[:, 2])
        radius = np.interp(angle, angles, radii, right=np.nan)
        bent = rays[:, :2] * (radius / np.maximum(off_axis, 1e-12))[:, None]
        if not self.fisheye:  # The tangential terms.
            x, y = (rays[:, :2] * (np.tan(angle) / np.maximum(off_axis, 1e-12))[:, None]).T
            p1, p2 = self.distortion[2:4]
            bent[:, 0] += 2 * p1 * x * y + p2 * (3 * x * x + y * y)
            bent[:, 1] += 2 * p2 * x * y + p1 * (3 * y * y + x * x)
        matrix = np.reshape(self.intrinsics, (3, 3))
        return np.asarray(bent @ matrix[:2, :2].T + matrix[:2, 2])


@lru_cache(4)
def _profile(k: tuple[float, ...], fisheye: bool) -> tuple[Points, Points]:
    """Angles t from the axis, and how far from the centre each lands, in focal lengths.

        fisheye  t (1 + k1 t^2 + k2 t^4 + k3 t^6 + k4 t^8)
        pinhole  r (1 + k1 r^2 + k2 r^4 + k3 r^6) / (1 + k4 r^2 + k5 r^4 + k6 r^6), r = tan t

    Beyond the calibrated view these fold back on themselves, and the table ends there.
    """
    angles = np.linspace(0, np.pi if fisheye else np.pi / 2, ANGLES, endpoint=False)
    if fisheye:
        radii = angles * polyval(angles**2, [1, *k])
    else:
        r = np.tan(angles)
        radii = r * polyval(r**2, [1, k[0], k[1], k[4]]) / polyval(r**2, [1, *k[5:8]])
    end = int(np.append(np.diff(radii) <= 0, True).argmax()) + 1
    return angles[:end], radii[:end]
