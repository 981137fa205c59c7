"""The installer, the way into the venv, and `suplid doctor`."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

from suplid_ros import SuplidError
from suplid_ros.base.interpreter import CORE_LIBRARIES, FURTHER_LIBRARIES
from suplid_ros.doctor import middleware
from suplid_ros.settings.node import PARAMETERS
from suplid_ros.settings.params_file import require_a_section
from suplid_ros.settings.schema import refuse_misspelt

from making import QUICK_FLAGS, horse, save
from waiting import ROOT

NVIDIA = "2.5.0a0+872d972e41.nv24.8"


def python(script, *arguments, executable=sys.executable, **environment):
    variables = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    command = [executable, "-c", script, *arguments]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=500)


def wheel(folder, name, version, *needs):
    about = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as file:
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        file.writestr(
            f"{about}/METADATA", "\n".join(lines + [f"Requires-Dist: {n}" for n in needs])
        )
        file.writestr(
            f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        file.writestr(f"{about}/RECORD", "")


@pytest.mark.parametrize(
    ("present", "expected"),
    [
        ([f"torch=={NVIDIA}", "numpy==1.21.5"], ["numpy==1.21.5", "opencv==4.11", "tqdm==4.67"]),
        ([f"torch=={NVIDIA}"], ["numpy==2.2", "opencv==4.14", "tqdm==4.67"]),
    ],
)
def test_the_installer_keeps_what_is_there_and_else_follows_the_lock(tmp_path, present, expected):
    """Real uv, on an index of our own in which the newest OpenCV needs NumPy 2."""
    for release in [
        ("torch", NVIDIA), ("torch", "2.9"),
        ("numpy", "1.21.5"), ("numpy", "2.2"), ("numpy", "2.3"),
        ("opencv", "4.11", "numpy>=1.21"), ("opencv", "4.14", "numpy>=2"),
        ("tqdm", "4.67"), ("tqdm", "4.68"),
    ]:  # fmt: skip
        wheel(tmp_path, *release)
    floors = (ROOT / "requirements-lean.txt").read_text().splitlines()
    wanted = [line for line in floors if line.startswith(("numpy", "torch", "tqdm"))]
    (tmp_path / "wanted.txt").write_text("\n".join([*wanted, "opencv"]))
    (tmp_path / "lock").write_text("numpy==2.2\nopencv==4.14\ntorch==2.9\ntqdm==4.67\n")
    venv.create(target := tmp_path / "venv")
    uv = pytest.importorskip("uv").find_uv_bin()
    (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = ['{tmp_path}']")
    script = f"""
import install, pathlib, sys
install.LOCK, uv = pathlib.Path("{tmp_path}/lock"), install.Uv("{uv}", "{target}/bin/python")
uv("install", *{present})
install.install_libraries(pathlib.Path("{target}"), sys.argv[1:], uv)
print(uv("freeze"))
"""
    done = python(
        script,
        tmp_path / "wanted.txt",
        PYTHONPATH=str(ROOT / "tools"),
        UV_CONFIG_FILE=str(tmp_path / "uv.toml"),
    )
    assert done.stdout.split() == sorted([*expected, f"torch=={NVIDIA}"]), done.stderr


@pytest.mark.parametrize(
    ("distribution", "programs", "chosen"),
    [
        ("", {"python3": "3.15.1", "python3.14": "3.14.8"}, "python3.14"),
        ("", {"python3": "3.14.0"}, "python3"),
        ("", {"python3": "3.15.1"}, ""),
        ("jazzy", {"python3": "3.12.3", "python3.14": "3.14.8"}, "python3"),
    ],
)
def test_make_picks_a_python_or_says_which_to_install(tmp_path, distribution, programs, chosen):
    for name, version in programs.items():
        code = f"import sys; sys.version = '{version}'; sys.modules['rclpy'] = sys"
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {sys.executable} -S -c "{code}; $2"')
        (tmp_path / name).chmod(0o755)
    (tmp_path / "cat").symlink_to(shutil.which("cat"))
    done = subprocess.run(
        [shutil.which("make"), "--dry-run", "install", f"VENV={tmp_path}/venv"],
        cwd=ROOT,
        env={"PATH": str(tmp_path), "ROS_DISTRO": distribution},
        capture_output=True,
        text=True,
    )
    assert done.stdout.partition(" ")[0] == chosen
    assert ("Install Python 3.14" in done.stderr) == (not chosen)


@pytest.mark.parametrize(
    ("system_lacks", "venv_is_ours", "enters"),
    [("safetensors", False, True), ("", True, True), ("", False, False)],
)
def test_a_system_python_enters_the_venv_although_it_has_torch(
    tmp_path, system_lacks, venv_is_ours, enters
):
    for name in set(CORE_LIBRARIES) - {system_lacks}:
        (tmp_path / f"{name}.py").touch()
    venv.create(active := tmp_path / "venv")
    if venv_is_ours:
        (next(active.glob("lib/*/site-packages")) / "suplid_ros-0.dist-info").mkdir()
    script = "from suplid_ros.base.interpreter import *; enter_active_venv(); print(sys.prefix)"
    done = python(
        script,
        executable=f"{sys.base_prefix}/bin/python3",
        VIRTUAL_ENV=str(active),
        PYTHONPATH=f"{ROOT}:{tmp_path}",
    )
    assert (done.stdout.strip() == str(active)) == enters, done.stderr


def test_a_lean_install_runs_the_node_and_says_what_scan_needs(tmp_path):
    photo = save(tmp_path / "in" / "a.png", horse(width=224)[0])
    script = f"""
