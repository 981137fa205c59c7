"""Triton twins of the hot steps in `scoring`, under the same module and function names.

No kernel uses atomics and every shape follows from the frame size, so a frame is one CUDA graph
and its result is repeatable. Sizes are not specialised on, so a new one compiles nothing.
"""

import functools
import importlib
import importlib.util
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch

Step = TypeVar("Step", bound=Callable[..., Any])

HAS_TRITON = importlib.util.find_spec("triton") is not None


def run_on(device: torch.device) -> bool:
    """Whether the kernels take over from torch on this device."""
    if not HAS_TRITON or os.environ.get("SUPLID_TRITON") == "0":
        return False
    return device.type == "cuda" or os.environ.get("TRITON_INTERPRET") == "1"


def has_twin(torch_step: Step) -> Step:
    """Hand a step over to its twin when its first argument lies where the kernels run."""
    module = f"{__name__}.{torch_step.__module__.rpartition('.')[2]}"

    @functools.wraps(torch_step)
    def step(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        if run_on(tensor.device):
            twin = getattr(importlib.import_module(module), torch_step.__name__)
            with torch.cuda.device_of(tensor):  # Triton launches on the current GPU.
                return twin(tensor, *args, **kwargs)
        return torch_step(tensor, *args, **kwargs)

    return cast(Step, step)
