"""Get a frame to the device, through its computation and back: on a GPU, as one CUDA graph."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Generic

import torch

from suplid_ros.base.errors import SuplidError
from suplid_ros.images.pixels import Pixels
from suplid_ros.runtime.devices import is_out_of_memory, release_memory
from suplid_ros.runtime.graphs import FrameGraph, Named, Step
from suplid_ros.runtime.transfers import upload_all

GRAPHS_KEPT = 3  # Each holds the memory of one run's computation.


class Runner(Generic[Named]):
    """Runs a step on frames: on a GPU, through graphs kept for the frame sizes last used."""

    def __init__(self, device: torch.device, graphable: bool) -> None:
        self._device, self._records = device, graphable and device.type == "cuda"
        self._graphs: OrderedDict[tuple[int, ...], FrameGraph[Named] | None] = OrderedDict()
        self._turn = threading.Lock()

    @torch.no_grad()
    def run(
        self, step: Step[Named], frames: Sequence[Pixels], eagerly: bool = False
    ) -> list[Named]:
        """The frames are of one size.

        Every call that is not `eagerly` must pass the same step, since graphs are kept.
        """
        try:
            if self._records and not eagerly:
                return self._replay(step, frames)
            return step(upload_all(frames, self._device))
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        self.free_memory()  # Out here, the traceback no longer holds the frame's tensors.
        raise SuplidError(f"{self._device} ran out of memory. Lower input_size or N, or free some.")

    def free_memory(self) -> None:
        with self._turn:
            self._graphs.clear()
        release_memory()

    def _replay(self, step: Step[Named], frames: Sequence[Pixels]) -> list[Named]:
        """A size is recorded the second time it is seen, so a folder of odd photos records none."""
        with self._turn, torch.cuda.device(self._device):
            shape = len(frames), *frames[0].shape
            seen = shape in self._graphs
            graph = self._graphs[shape] = self._graphs.pop(shape, None)
            if len(self._graphs) > GRAPHS_KEPT:
                self._graphs.popitem(last=False)
            if not seen:
                return step(upload_all(frames, self._device))
            if graph is None:
                graph = self._graphs[shape] = FrameGraph(step, frames, self._device)
            return graph(frames)
