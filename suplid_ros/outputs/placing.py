"""An object's place in the camera's optical frame, which every message's header names."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from suplid_ros.images.fields import Fields
from suplid_ros.monitor.observation import Observation
from suplid_ros.world.observing import TrackedObject

ACROSS_SIGMA = 0.15  # Metres: across the line of sight, and up.
UNKNOWN_ANGLE = 1.0  # A variance in square radians. Which way a thing faces is not measured.


class Placed(NamedTuple):
    """An upright box, turned as ground_frame is."""

    object: TrackedObject
    pose: Fields  # Of its middle.
    size: Fields
    covariance: list[float]  # 6 x 6, of the pose.
    velocity: complex  # Along the box's own x and y.


def placed_objects(observation: Observation) -> Iterator[Placed]:
    """One camera sees no depth, so each box is as long as it is wide, behind what was seen."""
    if not observation.objects:
        return
    ground = observation.ground
    under_camera = ground.to_optical(np.array(ground.mount.position))
    axes = ground.to_optical(ground.mount.position + np.array([1, 1j])) - under_camera
    turn = Rotation.from_matrix(np.vstack([axes, ground.mounted.up]).T).as_quat().tolist()
    orientation = dict(zip("xyzw", turn, strict=True))
    for each in observation.objects:
        x, y, vx, vy, width, height, error = map(
            _known, (each.x, each.y, each.vx, each.vy, each.width, each.height, each.range_error)
        )
        foot = complex(x, y)
        away = (foot - ground.mount.position) / max(_known(each.range), 1e-6)
        middle = ground.to_optical(np.array(foot + away * width / 2), height / 2)
        along: Any = np.array([away.real, away.imag]) @ axes
        covariance = np.diag([ACROSS_SIGMA**2] * 3 + [UNKNOWN_ANGLE] * 3)
        covariance[:3, :3] += (error / 2) ** 2 * np.outer(along, along)
        pose = {"position": xyz(middle.tolist()), "orientation": orientation}
        size = xyz([width, width, height])
        yield Placed(each, pose, size, covariance.ravel().tolist(), complex(vx, vy))


def xyz(values: list[float]) -> Fields:
    return dict(zip("xyz", values, strict=True))


def _known(metres: float | None) -> float:
    assert metres is not None  # These outputs are sent only with geometry.
    return float(metres)
