"""From directions to metres on flat ground.

Points are in the camera's optical frame (REP 103): x right, y down, z forward.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from suplid_ros.geometry.lens import Points
from suplid_ros.geometry.planar import Places
from suplid_ros.geometry.transforms import Pose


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

    @cached_property
    def axes(self) -> Points:
        """The rows are level unit vectors ahead and to the left, and then up."""
        # Looking straight down, the picture's top is ahead. A frame whose z is up has x ahead.
        z = self.upward[2]
        towards = (0, 0, 1) if abs(z) < 0.99 else (0, -1, 0) if z < 0 else (1, 0, 0)
        ahead = self._level(np.array([towards], float))[0]
        (x, y, z), (u, v, w) = self.upward, ahead / np.linalg.norm(ahead)
        return np.array([(u, v, w), (y * w - z * v, z * u - x * w, x * v - y * u), self.upward])

    @property
    def pitch(self) -> float:
        """Radians by which the camera looks down."""
        return -math.asin(min(max(self.upward[2], -1), 1))

    def pitched(self, down: float) -> "Ground":
        """As it is once the camera looks down by so many more radians."""
        upward = math.cos(down) * self.up - math.sin(down) * self.axes[0]
        return Ground(tuple(upward.tolist()), self.height) if down else self

    def places(self, points: Points) -> Places:
        """Where points lie on the ground, from the spot under the camera."""
        return np.asarray(points @ (self.axes[0] + 1j * self.axes[1]))

    def points(self, places: Any, heights: Any = 0.0) -> Points:
        """The other way round, at those heights above the ground."""
        parts = np.broadcast_arrays(places.real, places.imag, heights - self.height)
        return np.asarray(np.stack(parts, -1) @ self.axes)

    def _level(self, vectors: Points) -> Points:
        return np.asarray(vectors - np.outer(vectors @ self.up, self.up))
