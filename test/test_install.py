"""The installer, the way into the venv, and `suplid doctor`."""

import os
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


def test_the_installer_keeps_torch_and_numpy_and_removes_the_ros_wheels(tmp_path):
    """Real pip, on an index of our own in which the newest OpenCV needs NumPy 2."""
    nvidia = "2.5.0a0+872d972e41.nv24.8"
    for release in [
        ("torch", nvidia), ("torch", "2.9"), ("numpy", "1.21.5"), ("numpy", "2.2"), ("rclpy", "7"),
        ("opencv", "4.11", "numpy>=1.21"), ("opencv", "4.14", "numpy>=2"),
    ]:  # fmt: skip
        wheel(tmp_path, *release)
    floors = (ROOT / "requirements-lean.txt").read_text().splitlines()
    wanted = [line for line in floors if line.startswith(("numpy", "torch"))]
    (tmp_path / "wanted.txt").write_text("\n".join([*wanted, "opencv"]))
    venv.create(tmp_path / "venv", with_pip=True)
    (tmp_path / "venv" / ".ros").touch()
    script = f"""
import install, sys
install.pip("install", "torch=={nvidia}", "numpy==1.21.5", "rclpy")
install.install_libraries(sys.argv[1:])
install.pip("freeze")
"""
    done = python(
        script,
        tmp_path / "wanted.txt",
        executable=tmp_path / "venv/bin/python",
        PYTHONPATH=str(ROOT / "tools"),
        PIP_NO_INDEX="1",
        PIP_FIND_LINKS=str(tmp_path),
    )
    frozen = [line for line in done.stdout.splitlines() if " " not in line and "==" in line]
    assert frozen == ["numpy==1.21.5", "opencv==4.11", f"torch=={nvidia}"], done.stderr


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
    import suplid_ros.ros.node, suplid_ros.ros.replay
print(run(["run", *sys.argv[1:]]), run(["scan", *sys.argv[1:]]))
"""
    done = python(script, photo.parent, "-o", tmp_path / "out", *QUICK_FLAGS)
    assert done.stdout.endswith("0 1\n"), done.stderr
    assert "which a lean install leaves out" in done.stderr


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
