"""Frames, recordings and data sets for the tests, written with the libraries that users use."""

import os
import time
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import skimage.data
import torch
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from torch import nn

from suplid_ros.recordings import drive
from suplid_ros.recordings.drive import FRAMES, draw_frame

ROS2, ROS1 = get_typestore(Stores.ROS2_HUMBLE), get_typestore(Stores.ROS1_NOETIC)
SECOND = 10**9
START = 1_700_000_000 * SECOND
# For tests of what surrounds the detector. A small frame then takes a quarter of the time.
QUICK = {"input_size": 448, "far_share": 0.0}
QUICK_FLAGS = "--input-size=448", "--far-share=0"
CUP = np.s_[400:, 380:580]
OPTICAL = -0.5, 0.5, -0.5, 0.5  # The turn from a vehicle's axes to those of a level camera.
ROS1.register(
    get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
)


@cache
def horse(index=FRAMES - 1, width=448):
    """A small frame of the built-in drive, and where its horse is."""
    rgb, mask = draw_frame(index)
    size = (width, width * 9 // 16)
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), cv2.resize(np.uint8(mask), size) > 0


def empty_road(width=448):
    """The drive from so far back that the horse is out of sight."""
    return horse(-20_000, width)[0]


def noisy(rgb, seed, sigma=2):
    """As a sensor would give it, so that no two frames are the same."""
    return (rgb + np.random.default_rng(seed).normal(0, sigma, rgb.shape)).clip(0, 255).astype("u1")


def blind_frames():
    """What a camera gives when it cannot see, with words from the reason that each should get."""
    rgb = horse()[0]
    captioned = cv2.putText(0 * rgb, "2024-05-04 10:00:01", (5, 20), 0, 0.6, (255,) * 3, 2)
    covered = rgb.copy()
    covered[100:] = 90
    return [
        (0 * rgb, "too dark"),
        (noisy(0 * rgb + 12, 0, 6), "too dark"),  # A lens cap.
        (captioned, "too dark"),
        (0 * rgb + 255, "too bright"),
        (np.uint8((rgb * 4.0).clip(0, 255)), "too bright"),
        (noisy(0 * rgb + 128, 0), "featureless"),
        (covered, "featureless"),
        (noisy(cv2.GaussianBlur(rgb, (0, 0), 4), 0), "blurred"),
        (noisy(0 * rgb + 128, 0, 70), "only noise"),
    ]


def with_a_cup(frames):
    """For the real drive's frames: something strange that rides on the dashboard."""
    for rgb in frames:
        rgb[CUP] = cv2.resize(skimage.data.coffee(), (200, 140))
    return frames


def with_a_crate(rgb):
    """For a small frame: a strange thing on the road, well to the right of the horse."""
    rgb = rgb.copy()
    cv2.rectangle(rgb, (290, 195), (335, 235), (30, 60, 200), -1)
    cv2.rectangle(rgb, (290, 195), (335, 203), (120, 150, 250), -1)
    for x in range(296, 335, 9):
        cv2.rectangle(rgb, (x, 208), (x + 4, 230), (10, 20, 80), -1)
    return rgb


def range_of(box, width=448):
    """By the pinhole formula, how far ahead the foot of a box in the built-in drive is."""
    below_horizon = (box[1] + box[3]) * drive.WIDTH / width - drive.HEIGHT / 2
    return drive.FOCAL_LENGTH * drive.CAMERA_HEIGHT / below_horizon


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def covers(mask, truth):
    """For small frames, whose patches are as wide as the horse's body, so that masks are fat."""
    return mask[truth].mean() > 0.75 and mask.sum() < 3 * truth.sum()


def numbered(count, size=(48, 64)):
    """Noisy frames whose first pixel holds their index."""
    frames = np.random.default_rng(0).integers(0, 256, (count, *size, 3), np.uint8)
    frames[:, 0, 0] = np.arange(count)[:, None]
    return list(frames)


def header(stamp, store=ROS2, frame_id="cam"):
    moment = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, SECOND))
    return store.types["std_msgs/msg/Header"](*[0] * (store is ROS1), moment, frame_id)


def raw_image(pixels, stamp=START, encoding="rgb8", store=ROS2):
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    fields = *pixels.shape[:2], encoding, 0, len(data) // len(pixels), data
    return store.types["sensor_msgs/msg/Image"](header(stamp, store), *fields)


def compressed_image(rgb, stamp=START, store=ROS2):
    data = cv2.imencode(".png", rgb[..., ::-1])[1].ravel()
    return store.types["sensor_msgs/msg/CompressedImage"](header(stamp, store), "png", data)


def camera_info(stamp=START, store=ROS2, turns=0):
    """The built-in drive's true calibration, for a camera that is rolled by quarter turns."""
    width, height = (drive.HEIGHT, drive.WIDTH) if turns % 2 else (drive.WIDTH, drive.HEIGHT)
    f, x, y = drive.FOCAL_LENGTH, (width - 1) / 2, (height - 1) / 2
    k, roi = np.array([f, 0, x, 0, f, y, 0, 0, 1]), store.types["sensor_msgs/msg/RegionOfInterest"]
    matrices = np.zeros(5), k, np.zeros(9), np.zeros(12)
    return store.types["sensor_msgs/msg/CameraInfo"](
        header(stamp, store),
        height,
        width,
        "plumb_bob",
        *matrices,
        0,
        0,
        roi(0, 0, 0, 0, False),
    )


