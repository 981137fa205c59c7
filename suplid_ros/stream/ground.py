"""From pixels to metres on flat ground.

Points are in the camera's optical frame (REP 103): x right, y down, z forward.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]


@dataclass(frozen=True)
class Ground:
    up: Points  # A unit vector.
    height: float  # Of the camera.

    @staticmethod
    def from_angles(height: float, pitch_degrees: float, roll_degrees: float) -> "Ground":
        pitch, roll = math.radians(pitch_degrees), math.radians(roll_degrees)
        down = [math.sin(roll) * math.cos(pitch), math.cos(roll) * math.cos(pitch), math.sin(pitch)]
        return Ground(-np.array(down), height)

    @staticmethod
    def from_transform(transform: Any) -> "Ground":
        """From a geometry_msgs Transform of the camera, in a frame whose z = 0 is the ground."""
        q = transform.rotation
        up = [2 * (q.x * q.z - q.w * q.y), 2 * (q.y * q.z + q.w * q.x), 1 - 2 * (q.x**2 + q.y**2)]
        return Ground(np.array(up), transform.translation.z)

    def hits(self, rays: Points, max_range: float) -> Points:
        """Where the rays meet the ground, less those that miss it or land beyond `max_range`."""
        rays = rays[rays @ self.up < 0]
        points = rays * (-self.height / (rays @ self.up))[:, None]
        return np.asarray(points[self.ranges(points) <= max_range])

    def ranges(self, points: Points) -> Points:
        """Distances along the ground from the spot under the camera."""
        return np.asarray(np.linalg.norm(self._level(points), axis=1))

    def rim(self, rays: Points, max_range: float) -> Points:
        """Points on the ground at `max_range`, on the bearing of each ray."""
        return np.asarray(
            self._level(rays) * (max_range / self.ranges(rays))[:, None] - self.height * self.up
        )

    def _level(self, vectors: Points) -> Points:
        return np.asarray(vectors - np.outer(vectors @ self.up, self.up))
