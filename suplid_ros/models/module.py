"""Any torch module that returns logits and features. docs/models.md has the protocol."""

import importlib

import torch
from torch import Tensor, nn

from suplid_ros.base.classes import CLASS_NAMES
from suplid_ros.base.errors import SuplidError
from suplid_ros.models.base import IMAGENET_MEAN, IMAGENET_STD, Model, Normaliser, Prediction
from suplid_ros.runtime.tensorfile import fingerprint

MOST_CLASSES = 255  # Class ids are bytes, and "anomaly" takes one.


class ModuleModel(Model):
    def __init__(
        self, module: nn.Module, name: str, device: torch.device, dtype: torch.dtype = torch.float32
    ) -> None:
        self.name, self.device, self._dtype = name, device, dtype
        self.fingerprint = getattr(module, "fingerprint", None) or fingerprint(module.state_dict())
        self.class_names = tuple(getattr(module, "class_names", CLASS_NAMES))
        if not 2 <= len(self.class_names) <= MOST_CLASSES:
            raise SuplidError(
                f"{name} has {len(self.class_names)} classes; 2 to {MOST_CLASSES} are supported."
            )
        self.align_corners = getattr(module, "align_corners", False)
        self.graphable = getattr(module, "graphable", False)
        self._normalise = Normaliser(
            device, getattr(module, "mean", IMAGENET_MEAN), getattr(module, "std", IMAGENET_STD)
        )
        self._module = module.eval().to(device, dtype)

    def __call__(self, rgb: Tensor, input_size: int) -> Prediction:
        outputs = self._module(self._normalise(rgb, input_size).to(self._dtype))
        maps = outputs if isinstance(outputs, tuple | list) else ()
        if len(maps) not in (2, 3) or not all(
            isinstance(part, Tensor) and part.ndim == 4 for part in maps
        ):
            raise SuplidError(
                f"{self.name} must return (logits, features), each 1 x channels x h x w."
            )
        logits, features, *rest = (part[0] for part in maps)
        if len(logits) != len(self.class_names):
            raise SuplidError(
                f"{self.name} gives {len(logits)} logits for {len(self.class_names)} classes. "
                "Give the module a `class_names` attribute."
            )
        logits = logits.float()
        return Prediction(logits, features.permute(1, 2, 0), rest[0].float() if rest else logits)


def import_module(reference: str) -> nn.Module:
    """The module that the function in `package.module:function` returns."""
    module_name, _, function = reference.partition(":")
    try:
        module = getattr(importlib.import_module(module_name), function)()
    except (ImportError, AttributeError) as error:
        raise SuplidError(f"{reference} cannot be loaded: {error}. Is it on PYTHONPATH?") from None
    if not isinstance(module, nn.Module):
        raise SuplidError(
            f"{reference} must return a torch.nn.Module, not {type(module).__name__}."
        )
    return module
