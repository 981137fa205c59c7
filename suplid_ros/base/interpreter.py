"""Make sure that the right Python is running."""

import importlib.util
import os
import sys
from pathlib import Path

from suplid_ros.base.errors import SuplidError


def require(module: str, remedy: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise SuplidError(f"{sys.executable} cannot import {module}. {remedy}")


def has_ros() -> bool:
    return "AMENT_PREFIX_PATH" in os.environ and importlib.util.find_spec("rclpy") is not None


def require_ros() -> None:
    require("rclpy", "Source ROS 2 first, as in `source /opt/ros/jazzy/setup.bash`.")


def enter_active_venv() -> None:
    """Restart in the active venv if torch is missing here.

    colcon writes its own Python into the scripts it installs, whatever venv is active later.
    """
    venv = Path(os.environ.get("VIRTUAL_ENV", sys.prefix))
    python = venv / "bin" / "python"
    missing = importlib.util.find_spec("torch") is None
    if missing and python.exists() and not venv.samefile(sys.prefix):
        os.execv(python, [str(python), *sys.orig_argv[1:]])
    require("torch", "Activate the venv that `make install` made, or install requirements.txt.")
