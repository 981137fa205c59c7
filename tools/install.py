"""Install into the running venv, without replacing the torch or the NumPy that is there.

`make` runs this as `python tools/install.py REQUIREMENTS...`. It needs only the standard library.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# ROS's messages are built for one NumPy, and a Jetson's torch for one CUDA.
KEPT = ("numpy", "torch", "torchvision")
CPU_TORCH, CPU_INDEX = "torch==2.13.0+cpu", "https://download.pytorch.org/whl/cpu"
JETSON = Path("/etc/nv_tegra_release")


def pip(*arguments: str) -> bool:
    return subprocess.run([sys.executable, "-m", "pip", *arguments]).returncode == 0


def pins() -> dict[str, str]:
    """Of those that are kept, the versions that this Python would import."""
    found = {name: next(iter(distributions(name=name)), None) for name in KEPT}
    return {name: installed.version for name, installed in found.items() if installed}


def has_gpu() -> bool:
    smi = shutil.which("nvidia-smi")
    return smi is not None and subprocess.run([smi, "-L"], capture_output=True).returncode == 0


def remove_ros_wheels() -> None:
    """A venv that `make demo` once used has them, and real ROS does not load beside them."""
    if (stamp := Path(sys.prefix) / ".ros").exists():
        own = distributions(path=[path for path in sys.path if path.startswith(sys.prefix)])
        names = [str(installed.metadata["Name"]) for installed in own]
        wheels = [name for name in names if re.match(r"ros[-_]|rosidl|rclpy|rmw|cv.bridge", name)]
        if not wheels or pip("uninstall", "--yes", *wheels):
            stamp.unlink()


def torch_to_add() -> list[str]:
    """With no torch yet, installs its CPU build if that is the one needed, which saves GBs."""
    if "torch" in pins():
        return []
    if JETSON.exists():
        sys.exit("Install NVIDIA's torch for your JetPack first. PyPI's cannot use this GPU.")
    if has_gpu():
        return ["torchvision"]  # For JPEG on the GPU.
    for source in (["--no-index"], ["--index-url", CPU_INDEX, "--retries", "1"]):
        if pip("install", "--no-deps", *source, CPU_TORCH):
            break
    return []


def install_libraries(files: list[str]) -> None:
    remove_ros_wheels()
    # Ubuntu 22.04's pip builds with the system's setuptools, which is too old for this.
    pip("install", "pip>=23.1")
    wanted = [*torch_to_add(), *(f"--requirement={file}" for file in files)]
    kept = [f"{name}=={version}" for name, version in pins().items()]
    # From its release 5, transformers may refuse to work with such a torch, but does not tell pip.
    limits = ["transformers<5"] if pins().get("torch", "").startswith("2.5.") else []
    with tempfile.NamedTemporaryFile("w") as constraints:
        print(*kept, *limits, sep="\n", file=constraints, flush=True)
        # An old wheel is better than a new release that must be compiled.
        done = pip("install", "--prefer-binary", f"--constraint={constraints.name}", *wanted)
    if not done:
        sys.exit(
            f"The libraries could not be installed. These were to be kept: {', '.join(kept)}. "
            "If pip names one above, upgrade it yourself; otherwise check the network."
        )


if __name__ == "__main__":
    install_libraries(sys.argv[1:])
    is_product = Path(sys.argv[1]).name in ("requirements.txt", "requirements-lean.txt")
    if is_product and not pip("install", "--no-deps", "--editable", str(ROOT)):
        sys.exit("suplid_ros could not be installed, for the reason above.")