import importlib.util, sys
sys.modules.update(dict.fromkeys({FURTHER_LIBRARIES}))
from suplid_ros.cli.main import run
if importlib.util.find_spec("rclpy"):
    import suplid_ros.ros.node.lifecycle, suplid_ros.ros.replay.player
print(run(["run", *sys.argv[1:]]), run(["scan", *sys.argv[1:]]))
"""
    done = python(script, photo.parent, "-o", tmp_path / "out", *QUICK_FLAGS)
    assert done.stdout.endswith("0 1\n"), done.stderr
    assert "which a lean install leaves out" in done.stderr


@pytest.mark.slow
def test_a_scan_survives_a_pandas_that_was_built_for_another_numpy(tmp_path):
    photo = save(tmp_path / "in" / "a.png", horse(width=224)[0])
    (tmp_path / "pandas.py").write_text("raise ValueError('numpy.dtype size changed')")
    arguments = "scan", photo.parent, "-o", tmp_path / "out", *QUICK_FLAGS
    done = python(
        "from suplid_ros.cli.main import main; main()", *arguments, PYTHONPATH=f"{ROOT}:{tmp_path}"
    )
    assert done.stdout.startswith("1 events"), done.stderr


def test_the_doctor_scores_a_frame_and_names_what_is_wrong(suplid, tmp_path, monkeypatch):
    quick = "--preset=fastest", "--device=cpu"
    status, out, _ = suplid("doctor", *quick)
    assert (status, "the drawn horse was found" in out) == (0, True), out
    assert "horse was missed" in suplid("doctor", *quick, "--threshold=9")[1]

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("FASTDDS_DEFAULT_PROFILES_FILE", str(tmp_path / "gone.xml"))
    status, out, _ = suplid("doctor", *quick)
    faults = [line[6:20].strip() for line in out.splitlines() if line.startswith("FAULT")]
    assert (status, faults) == (1, ["DDS profile", "Model"])
    assert "Run `suplid download`" in out
    assert not list(tmp_path.iterdir())


def test_the_doctor_needs_no_library(tmp_path):
    venv.create(tmp_path)
    script = "from suplid_ros.cli.main import main; main()"
    done = python(script, "doctor", executable=tmp_path / "bin/python", VIRTUAL_ENV="")
    assert (done.returncode, done.stderr) == (1, "")
    assert "FAULT torch         Not installed" in done.stdout


def test_the_doctor_knows_each_distributions_variable(monkeypatch):
    monkeypatch.setenv("FASTDDS_DEFAULT_PROFILES_FILE", __file__)
    monkeypatch.setenv("ROS_DISTRO", "humble")
    assert middleware.profile().fix == "Set FASTRTPS_DEFAULT_PROFILES_FILE instead."
    monkeypatch.setenv("ROS_DISTRO", "kilted")
    assert not middleware.profile().fix


def test_near_misses_are_refused_and_other_nodes_parameters_are_not():
    known = [row.name for row in PARAMETERS]
    for name in ("trehsold", "Threshold", "gorw", "modle", "n", "coresetfile", "min-area"):
        with pytest.raises(SuplidError, match="no setting"):
            refuse_misspelt([name], known)
    others = "base_frame", "robot_radius", "frame_id", "min_range", "camera_name", "use_sim_time"
    refuse_misspelt(others, known)


@pytest.mark.parametrize("name", ["/**", "suplid", "/car/suplid", "/*/suplid", "/car/*"])
def test_a_params_file_must_have_a_section_that_can_reach_the_node(tmp_path, name):
    (file := tmp_path / "a.yaml").write_text(f"{name}:\n  ros__parameters:\n    k: 9")
    require_a_section(file)
    file.write_text("suplid_node:\n  ros__parameters:\n    k: 9")
    with pytest.raises(SuplidError, match="no `ros__parameters`"):
        require_a_section(file)
