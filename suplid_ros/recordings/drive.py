"""The built-in drive: a country road drawn in perspective, with a horse standing on it.

The gravel, the grass and the horse's outline are scikit-image's public-domain samples.
"""

from collections.abc import Collection, Iterator
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from suplid_ros.base.stamps import SECOND
from suplid_ros.images.pixels import Pixels
from suplid_ros.recordings.frames import RecordedFrame, Recording
from suplid_ros.recordings.records import Message, Topic
from suplid_ros.recordings.sensor_messages import level_mount, pinhole_info, straight_odometry
from suplid_ros.settings.commands import FrameRange
from suplid_ros.settings.stream import StreamSettings

WIDTH, HEIGHT = 896, 504
FRAMES, FRAMES_PER_SECOND = 30, 10
FOCAL_LENGTH = 760.0  # px
CAMERA_HEIGHT = 2.3  # m; the camera is level, so the horizon crosses the middle of the frame.
SPEED = 4.0  # m/s
HORSE_START, HORSE_LEFT, HORSE_TALL = 22.0, -1.9, 1.7  # m


class BuiltInDrive(Recording):
    def __init__(self, path: Path, frame_range: FrameRange) -> None:
        super().__init__(path, frame_range)
        self.length = FRAMES
        self.companions = [message.topic for message in [*_geometry(), _odometry(0)]]

    def contents(self, companions: Collection[Topic]) -> Iterator[RecordedFrame | Message]:
        yield from (message for message in _geometry() if message.topic in companions)
        for index in range(FRAMES):
            stamp = index * SECOND // FRAMES_PER_SECOND
            if (odometry := _odometry(stamp)).topic in companions:
                yield odometry
            yield RecordedFrame(index, stamp / SECOND, stamp, partial(_picture, index))


def horse_range(index: int) -> float:
    return HORSE_START - SPEED * index / FRAMES_PER_SECOND


def draw_frame(index: int) -> tuple[Pixels, Pixels]:
    """The frame as RGB, and a mask of the horse."""
    scene = np.concatenate([_backdrop(), _ground(HORSE_START - horse_range(index))])
    coat, cover = _horse(horse_range(index))
    scene += (coat - scene) * cover[..., None]
    return (scene.clip(0, 1) * 255).astype(np.uint8), cover > 0.5


def _geometry() -> list[Message]:
    """What a real drive's bag would hold: the camera's calibration, and its place in tf."""
    return [
        pinhole_info(RecordedFrame.frame_id, (HEIGHT, WIDTH), FOCAL_LENGTH),
        level_mount(RecordedFrame.frame_id, StreamSettings.ground_frame, CAMERA_HEIGHT),
    ]


def _odometry(stamp: int) -> Message:
    return straight_odometry(StreamSettings.ground_frame, stamp, SPEED * stamp / SECOND)


def _picture(index: int) -> Pixels:
    return draw_frame(index)[0]


@cache
def _sample(name: str) -> Pixels:
    import skimage.data  # Slow to import, and only this drive needs it.

    image = getattr(skimage.data, name)().astype(np.float32)
    return np.asarray(image / image.max())


@cache
def _backdrop() -> Pixels:
    down = np.linspace(0, 1, HEIGHT // 2, dtype=np.float32)[:, None, None] ** 2
    sky = _mix((0.42, 0.62, 0.90), (0.80, 0.86, 0.92), down)
    leaves = np.tile(
        cv2.resize(_sample("grass"), (WIDTH // 4, HEIGHT // 2), interpolation=cv2.INTER_AREA), 4
    )
    light = leaves * cv2.resize(_sample("gravel")[:63, :224], (WIDTH, HEIGHT // 2))
    treetops = 10 + 70 * light + 40 * cv2.resize(_sample("gravel")[:1, :60], (WIDTH, 1))
    is_tree = np.arange(HEIGHT // 2)[::-1, None] < treetops
    return np.where(
        is_tree[..., None], _mix((0.03, 0.06, 0.03), (0.7, 0.84, 0.46), light[..., None]), sky
    )


def _ground(travelled: float) -> Pixels:
    # Drawn at twice the size and shrunk, or the far texture would sparkle.
    rows, columns = np.mgrid[:HEIGHT, : 2 * WIDTH].astype(np.float32)
    ahead = CAMERA_HEIGHT * 2 * FOCAL_LENGTH / (rows + 0.5)
    across = (columns + 0.5 - WIDTH) * ahead / (2 * FOCAL_LENGTH)
    along = ahead + travelled

    def texture(name: str, pixels_per_metre: float) -> Pixels:
        x, y = across * pixels_per_metre % 511, along * pixels_per_metre % 511
        return np.asarray(cv2.remap(_sample(name), x, y, cv2.INTER_LINEAR))[..., None]

    road = _mix((0.30, 0.30, 0.31), (0.47, 0.47, 0.48), texture("gravel", 260))
    verge = _mix((0.17, 0.22, 0.09), (0.58, 0.62, 0.36), texture("grass", 60))
    from_middle = np.abs(across + 1.7)
    paint = (np.abs(from_middle - 3.5) < 0.07) | ((from_middle < 0.07) & (along % 6 < 3))
    road[paint] = 0.86
    ground = np.where((from_middle < 3.9)[..., None], road, verge)
    return cv2.resize(ground, (WIDTH, HEIGHT // 2), interpolation=cv2.INTER_AREA)


def _horse(distance: float) -> tuple[Pixels, Pixels]:
    """The horse's colours, and how much of each pixel it covers."""
    outline: Pixels = 1 - _sample("horse")
    x, y, wide, tall = cv2.boundingRect(outline.astype(np.uint8))
    outline = outline[y : y + tall, x : x + wide]
    # Darker towards its edge, so that it looks round.
    light = cv2.GaussianBlur(outline, (0, 0), 12) ** 2 * (
        0.8 + 0.4 * _sample("grass")[:tall, :wide]
    )
    metre = FOCAL_LENGTH / distance
    scale = HORSE_TALL * metre / tall
    left, top = WIDTH / 2 + HORSE_LEFT * metre, HEIGHT / 2 + (CAMERA_HEIGHT - HORSE_TALL) * metre
    place = np.array([[scale, 0, left], [0, scale, top]])
    shade, cover = (cv2.warpAffine(layer, place, (WIDTH, HEIGHT)) for layer in (light, outline))
    return _mix((0.17, 0.09, 0.05), (0.52, 0.30, 0.15), shade[..., None]), cover


def _mix(low: tuple[float, ...], high: tuple[float, ...], share: Pixels) -> Pixels:
    return np.asarray(np.array(low, np.float32) * (1 - share) + np.array(high, np.float32) * share)
