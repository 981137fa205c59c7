"""All that the sensors gave for one moment."""

import time
from dataclasses import dataclass, field

from suplid_ros.geometry.lens import Calibration
from suplid_ros.geometry.transforms import Pose
from suplid_ros.images.pixels import Pixels


@dataclass(frozen=True)
class Frame:
    """Whatever is not known is None, and all that does not need it goes on working."""

    pixels: Pixels = field(repr=False)  # H x W x 3 RGB, uint8 or uint16.
    stamp: int  # Nanoseconds.
    calibration: Calibration | None = None
    mount: Pose | None = None  # Of the camera's optical frame, in ground_frame.
    odometry: Pose | None = None  # Of ground_frame, in any frame that is fixed to the ground.
    is_cut: bool = False  # Whether it has nothing to do with the frame before.
    frame_id: str = ""  # The optical frame's name.
    received: int = field(default_factory=time.monotonic_ns)  # Used if stamps never advance.
