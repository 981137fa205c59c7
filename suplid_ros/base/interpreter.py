"""Make sure that the right Python is running."""

import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from suplid_ros.base.errors import SuplidError

# Those of requirements-lean.txt that every frame needs, and those that only requirements.txt has.
CORE_LIBRARIES = (
    "torch", "numpy", "cv2", "PIL", "pillow_heif", "av", "safetensors", "huggingface_hub", "yaml",
    "mcap", "rosbags", "zstandard",
)  # fmt: skip
FURTHER_LIBRARIES = ("faiss", "h5py", "matplotlib", "pyarrow", "transformers")
ACTIVATE = "Activate the venv that `make install` made, or install requirements.txt."


def require(module: str, remedy: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise SuplidError(f"{sys.executable} cannot import {module}. {remedy}")


def has_ros() -> bool:
    return "AMENT_PREFIX_PATH" in os.environ and importlib.util.find_spec("rclpy") is not None


def require_ros() -> None:
    require("rclpy", "Source ROS 2 first, as in `source /opt/ros/jazzy/setup.bash`.")


def missing_libraries(names: Iterable[str] = CORE_LIBRARIES) -> list[str]:
    return [name for name in names if importlib.util.find_spec(name) is None]


def require_libraries() -> None:
    for name in missing_libraries():
        require(name, ACTIVATE)


def enter_active_venv() -> None:
    """Restart in the active venv, if it is the one that was made for us or we need one.

    colcon writes its own Python into the scripts it installs, whatever venv is active later.
    """
    venv = Path(os.environ.get("VIRTUAL_ENV") or sys.prefix)
    python = venv / "bin" / "python"
    if not python.exists() or venv.samefile(sys.prefix):
        return
    # The system may have every library too, but not in the versions that the install chose.
    is_ours = sys.prefix == sys.base_prefix and any(venv.glob("lib/*/site-packages/suplid_ros*"))
    if is_ours or missing_libraries():
        os.execv(python, [str(python), *sys.orig_argv[1:]])


@contextmanager
def hidden_module(hidden: str) -> Iterator[None]:
    """Importing it fails as if it were not installed, unless it has been imported already."""

    class Refusal:
        def find_spec(self, name: str, *_: object) -> None:
            if name == hidden:
                raise ModuleNotFoundError(name=name)

    sys.meta_path.insert(0, refusal := Refusal())  # type: ignore[arg-type]
    try:
        yield
    finally:
        sys.meta_path.remove(refusal)  # type: ignore[arg-type]
