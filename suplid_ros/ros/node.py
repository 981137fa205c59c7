"""The SupLID lifecycle node: camera in, anomaly mask out."""

import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.images.messages import decode_message
from suplid_ros.ros.camera import Camera
from suplid_ros.ros.diagnostics import ERROR, OK, WARN, Diagnostics
from suplid_ros.ros.live import LiveDetector
from suplid_ros.ros.outputs import Outputs
from suplid_ros.ros.parameters import declare_parameters
from suplid_ros.ros.worker import Worker
from suplid_ros.runtime.devices import release_memory

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
CAMERA_POLL, DIAGNOSTICS_PERIOD, LOG_PERIOD = 0.1, 0.5, 10.0  # Seconds.


class SuplidNode(LifecycleNode):
    """Configuring loads the model, activating subscribes, and cleaning up frees the GPU."""

    def __init__(self, **options: Any) -> None:
        super().__init__("suplid", **options)
        self.settings, self.node_settings = declare_parameters(self)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._detector: LiveDetector | None = None
        self._outputs: Outputs | None = None
        self._camera: Camera | None = None
        self._worker: Worker | None = None
        self._diagnostics = Diagnostics()
        self._setup_problem = ""
        self._quiet_until: dict[str, float] = {}
        self._reports = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # The node's own clock stands still under use_sim_time with no /clock.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(CAMERA_POLL, self._follow_camera, clock=steady)
        self.create_timer(DIAGNOSTICS_PERIOD, self._report, clock=steady)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._detector = LiveDetector(self.settings, self._set_setup_problem)
        except Exception as error:  # rclpy would swallow it.
            self._set_setup_problem(_explained(error))
            return FAILURE
        self._setup_problem = ""
        self._outputs = Outputs(self, self._detector.current.class_names)
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._diagnostics = Diagnostics()
        self._worker = Worker(self._process, lambda: self.node_settings.max_rate)
        self._camera = Camera(self, self._on_frame)
        self._follow_camera()
        self.get_logger().info(f"Waiting for images on {self._camera.topic}.")
        self._quiet_until["input"] = time.monotonic() + self.node_settings.input_timeout
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._camera and self._worker:
            self._camera.close()
            self._worker.stop()
        self._camera = self._worker = None
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._outputs:
            self._outputs.close()
        self._detector = self._outputs = None
        release_memory()
        return SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        self._quiet_until["frame"] = math.inf  # The frame in hand has nowhere to go now.
        super().destroy_node()
        self._state_machine.destroy_when_not_in_use()  # rclpy forgets it, and it holds the node.

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            settings = self.settings.pick(self.settings.values() | changes)
            node_settings = self.node_settings.pick(self.node_settings.values() | changes)
            if self._detector and settings != self.settings:
                self._setup_problem = ""
                self._detector.change(settings)
        except Exception as error:
            return SetParametersResult(successful=False, reason=_explained(error))
        self.settings, self.node_settings = settings, node_settings
        return SetParametersResult(successful=True)

    def _follow_camera(self) -> None:
        if self._camera:
            self._camera.refresh(self.node_settings)

    def _on_frame(self, message: Any) -> None:
        if self._worker:
            self._diagnostics.received(self._worker.offer(message))

    def _process(self, message: Any, arrival: float) -> None:
        detector, outputs, camera = self._detector, self._outputs, self._camera
        self._diagnostics.working_since = arrival
        try:
            if detector and outputs and camera and outputs.wanted():
                result = detector.current.detect(decode_message(message))
                detector.frame_size = result.size
                outputs.publish(message.header, result, camera.info, self.node_settings)
                self._diagnostics.scored(arrival)
        except Exception as error:  # Nothing is published for this frame, and the next may be fine.
            self._diagnostics.lost(
                "bad" if isinstance(error, BadFrame) else "failed", _explained(error)
            )
            if camera and self._may_log("frame"):
                self.get_logger().error(f"Skipped a frame from {camera.topic}: {_explained(error)}")
        finally:
            self._diagnostics.working_since = None

    def _report(self) -> None:
        status = DiagnosticStatus(level=WARN, message="Not active, so nothing is detected.")
        if self._camera and self._detector and self._outputs:
            device = str(self._detector.current.device)
            status = self._diagnostics.status(self._camera.topic, self.node_settings, device)
            self._warn_of_silence(self._camera, status.message)
            if problem := self._outputs.ground_problem:
                if status.level == OK:
                    status.level, status.message = WARN, problem
                if self._may_log(problem, period=math.inf):
                    self.get_logger().warning(problem)
        if self._setup_problem:
            status.level, status.message = ERROR, self._setup_problem
        status.name = f"{self.get_fully_qualified_name()}: detector"
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._reports.publish(report)

    def _warn_of_silence(self, camera: Camera, message: str) -> None:
        silence = time.monotonic() - (self._diagnostics.last_arrival or -math.inf)
        if silence > self.node_settings.input_timeout and self._may_log("input"):
            others = ", ".join(camera.others())
            hint = f" There are images on {others}; choose with image:=TOPIC." if others else ""
            self.get_logger().warning(message + hint)

    def _set_setup_problem(self, problem: str) -> None:
        self._setup_problem = problem
        self.get_logger().error(problem)

    def _may_log(self, subject: str, period: float = LOG_PERIOD) -> bool:
        now = time.monotonic()
        if now < self._quiet_until.get(subject, 0):
            return False
        self._quiet_until[subject] = now + period
        return True


def _explained(error: Exception) -> str:
    expected = isinstance(error, SuplidError | OSError)
    return str(error) if expected else f"{type(error).__name__}: {error}"
