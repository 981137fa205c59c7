"""Send the built-in drive through the real node, and keep the overlays that come back."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import Image

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import replacing, write_whole
from suplid_ros.base.progress import Progress, silent
from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.messages import decode_message
from suplid_ros.recordings.drive import BuiltInDrive
from suplid_ros.recordings.videos import writing_video
from suplid_ros.ros.conversions import to_image
from suplid_ros.ros.isolation import stay_on_loopback
from suplid_ros.ros.session import ros_node
from suplid_ros.settings.commands import FrameRange

STILL = 20
RESEND_AFTER = 10.0  # Seconds. A frame sent before both ends have matched is never answered.


def run_demo(folder: Path, progress: Progress = silent) -> list[Path]:
    """Each frame waits for its overlay, so a slow machine loses none. Returns the files written."""
    stay_on_loopback()
    folder.mkdir(parents=True, exist_ok=True)
    video, still = folder / "overlay.mp4", folder / "overlay.jpg"
    drive = BuiltInDrive(Path(), FrameRange())
    with _detector_process() as detector, ros_node("suplid_demo", []) as node:
        overlays: dict[tuple[int, int], Image] = {}
        node.create_subscription(
            Image, "suplid/overlay", lambda m: overlays.update({_stamp(m): m}), 5
        )
        camera = node.create_publisher(Image, "image", 5)
        _spin_until(node, detector, camera.get_subscription_count, float("inf"))
        _spin_until(node, detector, lambda: False, 0.5)
        with replacing(video) as draft, writing_video(draft) as writer:
            for frame in progress(drive, "Driving", drive.length):
                image = to_image(frame)
                while _stamp(image) not in overlays:
                    camera.publish(image)
                    _spin_until(node, detector, lambda: overlays, RESEND_AFTER)
                overlay = decode_message(overlays.pop(_stamp(image)))
                overlays.clear()
                writer.add(overlay, frame.seconds)
                if frame.index == STILL:
                    write_whole(still, encode_jpeg(overlay, quality=90))
    return [video, still]


@contextmanager
def _detector_process() -> Iterator["subprocess.Popen[bytes]"]:
    # The drive waits on the node here, so a gap between frames is no fault.
    command = [
        sys.executable,
        "-m",
        "suplid_ros.ros.main",
        "--ros-args",
        "-p",
        "input_timeout:=600",
    ]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()


def _spin_until(
    node: Node, detector: "subprocess.Popen[bytes]", done: Callable[[], Any], seconds: float
) -> None:
    deadline = time.monotonic() + seconds
    while not done() and time.monotonic() < deadline:
        if detector.poll() is not None:
            raise SuplidError("The node stopped, for the reason given above.")
        rclpy.spin_once(node, timeout_sec=0.05)


def _stamp(image: Image) -> tuple[int, int]:
    return image.header.stamp.sec, image.header.stamp.nanosec
