"""A real node in its own process, and a real rclpy node beside it that plays camera and viewer."""

import atexit
import itertools
import os
import re
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from suplid_ros.recordings.records import CAMERA_INFO
from suplid_ros.ros.conversions import to_data, to_time

from making import ROS2, camera_info
from waiting import PATIENCE, Process

BEST_EFFORT = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=5)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_stamps = itertools.count(123_000_000_456, 10**8)


def node_process(namespace, *arguments, env=None, **parameters):
    flags = [part for name, value in parameters.items() for part in ("-p", f"{name}:={value}")]
    return Process(
        sys.executable,
        "-m",
        "suplid_ros.ros.node.main",
        "--ros-args",
        "-r",
        f"__ns:=/{namespace}",
        *flags,
        *arguments,
        env=os.environ | (env or {}),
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


def drive_info(turns=0):
    """The built-in drive's true calibration."""
    return deserialize_message(
        bytes(ROS2.serialize_cdr(camera_info(turns=turns), CAMERA_INFO)), CameraInfo
    )


def shared_memory_of(process):
    """The Fast DDS segments that a process has mapped."""
    maps = Path(f"/proc/{process}/maps").read_text()
    return set(
        map(Path, re.findall(r"/dev/shm/fast(?:rtps|dds)_[0-9a-f]{16}$", maps, re.MULTILINE))
    )


def pixels_of(image):
    dtype = np.float32 if image.encoding == "32FC1" else np.uint8
    return np.frombuffer(image.data, dtype).reshape(image.height, image.width, -1).squeeze()


def points_of(cloud):
    return np.frombuffer(cloud.data, "<f4").reshape(-1, cloud.point_step // 4)[:, :3]


class Probe(Node):
    def __init__(self, namespace, context):
        super().__init__("probe", namespace=namespace, context=context)
        self.heard = defaultdict(list)
        self._matched, self._clients_by_service = set(), {}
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

    def until_matched(self, camera, *topics):
        """Until the node takes from the camera, and says that it has listeners on the topics."""
        self.until(camera.get_subscription_count)
        if not self._matched >= set(topics):
            self.heard["diagnostics"].clear()
            self.until(lambda: set(self.value("listeners").split()) >= set(topics))
            self._matched |= set(topics)

    def ask(self, camera, message, *topics, resend=True):
        """Each topic's answer to a frame. A best-effort hop may lose it, so it can be resent."""

        def answers():
            found = [
                [m for m in self.heard[topic] if header_of(m) == message.header] for topic in topics
            ]
            return all(found) and [messages[-1] for messages in found]

        self.until_matched(camera, *topics)
        return self.until(answers, lambda: camera.publish(message), 5.0 if resend else PATIENCE)

    def value(self, key):
        """From the node's latest diagnostics."""
        status = self.status()
        return {pair.key: pair.value for pair in status.values}.get(key, "") if status else ""

    def counts(self):
        names = "received", "scored", "skipped", "unheard", "bad", "blind", "failed"
        counts = {name: int(self.value(f"{name}_frames") or 0) for name in names}
        return {name: count for name, count in counts.items() if count}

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

    def request(self, kind, service, **fields):
        """Gives the future answer, once the node has been seen to answer this client."""
        if service not in self._clients_by_service:
            self._clients_by_service[service] = client = self.create_client(
                kind, f"suplid/{service}"
            )
            self.until(client.service_is_ready)
            # An answer is lost if the server has not yet matched the client. An empty request
            # changes nothing, so it can be sent until one comes back.
            empty = kind.Request()
            if kind is ChangeState:
                empty.transition.label = "none"
            calls = []
            self.until(
                lambda: any(call.done() for call in calls),
                lambda: calls.append(client.call_async(empty)),
                1.0,
            )
        return self._clients_by_service[service].call_async(kind.Request(**fields))

    def answer(self, future):
        self.until(future.done)
        return future.result()

    def call(self, kind, service, **fields):
        return self.answer(self.request(kind, service, **fields))

    def start_setting(self, **values):
        parameters = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        return self.request(
            SetParametersAtomically, "set_parameters_atomically", parameters=parameters
        )

    def set(self, **values):
        return self.answer(self.start_setting(**values)).result

    def transition(self, label):
        request = ChangeState.Request().transition
        request.label = label
        return self.call(ChangeState, "change_state", transition=request).success


def header_of(message):
    return message.markers[0].header if hasattr(message, "markers") else message.header


@cache
def shared_context():
    """One DDS participant serves every test, since discovering a new one can take seconds."""
    context = rclpy.Context()
    context.init()
    atexit.register(context.shutdown)
    return context


@contextmanager
def probing(namespace):
    probe = Probe(namespace, shared_context())
    try:
        yield probe
    finally:
        probe.destroy_node()
