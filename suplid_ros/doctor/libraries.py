"""Checks of Python, its libraries and the GPU."""

import importlib
import os
import platform
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

from suplid_ros import __version__
from suplid_ros.base.interpreter import (
    ACTIVATE,
    CORE_LIBRARIES,
    FURTHER_LIBRARIES,
    missing_libraries,
)
from suplid_ros.doctor.finding import Finding, fault

JETSON = Path("/etc/nv_tegra_release")


def python() -> Finding:
    return Finding(f"{platform.python_version()} at {sys.executable}, suplid_ros {__version__}")


def installed() -> Finding:
    if missing := missing_libraries():
        return fault(f"No {', '.join(missing)}", ACTIVATE)
    modules = {name: importlib.import_module(name) for name in CORE_LIBRARIES if name != "torch"}
    text = ", ".join(f"{name} {modules[name].__version__}" for name in ("numpy", "cv2", "av"))
    if left_out := missing_libraries(FURTHER_LIBRARIES):
        return Finding(f"{text}. Lean: enough for the node, with no {', '.join(left_out)}")
    return Finding(text)


def torch_build() -> Finding:
    if missing_libraries(["torch"]):
        return fault("Not installed", ACTIVATE)
    import torch

    build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU"
    text = f"{torch.__version__} for {build}, in {Path(torch.__file__).parents[1]}"
    try:
        torch.zeros(1).numpy()
    except RuntimeError:
        return fault(f"{text}, cannot use this NumPy", "Run `pip install 'numpy<2'` in the venv.")
    return Finding(text)


def gpu(wanted: str) -> Finding:
    import torch

    from suplid_ros.runtime.devices import choose_device

    if (device := choose_device(wanted)).type == "cuda":
        card = torch.cuda.get_device_properties(device)
        return Finding(f"{card.name}, {card.total_memory / 2**30:.0f} GiB, as {device}")
    if wanted == "cpu" or not (JETSON.exists() or shutil.which("nvidia-smi")):
        return Finding(f"None in use, so {torch.get_num_threads()} CPU threads do the work")
    source = "NVIDIA's torch for your JetPack" if JETSON.exists() else "a torch for your driver"
    return fault(
        "This machine has NVIDIA's driver, but torch sees no GPU",
        f"Check `nvidia-smi`, and install {source}. Or give --device cpu.",
    )


def triton() -> Finding:
    import torch

    if not torch.cuda.is_available():
        return Finding("Not needed with no GPU")
    if missing_libraries(["triton"]):
        return Finding("Not installed, so scoring is slower", "Install the one that suits torch.")
    if os.environ.get("SUPLID_TRITON") == "0":
        return Finding("Turned off, so scoring is slower", "Unset SUPLID_TRITON.")
    if not (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")):
        return fault(
            "It finds no C compiler", "Install gcc and python3-dev, or set SUPLID_TRITON=0."
        )
    return Finding(version("triton"))


def jpeg() -> Finding:
    from suplid_ros.runtime.devices import choose_device
    from suplid_ros.runtime.jpeg import GpuCodec, codec_for

    device = choose_device("auto")
    if isinstance(codec_for(device), GpuCodec):
        return Finding(f"On the GPU, by TorchCodec {version('torchcodec')}")
    fix = "For a JPEG camera, install the TorchCodec that suits torch."
    return Finding("On the CPU", fix if device.type == "cuda" else "")
