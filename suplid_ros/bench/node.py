"""Time the real node, here, from a camera in another process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import rclpy
from rclpy.logging import LoggingSeverity
from rclpy.signals import SignalHandlerOptions

from suplid_ros.base.errors import SuplidError
from suplid_ros.bench.stopwatch import IN_NAMESPACE
from suplid_ros.bench.stream import stream_settings
from suplid_ros.detection.detector import Detector
from suplid_ros.images.pixels import Pixels
from suplid_ros.ros.isolation import stay_on_loopback
from suplid_ros.ros.node.executor import NodeExecutor
from suplid_ros.ros.node.lifecycle import SuplidNode
from suplid_ros.ros.transport import large_frame_environment

PATIENCE = 120.0  # Seconds, beyond those asked for.
PARAMETERS = ("camera_height", "focal_length", "frozen_after")


def time_node(detector: Detector, rgb: Pixels, seconds: float) -> dict[str, list[float]]:
    """By output, the seconds from sending each frame to hearing back."""
    _set_up_dds()
    context = rclpy.Context()
    stream = stream_settings(rgb).values()
    arguments = [*IN_NAMESPACE, "-p", "reliability:=reliable"]
    arguments += [part for name in PARAMETERS for part in ("-p", f"{name}:={stream[name]}")]
    rclpy.init(args=arguments, context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = SuplidNode(lambda _: detector, context=context)
    try:
        node.get_logger().set_level(LoggingSeverity.ERROR)
        executor = NodeExecutor(lambda error: node.get_logger().error(str(error)), context)
        executor.add_node(node)
        node.trigger_configure()
        node.trigger_activate()
        return _run_stopwatch(executor, rgb, seconds)
    finally:
        node.destroy_node()
        context.try_shutdown()


def _run_stopwatch(executor: NodeExecutor, rgb: Pixels, seconds: float) -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as printed:
        np.save(frame := Path(folder) / "frame.npy", rgb)
        command = [sys.executable, "-m", "suplid_ros.bench.stopwatch", str(frame), str(seconds)]
        deadline = time.monotonic() + seconds + PATIENCE
        with subprocess.Popen(command, stdout=printed) as camera:
            try:
                while camera.poll() is None and time.monotonic() < deadline:
                    executor.spin_once(0.1)
            finally:
                camera.terminate()
        if camera.returncode:
            raise SuplidError("The node could not be timed. Run `suplid doctor`, or add --no-node.")
        printed.seek(0)
        return dict(json.loads(printed.readlines()[-1]))  # DDS may have printed before it.


@cache
def _set_up_dds() -> None:
    stay_on_loopback()
    os.environ.update(large_frame_environment(os.environ))
