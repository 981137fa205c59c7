"""From the `model` setting to a model."""

import logging
import re
import threading
import weakref
from pathlib import Path

import torch

from suplid_ros.base.errors import SuplidError
from suplid_ros.models.base import Model
from suplid_ros.models.catalogue import BARE, DEFAULT, NAMES, model_folder
from suplid_ros.models.checkpoints import load_checkpoint
from suplid_ros.models.dinov2 import DEFAULT_BACKBONE
from suplid_ros.models.frozen import BareModel, FittedModel
from suplid_ros.models.head import load_head
from suplid_ros.models.huggingface import HuggingFaceSegmenter
from suplid_ros.models.module import ModuleModel, import_module
from suplid_ros.runtime.devices import choose_device
from suplid_ros.settings.detector import Settings

CHECKPOINT_SUFFIXES = (".pth", ".pt", ".ckpt", ".tar", ".safetensors")

# Detectors in one process share a model, which is freed with the last of them.
_in_use: weakref.WeakValueDictionary[tuple[object, ...], Model] = weakref.WeakValueDictionary()
_loading = threading.Lock()


def load_model(settings: Settings) -> Model:
    device = choose_device(settings.device)
    path = Path(settings.model).expanduser()
    written = path.stat().st_mtime_ns if settings.model and path.exists() else None
    key = settings.model or DEFAULT, written, settings.backbone, device
    with _loading:
        if (model := _in_use.get(key)) is None:
            model = _in_use[key] = _load(settings.model, settings.backbone, device)
            logging.getLogger(__name__).info("Running the model %s on %s.", model.name, device)
    return model


def backbone_name(settings: Settings) -> str:
    """The DINOv2 that these settings run on."""
    if settings.model == BARE:
        return settings.backbone or DEFAULT_BACKBONE
    if folder := model_folder(settings.model):
        return load_head(folder)[1].backbone
    raise SuplidError(
        f"{settings.model} has no DINOv2 backbone to download. "
        f"Give {', '.join(NAMES)} or a folder from `suplid fit`."
    )


def _load(name: str, backbone: str, device: torch.device) -> Model:
    path = Path(name).expanduser()
    if name == BARE:
        return BareModel(backbone, device)
    if folder := model_folder(name):
        return FittedModel(folder, backbone, device)
    if path.is_file():
        return load_checkpoint(path, device)
    if re.fullmatch(r"[\w.]+:\w+", name):
        return ModuleModel(import_module(name), name, device)
    on_the_hub = re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) and not name.endswith(CHECKPOINT_SUFFIXES)
    if (path / "config.json").is_file() or (on_the_hub and not path.parent.exists()):
        return ModuleModel(HuggingFaceSegmenter(str(path)), name, device)
    raise SuplidError(
        f"There is no model at {name}. Give {', '.join(NAMES)}, a folder from `suplid fit`, "
        "a checkpoint file, a Hugging Face name or folder, or package.module:function."
    )
