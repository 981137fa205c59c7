"""`suplid run`, in good luck and bad."""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import numpy as np
import pytest
import torch
from rosbags.highlevel import AnyReader

import suplid_ros
from suplid_ros import Detector
from suplid_ros.images.codecs import read_photo
from suplid_ros.recordings import drive
from suplid_ros.recordings.opening import open_recording
from suplid_ros.run.summary import MOMENTS, Finding, Moment, _worth_keeping

from making import (
    QUICK,
    QUICK_FLAGS,
    ROS1,
    ROS2,
    START,
    camera,
    camera_info,
    drive_geometry,
    empty_road,
    horse,
    save,
    write_bag,
    write_video,
)
from waiting import PATIENCE, SUPLID, Process


def lines_of(folder):
    return [json.loads(line) for line in (folder / "frames.jsonl").read_text().splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def photo(tmp_path):
    return save(tmp_path / "in" / "é <i>&.png", horse(width=224)[0])


def test_a_bag_gives_the_apis_masks_and_a_bag_of_the_nodes_topics(suplid, detector, tmp_path):
    frames = [empty_road(), horse(28)[0], horse(29)[0]]
    messages = camera(frames * 2)[:4]
    messages[3][2].data = messages[3][2].data[:30]
    out = tmp_path / "out"
    status, printed, errors = suplid(
        "run", write_bag(tmp_path / "bag", messages), "-o", out, *QUICK_FLAGS, "--mcap"
    )
    assert status == 1  # One frame could not be scored.
    assert "2 of 3 frames" in printed
    assert "cut short" in errors

    clear, first, second, bad = lines_of(out)
    masks = [255 * Detector(**QUICK).detect(rgb).mask for rgb in frames]
    assert np.array_equal(
        [read_photo(out / line["mask"])[..., 0] for line in (clear, first, second)], masks
    )
    assert clear["regions"] == []
    assert first["regions"][0]["id"] == second["regions"][0]["id"]
    assert (second["seconds"], second["stamp"]) == (0.2, START + 2 * 10**8)
    assert not {"mask", "regions", "score"} & set(bad)
    assert (
        len(list((out / "masks").iterdir())) == len(list(open_recording(out / "overlay.mp4"))) == 3
    )
    assert "could not be scored" in (out / "report.html").read_text()

    with AnyReader([out / "suplid.mcap"]) as reader:
        assert set(reader.topics) == {"/suplid/mask", "/suplid/heatmap", "/suplid/overlay"}
        *_, (connection, logged, data) = reader.messages(reader.topics["/suplid/mask"].connections)
        image = reader.deserialize(data, connection.msgtype)
    assert logged == second["stamp"]
    assert (image.header.stamp.nanosec, image.header.frame_id) == (2 * 10**8, "cam")
    assert (image.data.reshape(masks[2].shape) == masks[2]).all()


def test_a_blind_or_frozen_camera_gives_error_lines(suplid, tmp_path):
    rgb = horse(width=128)[0]
    bag = write_bag(tmp_path / "bag", camera([0 * rgb, rgb, rgb, rgb], rate=1))
    assert suplid("run", bag, "-o", tmp_path / "out")[0] == 1
    dark, *scored, frozen = lines_of(tmp_path / "out")
    assert ("too dark" in dark["error"], "frozen" in frozen["error"]) == (True, True)
    assert ["regions" in line for line in (dark, *scored, frozen)] == [False, True, True, False]


def test_names_stay_text_in_the_report(suplid, photo, tmp_path):
    assert suplid("run", photo, "-o", tmp_path / "out")[0] == 0
    page = (tmp_path / "out" / "report.html").read_text()
    assert "é &lt;i&gt;&amp;" in page
    assert "<i>" not in page
    assert "data:image/jpeg" in page
    assert (tmp_path / "out" / "overlays" / "é <i>&.jpg").exists()


def test_results_are_replaced_only_on_request_and_inputs_never(suplid, photo, tmp_path):
    out = tmp_path / "out"
    assert suplid("run", photo, "-o", out)[0] == 0
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    assert "add --overwrite" in suplid("run", photo, "-o", out)[2]
    assert "replace an input" in suplid("run", out / "overlays", "-o", out, "--overwrite")[2]
    (tmp_path / "bad.jpg").write_text("no picture")
    assert "not a picture" in suplid("run", tmp_path / "bad.jpg", "-o", out, "--overwrite")[2]
    assert contents(out) == before
    assert suplid("run", save(tmp_path / "b.png", empty_road(64)), "-o", out, "--overwrite")[0] == 0
    assert {path.name for path in contents(out)} == {
        "b.png",
        "b.jpg",
        "frames.jsonl",
        "report.html",
        "notes.txt",
    }


def test_someone_elses_masks_are_never_replaced(suplid, photo, tmp_path):
    labels = save(tmp_path / "masks" / "a.png", empty_road(64))
    assert "not from `suplid run`" in suplid("run", photo, "-o", tmp_path, "--overwrite")[2]
    assert labels.exists()


def test_an_output_that_cannot_be_written(suplid, photo):
    for output in ("/proc/results", photo):
        status, _, errors = suplid("run", photo, "-o", output)
        assert status == 1
        assert str(output) in errors


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_params_file_as_windows_saves_it(suplid, photo, tmp_path, encoding):
    (tmp_path / "p.yaml").write_text(
        "/**:\n  ros__parameters:\n    threshold: 50\n    max_rate: 2\n", encoding, newline="\r\n"
    )
    assert (
        "0 of 1 frames"
        in suplid("run", photo, "-o", tmp_path / "a", "--params-file", tmp_path / "p.yaml")[1]
    )
    assert (
        "1 of 1 frames"
        in suplid(
            "run",
            photo,
            "-o",
            tmp_path / "b",
            "--params-file",
            tmp_path / "p.yaml",
            "--threshold",
            -1,
        )[1]
    )


def test_a_full_disk_leaves_nothing_half_written(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    video = write_video(tmp_path / "a.mp4", [horse(width=128)[0]] * 4)
    done = subprocess.run(
        [*SUPLID, "run", video, "-o", tmp_path / "out"],
        preexec_fn=limit,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 1
    assert "free space" in done.stderr
    assert "Traceback" not in done.stderr
    assert not os.listdir(tmp_path / "out")


def test_ctrl_c_keeps_the_frames_so_far(tmp_path):
    """The video is far too long to end first. With no earlier results, --overwrite is moot."""
    out, video = tmp_path / "out", write_video(tmp_path / "a.mp4", [horse(width=64)[0]] * 5000)
    with Process(*SUPLID, "run", video, "-o", out, "--frozen-after=0", "--overwrite") as process:
        process.until(lambda: len(list(out.glob(".*/masks/*"))) >= 3)
        assert process.finish(signal.SIGINT) == 130
    assert "Traceback" not in process.log
    assert 3 <= len(lines_of(out)) == len(list((out / "masks").iterdir())) < 5000
    assert len(list(open_recording(out / "overlay.mp4"))) == len(lines_of(out))
    assert "stopped before the end" in (out / "report.html").read_text()
    assert not list(out.glob(".*"))


def test_a_rerun_removes_what_a_killed_run_left_but_not_a_live_ones(suplid, tmp_path, monkeypatch):
    out, temporary = tmp_path / "out", tmp_path / "tmp"
    temporary.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    bag = write_bag(tmp_path / "bag", camera([horse(width=64)[0]] * 2000), compression="FILE")
    command = "run", bag, "-o", out, "--frozen-after=0", "--overwrite"

    def leftovers():
        return [*out.glob(".partial-*"), *temporary.glob("suplid-*")]

    with Process(*SUPLID, *command, env=os.environ | {"TMPDIR": str(temporary)}) as process:
        process.until(lambda: list(out.glob(".*/masks/*")))
        its_own = leftovers()
        assert suplid(*command, "--end", 0.1)[0] == 0
        assert leftovers() == its_own
        process.finish(signal.SIGKILL)
    assert len(leftovers()) == 2
    assert suplid(*command, "--end", 0.1)[0] == 0
    assert not leftovers()


@pytest.mark.parametrize("error", [torch.OutOfMemoryError, MemoryError])
def test_a_photo_that_runs_out_of_memory_is_one_error_line(suplid, tmp_path, monkeypatch, error):
    compute = Detector.compute

    def small_only(self, rgb, hook):
        if len(rgb) > 50:
            raise error
        return compute(self, rgb, hook)

    monkeypatch.setattr(Detector, "compute", small_only)
    for name, width in zip("abc", (64, 128, 80), strict=True):
        save(tmp_path / "in" / f"{name}.png", horse(width=width)[0])
    assert suplid("run", tmp_path / "in", "-o", tmp_path / "out")[0] == 1
    errors = ["out of memory" in line.get("error", "") for line in lines_of(tmp_path / "out")]
    assert errors == [False, True, False]


def test_the_report_shows_each_flagged_frame_and_whether_it_is_on_the_road(suplid, tmp_path):
    bag = write_bag(tmp_path / "bag", camera([horse(n, 224)[0] for n in range(26, 30)]))
    for name, polygon, colour in (
        ("on", "0,0.5 1,0.5 1,1 0,1", "red"),
        ("off", "1,0 1,1 0.9,1", "amber"),
    ):
        assert (
            suplid("run", bag, "-o", tmp_path / name, "--road-polygon", polygon, *QUICK_FLAGS)[0]
            == 0
        )
        page = (tmp_path / name / "report.html").read_text()
        assert page.count(f", {name} the road") == page.count(f'fill="var(--{colour})"') == 4


def test_with_too_many_frames_the_report_keeps_one_of_each_region():
    kept = []
    for index in range(100):  # One region is strong throughout, and a faint one passes early on.
        ids = frozenset([2] if index == 3 else [1])
        moment = Moment(
            "", index, 2.0 if index == 3 else 3 + index / 100, Finding.ON_ROAD, ids, None
        )
        kept = _worth_keeping([*kept, moment])
    assert [moment.seconds for moment in kept] == [*range(99, 100 - MOMENTS, -1), 3]


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_ranges_come_from_the_bags_own_geometry_from_its_first_frame(suplid, tmp_path, storage):
    store = ROS1 if storage == "ros1" else ROS2
    messages = camera([horse(20, 896)[0]], store=store) + drive_geometry(store)
    assert (
        suplid("run", write_bag(tmp_path / "a.bag", messages, storage), "-o", tmp_path / "out")[0]
        == 0
    )
    (line,) = lines_of(tmp_path / "out")
    (region,) = line["regions"]
    assert region["range"] == pytest.approx(drive.horse_range(20), rel=0.03)
    assert f"{region['range']:.1f} m" in (tmp_path / "out" / "report.html").read_text()


def test_flags_give_the_pose_and_a_missing_piece_is_named(suplid, tmp_path, caplog):
    def range_in(name, messages, *flags):
        caplog.clear()
        bag = write_bag(tmp_path / name, camera([horse()[0]]) + messages)
        assert suplid("run", bag, "-o", tmp_path / f"{name} out", *flags, *QUICK_FLAGS)[0] == 0
        return lines_of(tmp_path / f"{name} out")[0]["regions"][0]["range"]

    info = [("/cam/camera_info", START, camera_info())]
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters:\n    camera_height: 1.0\n")
    low = range_in("a", info, "--params-file", tmp_path / "p.yaml")
    assert range_in("b", info, "--camera-height", 2) == pytest.approx(2 * low, abs=0.02)
    assert range_in("c", info) is None
    assert "tf does not link 'cam' to ground_frame 'base_footprint'" in caplog.text
    assert range_in("d", [], "--camera-height", 2) is None
    assert "No camera_info" in caplog.text
    assert range_in("e", []) is None
    assert "ranges" not in caplog.text


def test_help_does_not_import_torch():
    check = "import sys, suplid_ros.cli.main as m; m.make_parser(); exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.slow
def test_a_python_without_torch_restarts_in_the_active_venv_or_names_the_fix(tmp_path, photo):
    """colcon installs scripts for the Python that it ran under, whatever venv is active."""
    venv.create(tmp_path / "bare")
    command = [
        tmp_path / "bare/bin/python",
        "-m",
        "suplid_ros",
        "run",
        photo,
        "-o",
        tmp_path / "out",
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(suplid_ros.__file__).parent.parent)}
    environment.pop("VIRTUAL_ENV", None)
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "bare/bin/python cannot import torch. Activate the venv" in done.stderr
    if sys.prefix != sys.base_prefix:
        subprocess.run(command, env=environment | {"VIRTUAL_ENV": sys.prefix}, check=True)
        assert len(lines_of(tmp_path / "out")) == 1
