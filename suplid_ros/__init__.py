"""Road-anomaly detection with SupLID. Higher scores are more anomalous, everywhere."""

import importlib
from typing import TYPE_CHECKING, Any

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.settings.detector import Settings

if TYPE_CHECKING:
    from suplid_ros.detection.detector import Detector
    from suplid_ros.detection.result import Result

__version__ = "0.2.0"
__all__ = ["BadFrame", "Detector", "Result", "Settings", "SuplidError"]


def __getattr__(name: str) -> Any:
    # These import torch, which `suplid --help` and the launch file must do without.
    if name in ("Detector", "Result"):
        return getattr(importlib.import_module(f"{__name__}.detection.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
