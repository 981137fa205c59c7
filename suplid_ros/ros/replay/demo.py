"""Send the built-in drive through the real node, and keep the overlays that come back."""

import subprocess
import sys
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
from suplid_ros.images.pixels import Pixels
from suplid_ros.recordings.drive import CAMERA_HEIGHT, FOCAL_LENGTH, BuiltInDrive
from suplid_ros.recordings.frames import RecordedFrame
from suplid_ros.recordings.video_writer import writing_video
from suplid_ros.ros.conversions import frame_to_image
from suplid_ros.ros.isolation import stay_on_loopback
from suplid_ros.ros.replay.peer import Peer
from suplid_ros.ros.session import ros_node
from suplid_ros.settings.commands import FrameRange

NAMESPACE = "/suplid_demo"
IN_NAMESPACE = ["--ros-args", "-r", f"__ns:={NAMESPACE}"]
STILL = 20  # The frame that is saved as a picture, or the last one before it.


def run_demo(folder: Path, frame_range: FrameRange, progress: Progress = silent) -> list[Path]:
    """Returns the files written."""
    stay_on_loopback()
    folder.mkdir(parents=True, exist_ok=True)
    video, still = folder / "overlay.mp4", folder / "overlay.jpg"
    drive = BuiltInDrive(Path(), frame_range)
    with _detector_process() as process, ros_node("driver", IN_NAMESPACE) as node:
        detector = RemoteDetector(node, process)
        with replacing(video) as draft, writing_video(draft) as writer:
            for frame in progress(drive, "Driving", drive.expected_frames):
                overlay = detector.overlay_of(frame)
                writer.add(overlay, frame.seconds)
                if frame.index <= STILL:
                    chosen = overlay
    write_whole(still, encode_jpeg(chosen, quality=90))
    return [video, still]


class RemoteDetector:
    """Each frame waits for its overlay, so however slow the machine, none is lost."""

    def __init__(self, node: Node, process: "subprocess.Popen[bytes]") -> None:
        self._node, self._process = node, process
        self._overlays: list[Image] = []
        self._peer = Peer(node, f"{NAMESPACE}/suplid")
        node.create_subscription(Image, "suplid/overlay", self._overlays.append, 5)
        self._camera = node.create_publisher(Image, "image", 5)
        self._spin_until(
            lambda: self._camera.get_subscription_count() and self._peer.has_listener("overlay")
        )

    def overlay_of(self, frame: RecordedFrame) -> Pixels:
        self._camera.publish(frame_to_image(frame))
        self._spin_until(lambda: self._overlays)
        return decode_message(self._overlays.pop())

    def _spin_until(self, done: Callable[[], Any]) -> None:
        while not done():
            if self._process.poll() is not None or self._peer.has_lost_a_frame:
                raise SuplidError("The node failed, for the reason given above.")
            rclpy.spin_once(self._node, timeout_sec=0.05)


@contextmanager
def _detector_process() -> Iterator["subprocess.Popen[bytes]"]:
    # The drive waits on the node here, so a gap between frames is no fault.
    parameters = ["-p", "input_timeout:=600", "-p", "reliability:=reliable"]
    parameters += ["-p", f"camera_height:={CAMERA_HEIGHT}", "-p", f"focal_length:={FOCAL_LENGTH}"]
    command = [sys.executable, "-m", "suplid_ros.ros.node.main", *IN_NAMESPACE, *parameters]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()