def transform(parent, child, translation, quaternion=(0, 0, 0, 1), stamp=START, store=ROS2):
    """A tf message of one transform."""
    vector, turn, pose, stamped = (
        store.types[f"geometry_msgs/msg/{name}"]
        for name in ("Vector3", "Quaternion", "Transform", "TransformStamped")
    )
    link = stamped(
        header(stamp, store, parent), child, pose(vector(*translation), turn(*quaternion))
    )
    return store.types["tf2_msgs/msg/TFMessage"]([link])


def odometry(stamp, position, quaternion=(0, 0, 0, 1), child="base_footprint"):
    def made(name, *fields):
        return ROS2.types[f"geometry_msgs/msg/{name}"](*fields)

    pose = made("Pose", made("Point", *position), made("Quaternion", *quaternion))
    twist = made("Twist", *[made("Vector3", 0, 0, 0)] * 2)
    return ROS2.types["nav_msgs/msg/Odometry"](
        header(stamp, frame_id="odom"),
        child,
        made("PoseWithCovariance", pose, np.zeros(36)),
        made("TwistWithCovariance", twist, np.zeros(36)),
    )


def drive_geometry(store=ROS2):
    """The built-in drive's camera_info and tf, recorded just after the first frame."""
    body = transform("base_footprint", "base_link", (0, 0, 0.5), store=store)
    mount = transform("base_link", "cam", (1, 0, drive.CAMERA_HEIGHT - 0.5), OPTICAL, store=store)
    return [
        ("/tf", START - 1, body),
        ("/tf_static", START + 1, mount),
        ("/cam/camera_info", START + 2, camera_info(store=store)),
    ]


def camera(frames, topic="/cam/image_raw", make=raw_image, rate=10, **options):
    """(topic, time, message) for each frame."""
    times = [START + index * SECOND // rate for index in range(len(frames))]
    return [
        (topic, when, make(rgb, when, **options)) for when, rgb in zip(times, frames, strict=True)
    ]


def write_bag(path, messages, storage="mcap", compression=None, in_order=True):
    """A ROS 2 bag folder, or a ROS 1 file for the storage "ros1"."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if storage == "ros1":
        writer, store, serialise = rosbag1.Writer(path), ROS1, ROS1.serialize_ros1
        writer.chunk_threshold = 20_000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(
            path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
        )
        store, serialise = ROS2, ROS2.serialize_cdr
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    connections = {}
    with writer:
        for topic, when, message in sorted(messages, key=lambda entry: entry[1] * in_order):
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, message.__msgtype__, typestore=store
                )
            writer.write(connections[topic], when, serialise(message, message.__msgtype__))
    return path


def write_video(path, frames, rate=10, rotation=0, muxing=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=muxing) as container:
        stream = container.add_stream("libx264", rate=rate, options={"crf": "10", **options})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for rgb in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux(stream.encode())
    return path


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def road_labels(rgb):
    """Cityscapes train ids for the built-in drive, by colour: road, vegetation or sky."""
    red, green, blue = rgb.astype(int).transpose(2, 0, 1)
    return np.select([blue > red + 20, green > blue + 10], [10, 8], 0).astype(np.uint8)


def labelled_set(folder, count=3, width=224):
    for index in range(count):
        rgb = horse(-20_000 - 7 * index, width)[0]
        save(folder / "images" / f"{index}.png", rgb)
        save(folder / "labels" / f"{index}.png", road_labels(rgb))
    return folder


def cutout():
    """A red ball, as RGBA."""
    return cv2.circle(np.zeros((64, 64, 4), np.uint8), (32, 32), 30, (220, 20, 20, 255), -1)


class TinyNetwork(nn.Module):
    """Follows the protocol for users' modules, with aligned corners as the paper's network has."""

    align_corners = True

    def __init__(self):
        super().__init__()
        with torch.random.fork_rng([]):
            torch.manual_seed(1)
            self.encode = nn.Sequential(
                nn.Conv2d(3, 24, 7, 4, 3), nn.Tanh(), nn.Conv2d(24, 24, 5, 1, 2)
            )
            self.classify = nn.Conv2d(24, 19, 1)

    def forward(self, pixels):
        features = self.encode(pixels)
        return 20 * self.classify(features), features


def wait_at_the_gate():
    """For as long as the file that GATE names exists, and marks that it does."""
    gate = Path(os.environ["GATE"])
    while gate.exists():
        gate.with_suffix(".holding").touch()
        time.sleep(0.02)


class GatedNetwork(TinyNetwork):
    def forward(self, pixels):
        wait_at_the_gate()
        return super().forward(pixels)


def with_gated_overlays():
    """A network, for a node in which drawing waits at the gate."""
    from suplid_ros.monitor import observation

    draw = observation.draw_overlay
    observation.draw_overlay = lambda *parts: wait_at_the_gate() or draw(*parts)
    return TinyNetwork()
