"""Kalman filters of constant velocity, for all the tracks at once.

A state is (x, y, vx, vy) from the spot under the camera. Each frame moves the states by the
camera's own motion, so with odometry they stay put on the ground. One camera knows a bearing well
and a range badly, so a measurement's noise lies along and across its line of sight.
"""

from typing import Any, NamedTuple

import numpy as np

from suplid_ros.geometry.planar import Places, PlanarPose

ODOMETRY_SIGMA = 0.03  # Of each step's length.
TURN_SIGMA = 0.002  # Radians, for each step.
IDENTITY = np.eye(2)


class Fixes(NamedTuple):
    """Measured places, and their standard deviations along and across the line of sight."""

    places: Places
    along: Any
    across: Any


class Filters:
    def __init__(self) -> None:
        self.states: Any = np.empty((0, 4))
        self.covariances: Any = np.empty((0, 4, 4))

    @property
    def positions(self) -> Any:
        return self.states.view(complex)[:, 0]

    @property
    def velocities(self) -> Any:
        return self.states.view(complex)[:, 1]

    def add(self, fixes: Fixes, velocity_covariances: Any) -> None:
        """New tracks, which stand still as far as is known."""
        states, covariances = np.zeros((len(fixes.places), 4)), np.zeros((len(fixes.places), 4, 4))
        states.view(complex)[:, 0] = fixes.places
        covariances[:, :2, :2], covariances[:, 2:, 2:] = _noise(fixes), velocity_covariances
        self.states = np.concatenate([self.states, states])
        self.covariances = np.concatenate([self.covariances, covariances])

    def keep(self, rows: Any) -> None:
        self.states, self.covariances = self.states[rows], self.covariances[rows]

    def predict(self, seconds: float, motion: PlanarPose, acceleration: float) -> None:
        """`acceleration` says how freely velocities change, in m/s^2."""
        back = motion.inverse()
        cos, sin, t = back.heading.real, back.heading.imag, seconds
        step = np.array(
            [
                [cos, -sin, t * cos, -t * sin],
                [sin, cos, t * sin, t * cos],
                [0, 0, cos, -sin],
                [0, 0, sin, cos],
            ]
        )
        self.states = self.states @ step.T + (back.position.real, back.position.imag, 0, 0)
        a, b = t**3 / 3, t**2 / 2
        drift = np.array([[a, 0, b, 0], [0, a, 0, b], [b, 0, t, 0], [0, b, 0, t]])
        spread = step @ self.covariances @ step.T + acceleration**2 * drift
        slip = np.square(TURN_SIGMA * np.abs(self.positions))
        slip += (ODOMETRY_SIGMA * abs(motion.position)) ** 2
        spread[:, 0, 0] += slip
        spread[:, 1, 1] += slip
        self.covariances = spread

    def loosen_ranges(self, sigmas: Any) -> None:
        """Let each track slide along its line of sight, without that counting as a velocity."""
        directions = np.exp(1j * np.angle(self.positions))
        self.covariances[:, :2, :2] += ellipses(directions, sigmas, 0)

    def surprise(self, fixes: Fixes) -> tuple[Any, Any]:
        """tracks x fixes: the squared Mahalanobis distance, and the log of its vagueness."""
        spread = self.covariances[:, None, :2, :2] + _noise(fixes)
        xx, xy, yy = spread[..., 0, 0], spread[..., 0, 1], spread[..., 1, 1]
        misses, determinant = fixes.places - self.positions[:, None], xx * yy - xy * xy
        x, y = misses.real, misses.imag
        return (yy * x * x - 2 * xy * x * y + xx * y * y) / determinant, np.log(determinant)

    def correct(self, rows: Any, fixes: Fixes) -> None:
        covariances = self.covariances[rows]
        gains = covariances[:, :, :2] @ np.linalg.inv(covariances[:, :2, :2] + _noise(fixes))
        misses = (fixes.places - self.positions[rows]).view(float).reshape(-1, 2, 1)
        self.states[rows] += (gains @ misses)[..., 0]
        self.covariances[rows] = covariances - gains @ covariances[:, :2]

    def speed_variances(self, direction: complex) -> Any:
        """tracks x 2: of each velocity, along that direction and across it."""
        axes = np.array([direction, 1j * direction]).view(float).reshape(2, 2)
        return (axes @ self.covariances[:, 2:, 2:] * axes).sum(2)

    def halt(self, rows: Any) -> None:
        """Take these to stand still for now. They may still start to move."""
        self.states[rows, 2:] = 0
        self.covariances[rows, :2, 2:] = self.covariances[rows, 2:, :2] = 0
        self.covariances[rows, 2:, 2:] = IDENTITY


def ellipses(directions: Any, along: Any, across: Any) -> Any:
    """2 x 2 covariances, from standard deviations along and across unit directions."""
    axes = np.array(directions, complex, ndmin=1).view(float).reshape(-1, 2, 1)
    along, across = np.square(along).reshape(-1, 1, 1), np.square(across).reshape(-1, 1, 1)
    return (along - across) * axes * axes.transpose(0, 2, 1) + across * IDENTITY


def _noise(fixes: Fixes) -> Any:
    return ellipses(fixes.places / np.abs(fixes.places), fixes.along, fixes.across)
