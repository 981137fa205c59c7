"""Overlap reading and writing with the detector, holding only a few frames at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from suplid_ros.base.errors import BadFrame
from suplid_ros.base.threads import ahead
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.result import Result
from suplid_ros.images.pixels import Pixels
from suplid_ros.recordings.frames import Frame

T = TypeVar("T")


def decoded(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Pixels | BadFrame]]:
    return ahead((frame, _attempt(frame.decode)) for frame in ahead(frames))


def scored(
    frames: Iterable[Frame], detector: Detector
) -> Iterator[tuple[Frame, Result | BadFrame]]:
    """Each frame with its result, or with the reason that it has none."""
    for frame, rgb in decoded(frames):
        yield frame, rgb if isinstance(rgb, BadFrame) else _attempt(_detect, detector, rgb)


def _detect(detector: Detector, rgb: Pixels) -> Result:
    result = detector.detect(rgb)
    # Read here, since torch on a second thread starts a second OpenMP team, which slows both.
    _ = result.regions, result.peak
    return result


def _attempt(function: Callable[..., T], *arguments: Any) -> T | BadFrame:
    try:
        return function(*arguments)
    except BadFrame as error:
        return error.with_traceback(None)
