"""Get a frame to the device, through its computation and back: on a GPU, as one CUDA graph."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.images.pixels import Pixels
from suplid_ros.runtime.devices import is_out_of_memory, release_memory
from suplid_ros.runtime.transfers import upload

Named = TypeVar("Named", bound=tuple[Tensor, ...])  # A NamedTuple of tensors.
Step = Callable[[Tensor], Named]

GRAPHS_KEPT = 3  # Each holds the memory of one frame's computation.
_recording = threading.Lock()  # torch records one graph at a time in a process.


class FrameGraph(Generic[Named]):
    """`step` recorded for one frame size."""

    def __init__(self, step: Step[Named], rgb: Pixels, device: torch.device) -> None:
        self._input = upload(rgb, device)
        self._staging = torch.empty(rgb.shape, dtype=torch.uint8, pin_memory=True)
        self._graph = torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream(device)
        with _recording:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                step(self._input)  # Compiling and tuning cannot happen while recording.
            # thread_local lets another detector run meanwhile.
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._outputs = step(self._input)

    def __call__(self, rgb: Pixels) -> Named:
        # In bands, so that one is on its way to the GPU while the next is being staged.
        source = upload(rgb, torch.device("cpu"))
        bands = (tensor.chunk(4) for tensor in (source, self._staging, self._input))
        for band, staged, target in zip(*bands, strict=True):
            target.copy_(staged.copy_(band), non_blocking=True)
        self._graph.replay()
        # Copied, because the next replay overwrites them.
        outputs = type(self._outputs)(*(output.clone() for output in self._outputs))
        torch.cuda.current_stream().synchronize()
        return outputs


class Runner(Generic[Named]):
    """Runs a step on frames: on a GPU, through graphs kept for the frame sizes last used."""

    def __init__(self, device: torch.device, graphable: bool) -> None:
        self._device, self._records = device, graphable and device.type == "cuda"
        self._graphs: OrderedDict[tuple[int, ...], FrameGraph[Named] | None] = OrderedDict()
        self._turn = threading.Lock()

    @torch.no_grad()
    def run(self, step: Step[Named], rgb: Pixels, eagerly: bool = False) -> Named:
        """Every call that is not `eagerly` must pass the same step, since graphs are kept."""
        try:
            if self._records and not eagerly:
                return self._replay(step, rgb)
            return step(upload(rgb, self._device))
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        self.free_memory()  # Out here, the traceback no longer holds the frame's tensors.
        raise SuplidError(f"{self._device} ran out of memory. Lower input_size or N, or free some.")

    def free_memory(self) -> None:
        with self._turn:
            self._graphs.clear()
        release_memory()

    def _replay(self, step: Step[Named], rgb: Pixels) -> Named:
        """A size is recorded the second time it is seen, so a folder of odd photos records none."""
        with self._turn, torch.cuda.device(self._device):
            seen = rgb.shape in self._graphs
            graph = self._graphs[rgb.shape] = self._graphs.pop(rgb.shape, None)
            if len(self._graphs) > GRAPHS_KEPT:
                self._graphs.popitem(last=False)
            if not seen:
                return step(upload(rgb, self._device))
            if graph is None:
                graph = self._graphs[rgb.shape] = FrameGraph(step, rgb, self._device)
            return graph(rgb)
