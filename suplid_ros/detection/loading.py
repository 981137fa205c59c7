"""From a detector's settings to a model and a coreset that belong together."""

import shlex
from pathlib import Path
from typing import NamedTuple

from torch import nn

from suplid_ros.base.errors import SuplidError
from suplid_ros.coreset.file import Coreset
from suplid_ros.models.base import Model
from suplid_ros.models.catalogue import BARE, backbone_with, bundled_model_with
from suplid_ros.models.loading import load_model
from suplid_ros.models.module import ModuleModel
from suplid_ros.runtime.devices import choose_device
from suplid_ros.settings.detector import Settings


class Parts(NamedTuple):
    model: Model
    coreset: Coreset
    settings: Settings  # With each "model's choice" filled in.


def load_parts(
    settings: Settings, model: nn.Module | Model | None, coreset: Coreset | None
) -> Parts:
    """Loads whichever of the model and the coreset is not given."""
    coreset = coreset or named_coreset(settings)
    if model is None:
        settings = with_model_for(coreset, settings)
    if isinstance(model, nn.Module):
        model = ModuleModel(model, type(model).__name__, choose_device(settings.device))
    model = model or load_model(settings)
    coreset = coreset or _own_coreset(model, settings)
    if coreset.fingerprint != model.fingerprint:
        raise SuplidError(
            f"The coreset {settings.coreset_file or model.coreset_file} was made for the model "
            f"{coreset.model} ({coreset.fingerprint}), not for {model.name} ({model.fingerprint}). "
            f"Use that model, or build a coreset for this one: {_command(settings)}"
        )
    return Parts(model, coreset, model.resolve(settings))


def named_coreset(settings: Settings) -> Coreset | None:
    return Coreset.load(Path(settings.coreset_file).expanduser()) if settings.coreset_file else None


def with_model_for(coreset: Coreset | None, settings: Settings) -> Settings:
    """Fills in the model that the coreset was made for, so that the file is all a user passes."""
    if coreset is None:
        return settings
    if coreset.model == BARE and settings.model in ("", BARE):
        backbone = settings.backbone or backbone_with(coreset.fingerprint) or ""
        return settings.changed(model=BARE, backbone=backbone)
    return settings.changed(model=settings.model or bundled_model_with(coreset.fingerprint) or "")


def _own_coreset(model: Model, settings: Settings) -> Coreset:
    if model.coreset_file is None:
        raise SuplidError(
            f"The model {model.name} has no coreset. Build one, and give it as coreset_file: "
            f"{_command(settings)}"
        )
    return Coreset.load(model.coreset_file)


def _command(settings: Settings) -> str:
    model = f" --model {shlex.quote(settings.model)}" if settings.model else ""
    return f"suplid coreset DATA{model} -o coreset.safetensors"
