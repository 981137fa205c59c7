"""Stand cut-outs on the way that a vehicle drove, in perspective, so that the answer is known."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.camera.frame import Frame
from suplid_ros.datasets.synthesis.cutouts import read_cutout
from suplid_ros.geometry.view import GroundView, planar_pose
from suplid_ros.images.pixels import Pixels, size_of
from suplid_ros.regions.components import Box
from suplid_ros.settings.stream import StreamSettings

NEAREST = 1.0  # Metres. An approach ends when the camera is this near.


class Thing(NamedTuple):
    name: str
    height: float  # Metres.
    sprite: Pixels  # float32 RGBA, with alpha from 0 to 1 and the colours multiplied by it.

    @staticmethod
    def read(path: Path, height: float) -> "Thing":
        rgba = read_cutout(path)
        box = Box(*cv2.boundingRect((rgba[..., 3] > 127).view(np.uint8)))
        sprite = rgba[box.window].astype(np.float32)
        sprite[..., 3] /= 255
        sprite[..., :3] *= sprite[..., 3:]
        return Thing(f"{path.name}, {height:g} m", height, sprite)


class Placement(NamedTuple):
    """One approach to one thing."""

    thing: Thing
    frames: range  # By index.
    place: complex  # In the odometry's frame.


class Pasted(NamedTuple):
    pixels: Pixels
    range: float
    box: Box | None  # None once its foot is out of the picture.


def placements(
    way: Sequence[tuple[int, complex]], things: Sequence[Thing], length: float
) -> Iterator[list[Placement]]:
    """For each pass through a drive, where things stand. Passes go on until each has had a turn.

    `way` has each frame's index and the camera's place. A thing stands where the camera will be
    `length` metres later, and the next appears as that one is reached.
    """
    indices, places = zip(*way, strict=True)
    driven: Any = np.concatenate([[0], np.abs(np.diff(places)).cumsum()])
    ends = np.searchsorted(driven, np.arange(0, driven[-1] + 1e-6, length) - 1e-6).tolist()
    legs = [(start, end) for start, end in itertools.pairwise(ends) if start < end]
    if not legs:
        raise SuplidError(
            f"The drive covers {driven[-1]:.0f} m, and an approach takes {length:.0f}. "
            "Give a longer one, or lower --max-range."
        )
    turns = itertools.cycle(things)
    for _ in range(math.ceil(len(things) / len(legs))):
        yield [Placement(next(turns), range(indices[a], indices[b]), places[b]) for a, b in legs]


def camera_place(frame: Frame) -> Any:
    """The spot under the camera, in the odometry's frame."""
    assert frame.odometry
    vehicle = planar_pose(frame.odometry, optical=False)
    return planar_pose(frame.mount).then(vehicle) if frame.mount else vehicle


def view_of(frame: Frame, settings: StreamSettings) -> GroundView:
    size = size_of(frame.pixels)
    return GroundView.of(size, settings, frame.calibration, frame.mount, frame.frame_id)


def paste(frame: Frame, placement: Placement, settings: StreamSettings) -> Pasted:
    """As a card that faces the camera, with no shadow, and in its own light."""
    size, (thing, _, place) = size_of(frame.pixels), placement
    view = view_of(frame, settings)
    foot = camera_place(frame).inverse().of(place)
    rows, columns = size_of(thing.sprite)
    half = 1j * foot / abs(foot) * thing.height * columns / rows / 2
    places, heights = foot + np.array([1, -1, -1, 1]) * half, np.array([1, 1, 0, 0]) * thing.height
    corners: Any = view.lens.pixels(view.ground.points(places, heights))
    if foot.real < NEAREST or not np.isfinite(corners).all():
        return Pasted(frame.pixels, abs(foot), None)
    # Shrunk first, since a warp would pick single pixels out of a far larger picture.
    scale = min(1, 2 * np.linalg.norm(corners[0] - corners[3]) / rows)
    rows, columns = (max(1, round(scale * side)) for side in (rows, columns))
    sprite = cv2.resize(thing.sprite, (columns, rows), interpolation=cv2.INTER_AREA)
    own = np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]], np.float32) - 0.5
    warp = cv2.getPerspectiveTransform(own, corners.astype(np.float32))
    layer: Any = cv2.warpPerspective(sprite, warp, size[::-1])
    pixels = (layer[..., :3] + frame.pixels * (1 - layer[..., 3:])).round().clip(0, 255)
    is_in_view = view.cells(view.ground.points(np.array(foot)), size) >= 0
    box = Box(*cv2.boundingRect((layer[..., 3] > 0).view(np.uint8))) if is_in_view else None
    return Pasted(pixels.astype(np.uint8), abs(foot), box)
