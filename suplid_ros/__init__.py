"""Road-anomaly detection with SupLID. Higher scores are more anomalous, everywhere."""

import importlib
from typing import TYPE_CHECKING, Any

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import StreamSettings

if TYPE_CHECKING:
    from suplid_ros.camera.frame import Frame
    from suplid_ros.detection.detector import Detector
    from suplid_ros.detection.result import Result
    from suplid_ros.geometry.lens import Calibration
    from suplid_ros.geometry.transforms import Pose
    from suplid_ros.monitor.monitor import Monitor
    from suplid_ros.monitor.observation import Observation
    from suplid_ros.world.observing import TrackedObject

__version__ = "0.2.0"
__all__ = [
    "BadFrame", "Calibration", "Detector", "Frame", "Monitor", "Observation", "Pose", "Result",
    "Settings", "StreamSettings", "SuplidError", "TrackedObject",
]  # fmt: skip
# These import torch or OpenCV, which `suplid --help` and the launch file must do without.
_MODULES = {
    "Calibration": "geometry.lens",
    "Detector": "detection.detector",
    "Frame": "camera.frame",
    "Monitor": "monitor.monitor",
    "Observation": "monitor.observation",
    "Pose": "geometry.transforms",
    "Result": "detection.result",
    "TrackedObject": "world.observing",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
