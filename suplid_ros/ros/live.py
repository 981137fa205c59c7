"""Change the detector while frames keep flowing."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from suplid_ros.detection.detector import Detector
from suplid_ros.settings.detector import Settings

USUAL_SIZE = (720, 1280)


class LiveDetector:
    """`current` keeps running until its successor has been built and warmed up."""

    def __init__(self, settings: Settings, on_failure: Callable[[str], None]) -> None:
        self.current = self._newest = _build(settings)
        self.frame_size = USUAL_SIZE
        self._on_failure = on_failure
        self._swapping = threading.Lock()
        self.current.warm_up(USUAL_SIZE)  # Or a bag's first seconds would pass while we compile.

    def change(self, settings: Settings) -> None:
        """Raises at once if the settings or their files are bad."""
        successor = self._newest = _build(settings)
        if successor.device.type == "cpu":  # There is nothing to warm up.
            self.current = successor
        else:
            threading.Thread(target=self._warm_and_swap, args=(successor,), daemon=True).start()

    def _warm_and_swap(self, successor: Detector) -> None:
        with self._swapping:
            try:
                if successor is self._newest:  # Of several quick changes, only the last matters.
                    successor.warm_up(self.frame_size)
                if successor is self._newest:
                    self.current = successor
            except Exception as error:
                self._newest = self.current
                self._on_failure(
                    f"The new settings failed to start, so the old ones still run: {error}"
                )


def _build(settings: Settings) -> Detector:
    """On a thread that then ends, since an idle OpenMP team would slow the worker's."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(Detector, **settings.values()).result()
