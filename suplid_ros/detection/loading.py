"""From a detector's settings to a model and a coreset that belong together."""

import logging
import shlex
from pathlib import Path
from typing import NamedTuple

from torch import nn

from suplid_ros.base.errors import SuplidError
from suplid_ros.coreset.file import Coreset
from suplid_ros.models.base import Model
from suplid_ros.models.frozen import BARE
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
    if coreset is None and settings.coreset_file:
        coreset = Coreset.load(Path(settings.coreset_file).expanduser())
    if coreset and coreset.model == BARE and not settings.model:
        settings = settings.changed(model=BARE)  # So that one file is all that its user passes.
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
    settings = model.resolve(settings)
    if settings.guidance == "weighted" and settings.threshold == Settings().threshold:
        logging.getLogger(__name__).warning(
            "The weighted score seldom reaches the default threshold. Try 1.0."
        )
    return Parts(model, coreset, settings)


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
