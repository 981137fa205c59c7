"""Time a function, and find the memory it needs."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

FEWEST_RUNS, MOST_RUNS = 3, 300
Timed = dict[str, Callable[[], Any]]  # What to time, by name.


@dataclass(frozen=True)
class Timing:
    median_ms: float
    p99_ms: float
    peak_mb: float
    runs: int


def measure(
    function: Callable[[], Any], device: torch.device, seconds: float, record: bool = False
) -> Timing:
    """Runs for about `seconds`. With `record`, on a GPU, it is timed as part of a CUDA graph."""
    on_gpu = device.type == "cuda"
    _reset_peak(device)
    function()
    if record and on_gpu:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            function()
        function = graph.replay
    times: list[float] = []
    while len(times) < FEWEST_RUNS or (sum(times) < seconds and len(times) < MOST_RUNS):
        if on_gpu:
            torch.cuda.synchronize(device)
        start = time.perf_counter()
        function()
        if on_gpu:
            torch.cuda.synchronize(device)
        times.append(time.perf_counter() - start)
    median, p99 = (1000 * np.percentile(times, [50, 99])).tolist()
    return Timing(median, p99, _peak_bytes(device) / 2**20, len(times))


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
