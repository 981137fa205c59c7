"""The published checkpoints of the paper's networks: NVIDIA's, MetaOOD, BE-OE, PEBAL and RPL."""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.models.module import ModuleModel
from suplid_ros.models.wideresnet import CLASSES, DeepLabWideResNet
from suplid_ros.runtime.tensorfile import fingerprint

WRAPPERS = ("state_dict", "model", "model_state")
PREFIX = re.compile(r"^(module\.|branch1\.)+")
TRAINING_ONLY = ("criterion.", "residual_block.proj_head.")
# MetaOOD's layout is NVIDIA's, so only its training script's extra entries and file name tell.
METAOOD_ENTRIES, METAOOD_NAME = (
    {"optimizer_state_dict", "loss"},
    re.compile(r"epoch_\d+_alpha_|meta.?ood", re.I),
)


def load_checkpoint(path: Path, device: torch.device) -> ModuleModel:
    content = _safetensors(path) if path.suffix == ".safetensors" else _unpickle_safely(path)
    weights = _weights(content, path)
    residual = any(key.startswith("residual_block.") for key in weights)
    outputs = CLASSES + (len(weights["final.6.weight"]) == CLASSES + 1)
    with torch.device("meta"):
        network = DeepLabWideResNet(outputs, residual)
    _check_strictly(weights, network.state_dict(), path)
    network.load_state_dict(weights, assign=True)
    vars(network)["fingerprint"] = fingerprint(weights)  # Folding rounds differently on each CPU.
    network.fold_batch_norms()
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    plain = not residual and outputs == CLASSES
    metaood = plain and bool(content.keys() >= METAOOD_ENTRIES or METAOOD_NAME.search(path.name))
    family = (
        "RPL" if residual else "MetaOOD" if metaood else "DeepLabv3+" if plain else "PEBAL or BE-OE"
    )
    dtype = torch.float32 if device.type == "cpu" else torch.float16
    model = ModuleModel(network, f"{path.name} ({family})", device, dtype)
    model.confidence = "entropy" if metaood else "energy"
    return model


def _safetensors(path: Path) -> dict[str, Tensor]:
    try:
        return {name: tensor.clone() for name, tensor in load_file(path).items()}
    except SafetensorError:
        raise SuplidError(f"{path} is empty, cut short, or not safetensors.") from None


def _unpickle_safely(path: Path) -> Any:
    if torch.__version__ < "2.6":  # CVE-2025-32434.
        raise SuplidError(
            f"torch {torch.__version__} could run code that is hidden in {path}. With torch 2.6 or "
            "later, save its state dict as a .safetensors file, and give that."
        )
    # Training scripts save their best score as a NumPy scalar, under NumPy 1's name or 2's.
    scalar = np.float64(0).__reduce__()[0]
    allowed: list[Any] = [(scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")]
    allowed += [np.dtype, *(type(np.dtype(code)) for code in "?efdilq")]
    try:
        with torch.serialization.safe_globals(allowed):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged pickle can raise anything.
        if isinstance(error, pickle.UnpicklingError) and (
            found := re.search(r"GLOBAL (\S+)", str(error))
        ):
            raise SuplidError(
                f"{path} holds a Python object ({found[1]}), and loading it could run any code. "
                "Save its state dict alone."
            ) from None
        raise SuplidError(
            f"{path} is empty, cut short, or not a PyTorch checkpoint. Download it again."
        ) from None


def _weights(content: Any, path: Path) -> dict[str, Tensor]:
    if isinstance(content, dict):
        inner = next(
            (content[name] for name in WRAPPERS if isinstance(content.get(name), dict)), content
        )
        weights = {
            PREFIX.sub("", str(key)): value
            for key, value in inner.items()
            if isinstance(value, Tensor)
        }
        if "final.6.weight" in weights and weights["final.6.weight"].ndim == 4:
            return {
                key: value for key, value in weights.items() if not key.startswith(TRAINING_ONLY)
            }
    raise SuplidError(
        f"{path} is not a DeepLabv3+ WideResNet-38 checkpoint. docs/models.md lists what loads."
    )


def _check_strictly(weights: dict[str, Tensor], expected: dict[str, Tensor], path: Path) -> None:
    problems = {
        "lacks": expected.keys() - weights.keys(),
        "has the unknown": weights.keys() - expected.keys(),
        "has the wrong shape for": {
            key
            for key in expected.keys() & weights.keys()
            if weights[key].shape != expected[key].shape
        },
    }
    for problem, keys in problems.items():
        if keys:
            raise SuplidError(
                f"{path} {problem} {min(keys)} ({len(keys)} such in all). "
                "Give the checkpoint as its authors published it."
            )
