"""A camera and a viewer in one process, which prints how long each output took to come back.

Run as `python -m suplid_ros.bench.stopwatch FRAME.npy SECONDS`.
"""

import json
import sys
import time
from functools import partial
from typing import Any

import numpy as np
import rclpy
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2

from suplid_ros.base.process import tune_process
from suplid_ros.images.fields import image_fields
from suplid_ros.images.pixels import Pixels
from suplid_ros.ros.conversions import filled, to_time
from suplid_ros.ros.session import ros_node

NAMESPACE = "/suplid_bench"
IN_NAMESPACE = ["--ros-args", "-r", f"__ns:={NAMESPACE}"]
OUTPUTS = {"mask": Image, "obstacles": PointCloud2, "overlay": Image}
PERIOD = 1 / 30
WARM_UP, FEWEST = 3, 3  # Frames.
RESEND = 1.0  # Seconds. Frames are lost until both ends have found each other.


def time_outputs(node: Node, rgb: Pixels, seconds: float) -> dict[str, list[float]]:
    """Each frame is sent as bgr8 once the last has been answered, at 30 Hz at most."""
    arrivals: dict[str, float] = {}
    frame = filled(Image(), image_fields(rgb[..., ::-1], "bgr8"))

    def note(output: str, message: Any) -> None:
        if message.header == frame.header:
            arrivals[output] = time.perf_counter()

    for output, kind in OUTPUTS.items():
        node.create_subscription(kind, f"suplid/{output}", partial(note, output), 5)
    camera = node.create_publisher(Image, "image", 5)
    executor = rclpy.get_global_executor()
    executor.add_node(node)

    def round_trip() -> list[float]:
        arrivals.clear()
        frame.header.stamp, sent = to_time(time.time_ns()), time.perf_counter()
        while len(arrivals) < len(OUTPUTS):
            camera.publish(frame)
            due = time.perf_counter() + RESEND
            while len(arrivals) < len(OUTPUTS) and time.perf_counter() < due:
                executor.spin_once(RESEND / 10)
        time.sleep(max(0, sent + PERIOD - time.perf_counter()))
        return [arrivals[output] - sent for output in OUTPUTS]

    trips = [round_trip() for _ in range(WARM_UP + max(FEWEST, round(seconds / PERIOD)))]
    return dict(zip(OUTPUTS, np.transpose(trips[WARM_UP:]).tolist(), strict=True))


def main() -> None:
    tune_process()
    with ros_node("stopwatch", IN_NAMESPACE) as node:
        print(json.dumps(time_outputs(node, np.load(sys.argv[1]), float(sys.argv[2]))))


if __name__ == "__main__":
    main()
