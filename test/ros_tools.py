"""A real node in its own process, and a real rclpy node beside it that plays camera and viewer."""

import itertools
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from suplid_ros.recordings import drive
from suplid_ros.ros.conversions import to_data, to_time

PATIENCE = 90  # Seconds. Only a failing test waits this long.
BEST_EFFORT = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=5)
_stamps = itertools.count(123_000_000_456, 10**8)


class Process:
    def __init__(self, *command, **options):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            [str(part) for part in command], stdout=self._log, stderr=subprocess.STDOUT, **options
        )

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def wait_for(self, text):
        deadline = time.monotonic() + PATIENCE
        while text not in self.log:
            assert time.monotonic() < deadline, self.log
            assert self.popen.poll() is None or text in self.log, self.log
            time.sleep(0.05)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.send_signal(signal.SIGINT)
        try:
            self.popen.wait(20)
        finally:
            self.popen.kill()


def node_process(namespace, *arguments, **parameters):
    flags = [part for name, value in parameters.items() for part in ("-p", f"{name}:={value}")]
    return Process(
        sys.executable,
        "-m",
        "suplid_ros.ros.main",
        "--ros-args",
        "-r",
        f"__ns:=/{namespace}",
        *flags,
        *arguments,
    )


def fresh_header(stamp=None):
    return Header(stamp=to_time(stamp or next(_stamps)), frame_id="cam_optical")


def image_message(pixels, encoding="rgb8", stamp=None):
    data = to_data(np.ascontiguousarray(pixels).tobytes())
    height, width = pixels.shape[:2]
    return Image(
        header=fresh_header(stamp),
        height=height,
        width=width,
        encoding=encoding,
        step=len(data) // height,
        data=data,
    )


def drive_info():
    """The built-in drive's true calibration."""
    f, x, y = drive.FOCAL_LENGTH, (drive.WIDTH - 1) / 2, (drive.HEIGHT - 1) / 2
    k = [f, 0.0, x, 0.0, f, y, 0.0, 0.0, 1.0]
    return CameraInfo(
        header=fresh_header(),
        width=drive.WIDTH,
        height=drive.HEIGHT,
        k=k,
        distortion_model="plumb_bob",
    )


def pixels_of(image):
    dtype = np.float32 if image.encoding == "32FC1" else np.uint8
    return np.frombuffer(image.data, dtype).reshape(image.height, image.width, -1).squeeze()


def points_of(cloud):
    return np.frombuffer(cloud.data, "<f4").reshape(-1, 3)


class Probe(Node):
    def __init__(self, namespace, context):
        super().__init__("probe", namespace=namespace, context=context)
        self.heard = defaultdict(list)
        self._spinner = SingleThreadedExecutor(context=context)
        self._spinner.add_node(self)
        self.create_subscription(
            DiagnosticArray, "/diagnostics", self.heard["diagnostics"].append, 10
        )

    def listen(self, topic, kind=Image, qos=RELIABLE):
        name = topic if topic.startswith("/") else f"suplid/{topic}"
        return self.create_subscription(kind, name, self.heard[topic].append, qos)

    def until(self, condition, meanwhile=None, period=2.0):
        """Spin until `condition` gives something, calling `meanwhile` once a period."""
        deadline, due = time.monotonic() + PATIENCE, 0
        while not (found := condition()):
            assert time.monotonic() < deadline, f"timed out; the last status was {self.status()}"
            if meanwhile and time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + period
            self._spinner.spin_once(timeout_sec=0.005)
        return found

    def pause(self, seconds, meanwhile=None, period=2.0):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, meanwhile, period)

    def ask(self, camera, message, *topics):
        """Send a frame, again if need be, until each topic has answered it."""

        def answers():
            found = [
                [m for m in self.heard[topic] if header_of(m) == message.header] for topic in topics
            ]
            return all(found) and [messages[-1] for messages in found]

        self.until(camera.get_subscription_count)
        return self.until(answers, lambda: camera.publish(message))

    def status(self):
        own = f"{self.get_namespace()}/suplid:"
        statuses = [
            s
            for report in self.heard["diagnostics"]
            for s in report.status
            if s.name.startswith(own)
        ]
        return statuses[-1] if statuses else None

    def until_status(self, level, text, meanwhile=None):
        self.heard["diagnostics"].clear()
        return self.until(
            lambda: (s := self.status()) and s.level == level and text in s.message and s,
            meanwhile,
            0.3,
        )

    def call(self, kind, service, **fields):
        client = self.create_client(kind, f"suplid/{service}")
        self.until(client.service_is_ready)
        calls = []
        # The first answer is lost if the server has not yet matched this client.
        done = self.until(
            lambda: [c for c in calls if c.done()],
            lambda: calls.append(client.call_async(kind.Request(**fields))),
            15,
        )
        self.destroy_client(client)
        return done[0].result()

    def set(self, **values):
        parameters = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        return self.call(SetParameters, "set_parameters", parameters=parameters).results[-1]

    def transition(self, label):
        request = ChangeState.Request().transition
        request.label = label
        return self.call(ChangeState, "change_state", transition=request).success


def header_of(message):
    return message.markers[0].header if hasattr(message, "markers") else message.header


@contextmanager
def probing(namespace):
    context = rclpy.Context()
    context.init()
    probe = Probe(namespace, context)
    try:
        yield probe
    finally:
        probe.destroy_node()
        context.shutdown()
