"""What an active node does: take in its camera's frames, score the newest, and publish."""

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from suplid_ros.base.errors import explained
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.result import Mounting, Result
from suplid_ros.geometry.clearing import clearing_problem
from suplid_ros.images.fields import Fields, header_fields
from suplid_ros.images.messages import in_channel_order
from suplid_ros.images.pixels import Pixels, Size, size_of
from suplid_ros.monitor.monitor import Monitor
from suplid_ros.monitor.observation import Observation
from suplid_ros.outputs.table import OUTPUTS, Options, mask_fields
from suplid_ros.ros.node.camera import Camera
from suplid_ros.ros.node.diagnostics import OK, WARN, Diagnostics
from suplid_ros.ros.node.publishers import Publishers
from suplid_ros.ros.node.unpacker import UndecodedFrame, Unpacker
from suplid_ros.ros.node.worker import Worker
from suplid_ros.runtime.jpeg import PlainCodec
from suplid_ros.settings.node import NodeSettings

LOG_PERIOD = 10.0  # Seconds before the same kind of trouble is logged again.
NO_ODOMETRY = "None, so nothing is remembered and velocities are relative. See odom_topic."


class Publication(NamedTuple):
    observation: Observation
    topics: list[str]


class Pipeline:
    """Lasts from activation to deactivation."""

    def __init__(
        self,
        node: Node,
        group: CallbackGroup,
        monitor: Monitor,
        publishers: Publishers,
        codec: PlainCodec,
        settings: Callable[[], NodeSettings],
    ) -> None:
        self._log, self._monitor, self._settings = node.get_logger(), monitor, settings
        self._publishers, self._codec = publishers, codec
        self.frame_size: Size | None = None
        self._diagnostics = Diagnostics()
        self._ground_problem = ""  # Why the ground topics are silent although someone listens.
        self._ground_values: dict[str, str] = {}
        self._quiet_until = {"input": time.monotonic() + settings().input_timeout}
        self._stopped = False
        # Stopping takes all, so it cannot land in the middle of subscribing or of publishing.
        self._subscribing, self._publishing, self._painting = (threading.Lock() for _ in range(3))
        self._worker = Worker(self._process, lambda: settings().max_rate, "suplid-worker")
        # Overlays are large and only for looking at, so the next mask does not wait for them.
        self._painter = Worker(self._paint, lambda: 0, "suplid-painter")
        self._unpacker = Unpacker(self._on_frame, codec.decode)
        self._camera = Camera(node, self._unpacker.take, group)
        self.follow_camera()
        self._log.info(f"Waiting for images on {self._camera.topic}.")

    def follow_camera(self) -> None:
        with self._subscribing:
            if not self._stopped:
                self._camera.refresh(self._settings(), self._monitor.settings)

    def stop(self) -> None:
        """Nothing is published once this returns. It does not wait for the frame in hand."""
        with self._subscribing, self._publishing, self._painting:
            self._stopped = True
            self._camera.close()
        self._unpacker.stop()
        self._worker.stop()
        self._painter.stop()

    def join(self, seconds: float) -> None:
        """After `stop`. Each of these threads keeps the model in memory until it ends."""
        for thread in (self._worker, self._painter, self._unpacker):
            thread.join(seconds)

    def status(self) -> DiagnosticStatus:
        """Also logs whatever needs the user's attention."""
        device, in_hand = str(self._monitor.detector.device), self._worker.in_hand
        status = self._diagnostics.status(
            self._camera.topic, self._settings(), device, self._publishers.wanted(), in_hand
        )
        status.values += [KeyValue(key=k, value=v) for k, v in self._ground_values.items()]
        if self._diagnostics.is_stalled(in_hand, self._settings()):
            if self._may_log("stall"):
                self._log.error(f"{status.message} It is in {self._worker.whereabouts()}.")
        else:
            self._warn_of_silence(status.message)
        if problem := self._ground_problem:
            if status.level == OK:
                status.level, status.message = WARN, problem
            if self._may_log(problem, period=math.inf):
                self._log.warning(problem)
        return status

    def _on_frame(self, frame: UndecodedFrame) -> None:
        self._diagnostics.received(self._worker.offer(frame))

    def _process(self, frame: UndecodedFrame, arrival: float) -> None:
        try:
            if wanted := self._publishers.wanted():
                self._answer(self._observe(frame, "mask" in wanted), wanted)
                self._diagnostics.scored(arrival)
            else:
                self._diagnostics.counts.unheard += 1
        except Exception as error:  # Nothing is published for this frame, and the next may be fine.
            self._lose(error)

    def _paint(self, publication: Publication, _: float) -> None:
        try:
            self._publish(publication, self._painting)
        except Exception as error:
            self._diagnostics.counts.scored -= 1
            self._lose(error)

    def _lose(self, error: Exception) -> None:
        self._diagnostics.lost(error)
        if not self._stopped and self._may_log("frame"):
            self._log.error(f"Skipped a frame from {self._camera.topic}: {explained(error)}")

    def _observe(self, frame: UndecodedFrame, with_mask: bool) -> Observation:
        def detect(detector: Detector, rgb: Pixels, mounting: Mounting) -> Result:
            result = detector.detect(rgb, mounting=mounting)
            if with_mask:
                fields = mask_fields(result) | {"header": header_fields(*frame.header)}
                self._send("mask", fields, self._publishing)
            return result

        settings = self._monitor.settings
        pixels = in_channel_order(frame.decode, settings.channel_order)
        self.frame_size = size_of(pixels)
        return self._monitor.update(
            self._camera.sensors.frame(pixels, *frame.header, settings), detect
        )

    def _answer(self, observation: Observation, wanted: list[str]) -> None:
        overlays = [name for name in wanted if OUTPUTS[name].is_overlay]
        others = [name for name in wanted if name not in ("mask", *overlays)]
        self._publish(Publication(observation, others), self._publishing)
        if overlays:
            self._painter.offer(Publication(observation, overlays))
        self._ground_problem = _ground_problem(observation, wanted)
        self._ground_values = _ground_values(observation)

    def _publish(self, publication: Publication, turn: threading.Lock) -> None:
        observation, topics = publication
        class_names = self._monitor.detector.class_names
        options = Options(self._settings().obstacle_height, self._codec.encode, class_names)
        for name in topics:
            if (fields := OUTPUTS[name].fields(observation, options)) is not None:
                self._send(name, fields, turn)

    def _send(self, name: str, fields: Fields, turn: threading.Lock) -> None:
        message = self._publishers.message(name, fields)
        with turn:
            if not self._stopped:
                self._publishers.publish(name, message)

    def _warn_of_silence(self, message: str) -> None:
        silence = time.monotonic() - (self._diagnostics.last_arrival or -math.inf)
        if silence > self._settings().input_timeout and self._may_log("input"):
            self._log.warning(f"{message} {self._camera.advice()}".strip())

    def _may_log(self, subject: str, period: float = LOG_PERIOD) -> bool:
        now = time.monotonic()
        if now < self._quiet_until.get(subject, 0):
            return False
        self._quiet_until[subject] = now + period
        return True


def _ground_problem(observation: Observation, heard: list[str]) -> str:
    """Why a ground topic that has a listener can tell it nothing. Empty if all is well."""
    ground = observation.ground
    if ground.problem:
        is_missed = any(OUTPUTS[name].needs_ground for name in heard)
        return f"No objects in metres. {ground.problem}" * is_missed
    why = clearing_problem(ground.view) if "clearing" in heard else ""
    return why and f"Nothing is ever cleared. {why}"


def _ground_values(observation: Observation) -> dict[str, str]:
    ground = observation.ground
    return {
        "objects": str(len(observation.objects)),
        "geometry": ground.problem or "known",
        "odometry": "in use" if ground.has_odometry else NO_ODOMETRY,
        "pitch_degrees": f"{math.degrees(ground.pitch):.2f}",
    }
