"""What an active node does: take in its camera's frames, score the newest, and publish."""

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from std_msgs.msg import Header

from suplid_ros.base.errors import explained
from suplid_ros.images.messages import in_channel_order
from suplid_ros.images.pixels import Size, size_of
from suplid_ros.ros.camera import Camera
from suplid_ros.ros.conversions import to_time
from suplid_ros.ros.diagnostics import OK, WARN, Diagnostics
from suplid_ros.ros.outputs import OVERLAYS, Outputs
from suplid_ros.ros.unpacker import Shot, Unpacker
from suplid_ros.ros.worker import Worker
from suplid_ros.settings.node import NodeSettings
from suplid_ros.stream.monitor import Monitor
from suplid_ros.stream.observation import Observation

LOG_PERIOD = 10.0  # Seconds before the same kind of trouble is logged again.


class Answer(NamedTuple):
    header: Header
    observation: Observation
    topics: list[str]


class Watch:
    """Lasts from activation to deactivation."""

    def __init__(
        self,
        node: Node,
        group: CallbackGroup,
        monitor: Monitor,
        outputs: Outputs,
        settings: Callable[[], NodeSettings],
    ) -> None:
        self._log, self._monitor, self._outputs, self._settings = (
            node.get_logger(),
            monitor,
            outputs,
            settings,
        )
        self.frame_size: Size | None = None
        self._diagnostics = Diagnostics()
        self._ground_problem = ""  # Why the ground topics are silent although someone listens.
        self._quiet_until = {"input": time.monotonic() + settings().input_timeout}
        self._stopped = False
        # Stopping takes all, so it cannot land in the middle of subscribing or of publishing.
        self._subscribing, self._publishing, self._painting = (threading.Lock() for _ in range(3))
        self._worker = Worker(self._process, lambda: settings().max_rate, "suplid-worker")
        # Overlays are large and only for looking at, so the next mask does not wait for them.
        self._painter = Worker(self._paint, lambda: 0, "suplid-painter")
        self._unpacker = Unpacker(self._on_frame, outputs.codec.decode)
        self._camera = Camera(node, self._unpacker.take, group)
        self.follow_camera()
        self._log.info(f"Waiting for images on {self._camera.topic}.")

    def follow_camera(self) -> None:
        with self._subscribing:
            if not self._stopped:
                self._camera.refresh(self._settings())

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
            self._camera.topic, self._settings(), device, self._outputs.wanted(), in_hand
        )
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

    def _on_frame(self, shot: Shot) -> None:
        self._diagnostics.received(self._worker.offer(shot))

    def _process(self, shot: Shot, arrival: float) -> None:
        try:
            if wanted := self._outputs.wanted():
                header = Header(stamp=to_time(shot.header.stamp), frame_id=shot.header.frame_id)
                self._answer(Answer(header, self._observe(shot), wanted))
                self._diagnostics.scored(arrival)
                self._monitor.catch_up()
            else:
                self._diagnostics.counts.unheard += 1
        except Exception as error:  # Nothing is published for this frame, and the next may be fine.
            self._lose(error)

    def _paint(self, answer: Answer, _: float) -> None:
        try:
            self._publish(answer, self._painting)
        except Exception as error:
            self._diagnostics.counts.scored -= 1
            self._lose(error)

    def _lose(self, error: Exception) -> None:
        self._diagnostics.lost(error)
        if not self._stopped and self._may_log("frame"):
            self._log.error(f"Skipped a frame from {self._camera.topic}: {explained(error)}")

    def _observe(self, shot: Shot) -> Observation:
        settings, (stamp, frame_id) = self._monitor.settings, shot.header
        pixels = in_channel_order(shot.decode, settings.channel_order)
        self.frame_size = size_of(pixels)
        geometry = self._camera.rig.geometry(frame_id, stamp, settings.ground_frame)
        return self._monitor.update(pixels, stamp, geometry)

    def _answer(self, answer: Answer) -> None:
        _, observation, wanted = answer
        others = [name for name in wanted if name not in OVERLAYS]
        self._publish(answer._replace(topics=others), self._publishing)
        if overlays := [name for name in wanted if name in OVERLAYS]:
            _ = observation.result.regions  # Found here, so that one thread alone runs torch.
            self._painter.offer(answer._replace(topics=overlays))
        self._ground_problem = self._outputs.ground_problem(observation, wanted)

    def _publish(self, answer: Answer, turn: threading.Lock) -> None:
        header, observation, topics = answer
        height = self._settings().obstacle_height
        for name in topics:
            message = self._outputs.message(name, header, observation, height)
            with turn:
                if message is not None and not self._stopped:
                    self._outputs.publish(name, message)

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
