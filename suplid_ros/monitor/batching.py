"""Score a recording's frames several at a time, while the Monitor still takes them one by one."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, Generic, TypeVar

from suplid_ros.base.errors import SuplidError
from suplid_ros.camera.frame import Frame
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.result import Mounting, Result
from suplid_ros.detection.stages import Scored
from suplid_ros.images.pixels import Pixels

Item = TypeVar("Item", bound=tuple[Any, object])  # Anything, and then perhaps a Frame.


class Batches(Generic[Item]):
    """Iterate over this, and give its `detect` to the Monitor."""

    def __init__(self, items: Iterable[Item], size: int) -> None:
        self._items, self._size = iter(items), size
        self._waiting: list[Pixels] = []  # The rest of the batch, until it has been tried.
        self._scored: dict[tuple[int, int], Scored] = {}  # By the pixels' identity, and the turns.

    def __iter__(self) -> Iterator[Item]:
        while batch := list(islice(self._items, self._size)):
            self._waiting = [frame.pixels for _, frame in batch if isinstance(frame, Frame)]
            self._scored = {}
            yield from batch

    def detect(self, detector: Detector, rgb: Pixels, mounting: Mounting) -> Result:
        waiting, self._waiting = self._waiting, []
        # A 16-bit frame reaches the detector as another array, and so is scored alone.
        alike = [each for each in waiting if (each.shape, each.dtype) == (rgb.shape, rgb.dtype)]
        if len(alike) > 1:
            with suppress(SuplidError, MemoryError):  # There may be memory for one at a time.
                keys = [(id(each), mounting.turns) for each in alike]
                self._scored = dict(
                    zip(keys, detector.score_all(alike, mounting.turns), strict=True)
                )
        if scored := self._scored.pop((id(rgb), mounting.turns), None):
            return detector.result(rgb, scored, mounting)
        return detector.detect(rgb, mounting=mounting)
