"""Time a function, and find the memory it needs."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

FEWEST_RUNS, MOST_RUNS = 3, 300
SLOW = 0.6  # Seconds, past which one run is enough.
Timed = dict[str, Callable[[], Any]]  # What to time, by name.


@dataclass(frozen=True)
class Timing:
    median_ms: float
    p99_ms: float
    peak_mb: float
    runs: int

    def each_of(self, count: int) -> "Timing":
        return Timing(self.median_ms / count, self.p99_ms / count, self.peak_mb, self.runs)


def measure(
    function: Callable[[], Any], device: torch.device, seconds: float, record: bool = False
) -> Timing:
    """Runs for about `seconds`. With `record`, on a GPU, it is timed as part of a CUDA graph."""
    _reset_peak(device)
    first = _time(function, device)
    if record and device.type == "cuda":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            function()
        function = graph.replay
    # A first run is slower only by what it sets up, which a CPU's long one does not show.
    times = [first] if first > SLOW and device.type == "cpu" else []
    while sum(times) < seconds or (len(times) < FEWEST_RUNS and sum(times) < SLOW):
        times.append(_time(function, device))
        if len(times) == MOST_RUNS:
            break
    return timing_of(times, device)


def timing_of(times: list[float], device: torch.device) -> Timing:
    median, p99 = (1000 * np.percentile(times, [50, 99])).tolist()
    return Timing(median, p99, _peak_bytes(device) / 2**20, len(times))


def _time(function: Callable[[], Any], device: torch.device) -> float:
    wait = partial(torch.cuda.synchronize, device) if device.type == "cuda" else lambda: None
    wait()
    start = time.perf_counter()
    function()
    wait()
    return time.perf_counter() - start


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else 'CPU'}, {torch.get_num_threads()} threads"


def _reset_peak(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    else:
        Path("/proc/self/clear_refs").write_text("5")  # Linux's way to reset the high-water mark.


def _peak_bytes(device: torch.device) -> int:
    """What torch has allocated on a GPU; on a CPU, the whole process's resident memory."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
