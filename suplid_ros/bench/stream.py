"""Time the work that follows things from frame to frame."""

import itertools
from collections.abc import Callable

import numpy as np

from suplid_ros.base.stamps import SECOND
from suplid_ros.camera.frame import Frame
from suplid_ros.detection.detector import Detector
from suplid_ros.geometry.planar import PlanarPose
from suplid_ros.geometry.transforms import Pose
from suplid_ros.images.pixels import Pixels
from suplid_ros.monitor.monitor import Monitor
from suplid_ros.recordings import drive
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.world.observing import Measurement, Viewpoint, Visibility
from suplid_ros.world.world import World

RATE, OBJECTS = 30, 20
SPEED = 0.3  # m/s. Slow, since the picture does not come any nearer.


def stream_settings(rgb: Pixels) -> StreamSettings:
    """For the built-in drive's frame at any size, sent over and over."""
    focal_length = drive.FOCAL_LENGTH * rgb.shape[1] / drive.WIDTH
    return StreamSettings(
        camera_height=drive.CAMERA_HEIGHT, focal_length=focal_length, frozen_after=0
    )


def monitor_step(detector: Detector, rgb: Pixels) -> Callable[[], object]:
    """From a frame to its objects. The picture shakes, so that its corners must be followed."""
    monitor = Monitor(detector, stream_settings(rgb))
    pictures, numbers = (rgb, np.roll(rgb, 3, 0)), itertools.count()

    def step() -> object:
        number = next(numbers)
        odometry = Pose.planar(SPEED * number / RATE, 0)
        frame = Frame(pictures[number % 2], number * SECOND // RATE, odometry=odometry)
        return monitor.update(frame).objects

    return step


def world_step() -> Callable[[], object]:
    """With 20 objects, of which each frame misses two."""
    world, settings, numbers = World(), StreamSettings(), itertools.count()
    outline, motion = 1j * np.linspace(-0.25, 0.25, 32), PlanarPose(SPEED / RATE + 0j)
    found = [
        Measurement(complex(8 + 2 * n, 3 * (n % 5 - 2)), 0.5, 0.5, 1.5, outline=outline)
        for n in range(OBJECTS)
    ]
    free: list[int] = [Visibility.FREE] * OBJECTS

    def step() -> object:
        number = next(numbers)
        view = Viewpoint(number / RATE, 0.003, lambda places, *_: free[: len(places)], motion, True)
        missed = number % (OBJECTS - 1)
        return world.update(found[:missed] + found[missed + 2 :], view, settings).objects

    return step
