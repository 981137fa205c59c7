"""The SupLID lifecycle node: camera in, anomaly mask out."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from suplid_ros.base.errors import explained
from suplid_ros.detection.detector import Detector
from suplid_ros.monitor.monitor import Monitor
from suplid_ros.ros.node.diagnostics import ERROR, WARN, status_name
from suplid_ros.ros.node.parameters import declare_parameters
from suplid_ros.ros.node.pipeline import Pipeline
from suplid_ros.ros.node.publishers import Publishers
from suplid_ros.ros.node.saving import save_body
from suplid_ros.runtime.devices import release_memory
from suplid_ros.runtime.jpeg import PlainCodec, codec_for
from suplid_ros.settings.detector import FLAGGING, Settings
from suplid_ros.settings.node import Parameters

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
CAMERA_POLL, DIAGNOSTICS_PERIOD = 0.1, 0.5  # Seconds.
LAST_FRAME = 10.0  # Seconds that cleaning up waits for the frame in hand to let go of the model.
USUAL_SIZE = (720, 1280)


class SuplidNode(LifecycleNode):
    """Configuring loads the model, activating subscribes, and cleaning up frees the GPU."""

    def __init__(
        self, make_detector: Callable[[Settings], Detector] = Detector, **options: Any
    ) -> None:
        super().__init__("suplid", **options)
        self._make_detector = make_detector
        self.settings = declare_parameters(self)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._monitor: Monitor | None = None
        self._outputs: Publishers | None = None  # rclpy has a `_publishers` of its own.
        self._pipeline: Pipeline | None = None
        self._last_pipeline: Pipeline | None = None
        self._codec = PlainCodec()
        self._setup_problem = ""
        self._reports = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_service(Trigger, "~/save_body", self._save_body)
        # Apart from the services' group, so that these go on while a request is being served.
        self._flowing = MutuallyExclusiveCallbackGroup()
        # The node's own clock stands still under use_sim_time with no /clock.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(CAMERA_POLL, self._follow_camera, self._flowing, steady)
        self.create_timer(DIAGNOSTICS_PERIOD, self._report, self._flowing, steady)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            detector = self._build(self.settings.detector)
        except Exception as error:  # rclpy would swallow it.
            self._setup_problem = explained(error)
            self.get_logger().error(self._setup_problem)
            return FAILURE
        self._setup_problem = ""
        self._monitor = Monitor(detector, self.settings.stream)
        self._outputs = Publishers(self, detector.class_names)
        self._codec = codec_for(detector.device)
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._monitor
        assert self._outputs
        self._pipeline = Pipeline(
            self,
            self._flowing,
            self._monitor,
            self._outputs,
            self._codec,
            lambda: self.settings.node,
        )
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        if pipeline := self._pipeline:
            self._pipeline, self._last_pipeline = None, pipeline
            pipeline.stop()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._last_pipeline:
            self._last_pipeline.join(LAST_FRAME)
        if self._outputs:
            self._outputs.close()
        self._monitor = self._outputs = self._last_pipeline = None
        self._codec = PlainCodec()
        release_memory()
        return SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        if self._pipeline:
            self._pipeline.stop()
        super().destroy_node()
        self._state_machine.destroy_when_not_in_use()  # rclpy forgets it, and it holds the node.

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        """The old detector goes on scoring until the new one is ready, or has been refused."""
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            settings = Parameters.pick(self.settings.values() | changes)
            if monitor := self._monitor:
                changed = settings.detector.differences(self.settings.detector)
                if changed - FLAGGING:
                    monitor.detector = self._build(settings.detector)
                elif changed:
                    monitor.detector = monitor.detector.with_flagging(settings.detector)
                monitor.settings = settings.stream
        except Exception as error:
            return SetParametersResult(successful=False, reason=explained(error))
        self.settings = settings
        return SetParametersResult(successful=True)

    def _save_body(self, *_: Any) -> Trigger.Response:
        monitor = self._monitor
        return save_body(monitor.learnt_mask if monitor else None, self.get_fully_qualified_name())

    def _build(self, settings: Settings) -> Detector:
        def build() -> Detector:
            detector = self._make_detector(settings)
            # Or the next frames would wait while the GPU's kernels are compiled.
            detector.warm_up((self._pipeline and self._pipeline.frame_size) or USUAL_SIZE)
            return detector

        # On a thread that then ends, since its idle OpenMP team would slow the worker's.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(build).result()

    def _follow_camera(self) -> None:
        if pipeline := self._pipeline:
            pipeline.follow_camera()

    def _report(self) -> None:
        if pipeline := self._pipeline:
            status = pipeline.status()
        elif self._setup_problem:
            status = DiagnosticStatus(level=ERROR, message=self._setup_problem)
        else:
            status = DiagnosticStatus(level=WARN, message="Not active, so nothing is detected.")
        status.name = status_name(self.get_fully_qualified_name())
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._reports.publish(report)
