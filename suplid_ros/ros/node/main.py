"""The `suplid_node` executable: one node, or one for each camera around a shared model."""

import argparse
import logging
import os
import queue
import signal
import sys
import threading
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.interpreter import enter_active_venv, require_libraries, require_ros
from suplid_ros.base.process import tune_process

GRACE = 1.0  # Seconds that leaving the ROS graph may take.


def main() -> None:
    """The main thread only waits, so a signal is answered at once whatever else is going on."""
    endings: queue.SimpleQueue[int] = queue.SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: endings.put(0))
    try:
        enter_active_venv()
        require_libraries()
        require_ros()
    except SuplidError as error:
        sys.exit(str(error))
    tune_process()
    process = NodeProcess()
    threading.Thread(target=lambda: endings.put(process.run()), daemon=True).start()
    while endings.empty():  # A signal that lands on another thread does not wake a bare get().
        threading.Event().wait(0.05)
    status = endings.get()
    leaving = threading.Thread(target=process.leave, daemon=True)
    leaving.start()
    leaving.join(GRACE)
    sys.stdout.flush()
    # A frame or a download cannot be interrupted, and Python's own exit would abort inside torch.
    os._exit(status)


class NodeProcess:
    def __init__(self) -> None:
        self._leaving = False
        self._stopped = threading.Event()
        self._nodes: list[Any] = []
        self._executor: Any = None

    def run(self) -> int:
        try:
            return self._start_and_spin()
        except SystemExit as stop:
            return int(stop.code or 0)
        except Exception as error:
            if not self._leaving:
                # rclpy's own errors, such as an unreadable params file, say enough by themselves.
                print(f"suplid_node: {error}", file=sys.stderr)
            return 1
        finally:
            self._stopped.set()

    def leave(self) -> None:
        """Leave the graph. Fast DDS gives its shared memory back only when every handle is gone."""
        self._leaving = True
        logging.disable()
        if self._executor is not None:
            self._executor.shutdown(GRACE / 4)
            self._stopped.wait(GRACE / 4)
            for node in self._nodes:
                node.destroy_node()
            self._executor.context.try_shutdown()

    def _start_and_spin(self) -> int:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
        from rclpy.utilities import remove_ros_args

        cameras = _parse(remove_ros_args()[1:]).cameras
        from suplid_ros.ros.node.executor import NodeExecutor
        from suplid_ros.ros.node.lifecycle import SUCCESS, SuplidNode

        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        self._executor = NodeExecutor(self._log_error)
        for camera in cameras or [None]:
            remap = ["--ros-args", "-r", f"__ns:=/{camera.strip('/')}"] if camera else []
            self._nodes.append(SuplidNode(cli_args=remap))
            self._executor.add_node(self._nodes[-1])
        _log_through(self._nodes[0].get_logger())
        for node in self._nodes:
            if node.settings.node.autostart:
                if node.trigger_configure() != SUCCESS:
                    return 1
                node.trigger_activate()
        while not self._leaving:
            self._executor.spin_once()
        return 0

    def _log_error(self, error: BaseException) -> None:
        """Such as a request for a transition that does not exist."""
        if not self._leaving:
            self._nodes[0].get_logger().error(str(error), throttle_duration_sec=1.0)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="suplid_node",
        description="Publish anomaly masks for a camera.",
        epilog="example: suplid_node --ros-args -r image:=/camera/image_raw -p k:=200",
    )
    parser.add_argument(
        "--cameras", nargs="+", metavar="NAMESPACE", help="run a node in each, sharing one model"
    )
    return parser.parse_args(arguments)


def _log_through(ros_logger: Any) -> None:
    class Bridge(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            # rclpy ties each line of code to one severity.
            if record.levelno > logging.INFO:
                ros_logger.warning(record.getMessage())
            else:
                ros_logger.info(record.getMessage())

    package = logging.getLogger("suplid_ros")
    package.addHandler(Bridge())
    package.setLevel(logging.INFO)
    package.propagate = False


if __name__ == "__main__":
    main()
