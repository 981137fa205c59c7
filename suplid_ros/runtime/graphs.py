"""A step over a stack of frames, recorded as one CUDA graph."""

import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor

from suplid_ros.images.pixels import Pixels
from suplid_ros.runtime.transfers import upload, upload_all

Named = TypeVar("Named", bound=tuple[Tensor, ...])  # A NamedTuple of tensors.
Step = Callable[[Tensor], list[Named]]  # From n x H x W x 3 frames to what each one gives.
# torch records one graph at a time in a process, and waiting for the whole GPU would spoil it.
RECORDING = threading.Lock()
_this_thread = threading.local()


def held_by_graph(cached: Tensor) -> Tensor:
    """For a tensor from a cache. A graph keeps only its address, so it must outlive the cache."""
    getattr(_this_thread, "held", []).append(cached)
    return cached


class FrameGraph(Generic[Named]):
    """`step` recorded for one number and size of frames."""

    def __init__(self, step: Step[Named], frames: Sequence[Pixels], device: torch.device) -> None:
        self._input = upload_all(frames, device)
        self._staging = torch.empty(self._input.shape, dtype=torch.uint8, pin_memory=True)
        self._graph = torch.cuda.CUDAGraph()
        self._held: list[Tensor] = []
        stream = torch.cuda.Stream(device)
        with RECORDING:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                step(self._input)  # Compiling and tuning cannot happen while recording.
            _this_thread.held = self._held
            try:
                # thread_local lets another detector run meanwhile.
                with torch.cuda.graph(
                    self._graph, stream=stream, capture_error_mode="thread_local"
                ):
                    self._outputs = step(self._input)
            finally:
                del _this_thread.held

    def __call__(self, frames: Sequence[Pixels]) -> list[Named]:
        for rgb, staging, target in zip(frames, self._staging, self._input, strict=True):
            # In bands, so that one is on its way to the GPU while the next is being staged.
            source = upload(rgb, torch.device("cpu"))
            bands = (tensor.chunk(4) for tensor in (source, staging, target))
            for band, staged, place in zip(*bands, strict=True):
                place.copy_(staged.copy_(band), non_blocking=True)
        self._graph.replay()
        # Copied, because the next replay overwrites them.
        outputs = [type(named)(*(part.clone() for part in named)) for named in self._outputs]
        torch.cuda.current_stream().synchronize()
        return outputs
