"""From directions to metres on flat ground.

Points are in the camera's optical frame (REP 103): x right, y down, z forward.
"""

import math
from dataclasses import dataclass

import numpy as np

from suplid_ros.stream.lens import Points
from suplid_ros.stream.transforms import Pose


@dataclass(frozen=True)
class Ground:
    upward: tuple[float, ...]  # A unit vector. A tuple, so that equal grounds compare equal.
    height: float  # Of the camera.

    @property
    def up(self) -> Points:
        return np.array(self.upward)

    @staticmethod
    def from_angles(height: float, pitch_degrees: float, roll_degrees: float) -> "Ground":
        pitch, roll = math.radians(pitch_degrees), math.radians(roll_degrees)
        down = [math.sin(roll) * math.cos(pitch), math.cos(roll) * math.cos(pitch), math.sin(pitch)]
        return Ground(tuple(-part for part in down), height)

    @staticmethod
    def from_pose(pose: Pose) -> "Ground":
        """From the camera's pose in a frame whose z = 0 is the ground."""
        return Ground(tuple(pose.rotation[2]), float(pose.translation[2]))

    def hits(self, rays: Points, max_range: float) -> Points:
        """Where the rays meet the ground, less those that miss it or land beyond `max_range`.

        point = ray * -height / (ray . up)
        """
        rays = rays[rays @ self.up < 0]
        points = rays * (-self.height / (rays @ self.up))[:, None]
        return np.asarray(points[self.ranges(points) <= max_range])

    def ranges(self, points: Points) -> Points:
        """Distances along the ground from the spot under the camera."""
        return np.asarray(np.linalg.norm(self._level(points), axis=1))

    def bearings(self, count: int) -> Points:
        """Level unit vectors, evenly spaced all the way round."""
        first = self._level(np.eye(3)[[np.abs(self.up).argmin()]])[0]
        first /= np.linalg.norm(first)
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        return np.outer(np.cos(angles), first) + np.outer(np.sin(angles), np.cross(self.up, first))

    def at(self, bearings: Points, ranges: Points) -> Points:
        """The points on the ground at those ranges, which broadcast against the bearings."""
        return np.asarray(bearings * ranges[..., None] - self.height * self.up)

    def _level(self, vectors: Points) -> Points:
        return np.asarray(vectors - np.outer(vectors @ self.up, self.up))
