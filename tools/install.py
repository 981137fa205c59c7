"""Make a venv and install into it, without replacing the torch or the NumPy that is there.

`make` runs this as `python tools/install.py VENV REQUIREMENTS...`, with the Python that the venv is
to have. It needs only the standard library.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
LOCK = ROOT / "requirements.lock"
VERSION = "{}.{}".format(*sys.version_info)
# ROS's messages are built for one NumPy, and a Jetson's torch for one CUDA.
KEPT = ("numpy", "torch")
CPU_INDEX = "https://download.pytorch.org/whl/cpu/torch/"
CONDA_TORCH = "pytorch=2.10.0=cpu_*"  # The latest that has been tested.
JETSON = Path("/etc/nv_tegra_release")
NO_LIBRARIES = "The libraries could not be installed. Check the network"
LIST_VERSIONS = """
import importlib.metadata, json, sys
found = ((name, next(iter(importlib.metadata.distributions(name=name)), None)) for name in sys.argv)
print(json.dumps({name: installed.version for name, installed in found if installed}))
"""


def run(*command: str | Path, failure: str) -> str:
    """What it printed. If it fails, that is shown and the install ends."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}{failure}")
    return done.stdout


class Uv(NamedTuple):
    """`uv pip`, for one venv."""

    program: Path
    python: Path

    def __call__(self, *arguments: str, advice: str = "") -> str:
        command = *arguments, f"--python={self.python}"
        return run(self.program, "pip", *command, failure=f"{NO_LIBRARIES}{advice}.")


def has_gpu() -> bool:
    smi = shutil.which("nvidia-smi")
    return smi is not None and subprocess.run([smi, "-L"], capture_output=True).returncode == 0


def reaches_cpu_index() -> bool:
    try:
        with urllib.request.urlopen(CPU_INDEX, timeout=10):
            return True
    except OSError:
        return False


def versions(python: str | Path) -> dict[str, str]:
    """Of those that are kept, the versions that this Python would import."""
    return dict(json.loads(run(python, "-c", LIST_VERSIONS, *KEPT, failure=f"{python} fails.")))


def make_venv(venv: Path, sees_system: bool) -> None:
    """PyPI's torch brings 3 GB of CUDA, so a machine with no GPU gets a CPU build if it can.

    That comes from PyTorch's own index. Behind a mirror that lacks it, conda-forge's serves. It
    loads only in conda-forge's Python, which ROS's own packages were not built for.
    """
    base: str | Path = sys.executable
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    is_settled = os.environ.get("ROS_DISTRO") or (sees_system and "torch" in versions(base))
    if conda and not (is_settled or JETSON.exists() or has_gpu() or reaches_cpu_index()):
        prefix = venv.absolute() / "conda"
        create = [conda, "create", "--yes", "--prefix", str(prefix), "--override-channels"]
        create += ["--channel", "conda-forge", f"python={VERSION}", CONDA_TORCH]
        if subprocess.run(create, capture_output=True).returncode == 0:
            base, sees_system = prefix / "bin" / "python", True
    options = ["--system-site-packages"] * sees_system
    run(base, "-m", "venv", *options, venv, failure="Install python3-venv, and try again.")
    (venv / "COLCON_IGNORE").touch()


def install_libraries(venv: Path, files: list[str], uv: Uv) -> None:
    """Each is taken at the version in the lock, unless what is kept needs another."""
    python, pins = venv / "bin" / "python", venv / "requirements.lock"
    # Only what the user installed is kept. What came from the lock follows the lock.
    ours = pins.read_text().splitlines() if pins.exists() else []
    kept = {name: at for name, at in versions(python).items() if f"{name}=={at}" not in ours}
    if (venv / "conda").exists():
        kept.pop("numpy", None)
    options, wanted = [], [f"numpy=={kept['numpy']}"] if "numpy" in kept else []
    if "torch" in kept:
        # From its release 5, transformers may refuse such a torch, but does not declare it.
        wanted += ["transformers<5"] * kept["torch"].startswith("2.5.")
    elif JETSON.exists():
        sys.exit("Install NVIDIA's torch for your JetPack first. PyPI's cannot use this GPU.")
    elif has_gpu():
        files = [*files, str(ROOT / "requirements-gpu.txt")]
    elif reaches_cpu_index():
        options = ["--torch-backend", "cpu"]
    else:
        print("No CPU build of torch is within reach, so PyPI's, with 3 GB of CUDA, is taken.")
    (constraints := venv / "constraints.txt").write_text("\n".join(wanted))
    (excluded := venv / "excluded.txt").write_text("torch" * ("torch" in kept))
    advice = "".join(
        f", or upgrade {name} {at} yourself if it is named above" for name, at in kept.items()
    )
    # uv prefers the versions that it finds in its output file.
    shutil.copy(LOCK, resolved := venv / "resolved.txt")
    uv(
        *("compile", *options, *files, f"--output-file={resolved}"),
        *(f"--constraints={constraints}", f"--excludes={excluded}"),
        # An old wheel is better than a new release that must be compiled. empy needs no compiler.
        *("--only-binary", ":all:", "--no-binary", "empy"),
        *(f"--no-emit-package={name}" for name in kept),
        advice=advice,
    )
    uv("install", *options, "--no-deps", f"--requirements={resolved}")
    resolved.replace(pins)


def main(venv: Path, files: list[str]) -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit(f"Install Python 3.10 or later, as {sys.executable} is {VERSION}.")
    if not (venv / "bin" / "pip").exists():
        print(f"Making {venv} with Python {VERSION}.", flush=True)
        # The ROS wheels must not meet a system's ROS.
        make_venv(venv, sees_system="requirements-ros.txt" not in files)
    elif not (venv / "lib" / f"python{VERSION}").exists():
        sys.exit(f"{venv} was made for another Python than {VERSION}. Delete it, and try again.")
    print(f"Installing {', '.join(files)}.", flush=True)
    python = venv / "bin" / "python"
    locked_uv = next(line for line in LOCK.read_text().splitlines() if line.startswith("uv=="))
    run(python, "-m", "pip", "install", locked_uv, failure=f"{NO_LIBRARIES}.")
    uv = Uv(venv / "bin" / "uv", python)
    install_libraries(venv, files, uv)
    uv("install", "--no-deps", f"--editable={ROOT}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
