"""An executor whose frames and diagnostics keep flowing while a request is being served."""

import threading
from collections.abc import Callable
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.executors import ShutdownException, SingleThreadedExecutor, TimeoutException
from rclpy.service import Service


class NodeExecutor(SingleThreadedExecutor):
    """Serves each request on a thread of its own, and takes in messages on the spinning thread.

    Changing k or configuring can take seconds, and the caller must still hear whether it worked.
    rclpy's multi-threaded executor would allow that too, but hands every frame to another thread.
    A node's services share one callback group, so they still run one at a time.
    """

    def __init__(self, on_error: Callable[[BaseException], None], context: Any = None) -> None:
        super().__init__(context=context)
        self._on_error = on_error

    def spin_once(self, timeout_sec: float | None = None) -> None:
        try:
            handler, entity, _ = self.wait_for_ready_callbacks(timeout_sec)
        except (ShutdownException, TimeoutException):
            return
        except InvalidHandle:  # A request has just destroyed something that was being waited on.
            return
        if isinstance(entity, Service):
            threading.Thread(target=self._run, args=(handler,), daemon=True).start()
        else:
            self._run(handler)

    def _run(self, handler: Any) -> None:
        handler()
        if (error := handler.exception()) is not None:
            self._on_error(error)
