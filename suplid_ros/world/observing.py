"""What the world is told of one frame, and what it answers."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from suplid_ros.geometry.planar import Places, PlanarPose

UNKNOWN = "unknown"  # The class of an anomaly.


class Visibility(IntEnum):
    """Of a place where a track was expected, and nothing was found."""

    FREE = 0  # Plain road was seen there.
    HIDDEN = 1  # It is outside the picture, or something else shows there.


class Measurement(NamedTuple):
    """Something that one frame shows. Places are from the spot under the camera."""

    position: complex  # Of its foot: at its middle's bearing, and its nearest point's range.
    width: float
    height: float
    strength: float  # Its score over the threshold. 1 for a person or a vehicle.
    class_name: str = UNKNOWN
    on_road: bool = True
    is_cut: bool = False  # Whether its foot is out of sight, so that it may be nearer.
    outline: Places | None = None  # Where it meets the ground, from `position`.
    box: tuple[int, int, int, int] | None = None  # Only handed on.
    is_sliver: bool = False  # Whether only a strip of it shows at the picture's side.


class Viewpoint(NamedTuple):
    """The camera, at one frame."""

    seconds: float
    # A range r is uncertain by r^2 times this: the error of an angle, over the camera's height.
    inverse_range_sigma: float
    # Given places, how much nearer each may be, and the heights of what would stand on them.
    visibility: Callable[[Places, Sequence[float], Sequence[float]], Sequence[int]]
    motion: PlanarPose = PlanarPose()  # Where it is now, as seen from where it last was.
    has_odometry: bool = False  # Without it, `motion` is only the turn that the picture shows.
    is_driving: bool = False
    mount: PlanarPose = PlanarPose()  # Where it is on the vehicle.
    is_metric: bool = True  # False where the camera's geometry is a guess.
    is_cut: bool = False  # Whether this frame has nothing to do with the last.
    is_repeat: bool = False  # Whether it is the last over again, and so no further evidence.


class TrackedObject(NamedTuple):
    """Something in the way. Metres are None without the camera's geometry."""

    id: int  # Lasts from frame to frame, and is never used again.
    class_name: str
    seen: bool  # False while it is only remembered.
    confidence: float  # From 0 to 1. It grows with the evidence, and is no probability.
    box: tuple[int, int, int, int] | None  # In the frame, if it is seen: x, y, width and height.
    strength: float  # When it was last seen.
    range: float | None = None  # Along the ground, from under the camera.
    range_error: float | None = None  # Two standard deviations.
    x: float | None = None  # In ground_frame.
    y: float | None = None
    width: float | None = None
    height: float | None = None
    vx: float | None = None  # Over the ground. Without odometry, relative to the vehicle.
    vy: float | None = None
    outline: Places | None = None  # Where it meets the ground, in ground_frame.
