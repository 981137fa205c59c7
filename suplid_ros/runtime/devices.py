"""Which device to run on, and in what precision."""

import gc
import platform
from functools import cache

import torch

from suplid_ros.base.errors import SuplidError


def choose_device(name: str) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index, count = int(name.partition(":")[2] or 0), torch.cuda.device_count()
    if index >= count:
        build = "" if torch.version.cuda else ", as it is a CPU build"
        raise SuplidError(
            f"device is {name}, but torch sees {count} GPUs{build}. "
            "Check the driver and the torch install, or set device to cpu."
        )
    return torch.device("cuda", index)


def fast_dtype(device: torch.device) -> torch.dtype:
    """The narrowest float that this device multiplies in hardware."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if cpu_has_bfloat16() else torch.float32


@cache
def cpu_has_bfloat16() -> bool:
    # Elsewhere bfloat16 is emulated, and several times slower than float32.
    # The chip must have the instructions, and ONEDNN_MAX_CPU_ISA must not rule them out.
    return bool(
        platform.machine() == "x86_64"
        and torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx512_bf16_supported()
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def release_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    # torch's CPU allocator raises a plain RuntimeError.
    return isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error)
