"""Score a frame under many settings, running each stage no more often than they differ."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from suplid_ros.detection.detector import Detector
from suplid_ros.detection.result import Mounting, Result
from suplid_ros.images.pixels import Pixels

T = TypeVar("T")


class SharedStages:
    """For one frame, and detectors that all have one model."""

    def __init__(self) -> None:
        self._outputs: dict[Hashable, Any] = {}

    def detect(self, detector: Detector, rgb: Pixels, mounting: Mounting = Mounting()) -> Result:
        return detector.detect(rgb, partial(self._share, detector), mounting)

    def _share(self, detector: Detector, name: str, stage: Callable[[], T]) -> T:
        inputs = _inputs(detector).get(name)
        if inputs is None:
            return stage()
        if (name, inputs) not in self._outputs:
            self._outputs[name, inputs] = stage()
        return self._outputs[name, inputs]


def score_under_each(rgb: Pixels, detectors: Sequence[Detector]) -> Iterator[Result]:
    shared = SharedStages()
    return (shared.detect(detector, rgb) for detector in detectors)


def _inputs(detector: Detector) -> dict[str, Hashable]:
    """All the settings that each slow stage depends on. Any other stage is run every time."""
    settings = detector.settings
    network, slic = settings.input_size, (settings.superpixels, settings.N, settings.preset)
    pooling = network, slic, settings.confidence, detector.embedder.per_pixel
    whole = {"network": network, "slic": slic, "pooling": pooling}
    # Where the far pass looks depends on the network too.
    return whole | {f"far_{name}": (network, inputs) for name, inputs in whole.items()}
