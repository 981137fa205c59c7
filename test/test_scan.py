"""`suplid scan`, alone and on a real Ray."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file

from suplid_ros.cli.main import run
from suplid_ros.monitor.observation import Sighting
from suplid_ros.recordings.frames import RecordedFrame
from suplid_ros.recordings.videos import Video
from suplid_ros.regions.components import Box, Region
from suplid_ros.scan import scanning
from suplid_ros.scan.events import Event

from making import (
    QUICK_FLAGS,
    START,
    camera,
    drive_geometry,
    empty_road,
    horse,
    range_of,
    save,
    write_bag,
    write_video,
)
from waiting import SUPLID, Process

FLAGS = *QUICK_FLAGS, "--frozen-after=0"  # The recordings hold one picture many times over.


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    write_bag(
        folder / "<b>horse",
        camera([empty_road()] * 2 + [horse(index)[0] for index in range(24, 30)]),
    )
    write_bag(folder / "blip", camera([horse()[0], *[empty_road()] * 3]), "sqlite3")
    write_video(folder / "quiet.mp4", [empty_road()] * 3)
    (folder / "broken.mcap").write_text("not a bag")
    return folder


@pytest.fixture
def suplid(suplid):
    return lambda *arguments: suplid(*arguments, *FLAGS)


def events_of(output):
    return pq.read_table(output / "events.parquet").to_pylist()


def test_events_are_ranked_and_the_unreadable_listed(suplid, fleet, tmp_path):
    status, _, errors = suplid("scan", fleet, "-o", tmp_path)
    lasting, blip = events_of(tmp_path)
    assert status == 1
    assert "broken.mcap: " in errors
    assert [
        lasting[name] for name in ("rank", "recording", "start", "end", "frames", "on_road")
    ] == [1, "<b>horse", 0.2, 0.7, 6, True]
    assert (blip["recording"], blip["frames"]) == ("blip", 1)
    for name in ("picture", "crop"):
        assert (tmp_path / lasting[name]).read_bytes().startswith(b"\xff\xd8")
    page = (tmp_path / "index.html").read_text()
    assert "&lt;b&gt;horse" in page
    assert "<b>horse" not in page
    assert "other settings" in suplid("scan", fleet, "-o", tmp_path, "-k", 100)[2]


@pytest.mark.slow
def test_a_killed_scan_resumes_without_redoing_or_losing(suplid, fleet, tmp_path, monkeypatch):
    folder, output = shutil.copytree(fleet, tmp_path / "fleet"), tmp_path / "fleet" / "ranked"
    (folder / "broken.mcap").unlink()
    # Scanned last, and far too long to be finished before the kill.
    (folder / "z").mkdir()
    last = write_video(folder / "z" / "last.mp4", [empty_road(64)] * 5000)
    with Process(*SUPLID, "scan", folder, "-o", output, *FLAGS) as process:
        process.until(lambda: len(list(output.glob("*/*/outcome.json"))) == 3)
        process.finish(signal.SIGKILL)
    write_video(last, [empty_road()])
    scanned, find_events = [], scanning.find_events
    monkeypatch.setattr(
        scanning, "find_events", lambda *args: scanned.append(args[1]) or find_events(*args)
    )
    assert suplid("scan", folder, "-o", output)[0] == 0
    assert scanned == ["z/last.mp4"]
    assert [event["recording"] for event in events_of(output)] == ["<b>horse", "blip"]
    write_video(folder / "quiet.mp4", [horse()[0]] * 2)
    assert suplid("scan", folder, "-o", output)[0] == 0
    assert scanned == ["z/last.mp4", "quiet.mp4"]


def test_sightings_far_apart_are_separate_events_and_get_ranges(suplid, tmp_path):
    write_bag(tmp_path / "in" / "bag", camera([horse()[0]] * 10, rate=1) + drive_geometry())
    assert suplid("scan", tmp_path / "in", "-o", tmp_path / "far", "--stride", 9)[0] == 0
    assert [event["frames"] for event in events_of(tmp_path / "far")] == [1, 1]
    assert (
        suplid(
            "scan",
            tmp_path / "in",
            "-o",
            tmp_path / "near",
            "--stride",
            2,
            "--end",
            5,
            "--persistence",
            2,
        )[0]
        == 0
    )
    (event,) = events_of(tmp_path / "near")
    assert (event["start"], event["frames"]) == (2, 2)
    assert event["range"] == pytest.approx(range_of(event["box"]), rel=0.02)


def test_unrelated_stills_are_separate_events_whatever_the_stride(suplid, tmp_path):
    """The horse is in the same place in each. The last has a name that is not UTF-8."""
    rgb, names = horse()[0], ["a", "b", os.fsdecode(b"caf\xe9")]
    for seed, name in enumerate(names):
        clouds = cv2.resize(np.random.default_rng(seed).random((3, 9)), (448, 100))
        still = np.concatenate([np.uint8(rgb[:100] * (0.4 + 0.6 * clouds[..., None])), rgb[100:]])
        save(tmp_path / "in" / "stills" / f"{name}.png", still)
        save(tmp_path / "in" / "sequence" / f"{seed}.png", horse(27 + seed)[0])
    for _ in range(2):  # The second is a resume.
        assert suplid("scan", tmp_path / "in", "-o", tmp_path / "out", "--stride", 2)[0] == 0
    events = [event for event in events_of(tmp_path / "out") if event["on_road"]]
    stills = [event for event in events if event["recording"] == "stills"]
    assert sorted(event["frame"] for event in stills) == ["a", "b", "caf\\xe9"]
    assert all(event["strength"] == event["score"] for event in stills)
    assert [event["frames"] for event in events if event not in stills] == [2]

    real = {stills[0]["crop"].split("/")[1]: [int(Path(e["crop"]).stem[4:]) for e in stills]}
    marks = {"kind": "suplid marks", "version": 1, "scan": "", "normal": {}, "real": real}
    (tmp_path / "out/marks.json").write_text(json.dumps(marks))
    assert run(["export", str(tmp_path / "out/marks.json"), "-o", str(tmp_path / "finds")]) == 0
    assert len(list(tmp_path.glob("finds/images/default/*.jpg"))) == 3


def test_copies_linked_files_and_per_pixel_scores_are_scanned_too(tmp_path):
    for name, rgb in zip("abc", (horse()[0][:, ::-1], horse()[0], horse()[0]), strict=True):
        save(tmp_path / "in" / f"{name}.png", rgb)
    blob = write_video(tmp_path / "a.mp4", [horse(28)[0], horse(29)[0]]).rename(tmp_path / "blob")
    (tmp_path / "in" / "linked.mp4").symlink_to(blob)
    flags = "--guidance=none", "--superpixels=none", *QUICK_FLAGS
    assert run(["scan", str(tmp_path / "in"), "-o", str(tmp_path / "out"), *flags]) == 0
    linked = [e for e in events_of(tmp_path / "out") if e["recording"] == "linked.mp4"]
    assert max(event["frames"] for event in linked) == 2


def test_an_events_picture_is_from_a_frame_in_which_it_was_on_the_road():
    event = Event(1, 0.0, [0.0] * 3)
    for index, (score, on_road) in enumerate([(3.0, False), (2.0, True), (4.0, False)]):
        region = Region(Box(0, 0, 1, 1), 1, score, on_road, np.ones((1, 1), bool))
        event.extend(RecordedFrame(index, index, index, None), Sighting(1, region, None, True))
    assert (event.on_road, event.index, event.strength) == (True, 1, 3.0)


def test_whatever_one_recording_does_the_rest_go_on(suplid, tmp_path, monkeypatch):
    for name in "ab":
        write_video(tmp_path / "in" / f"{name}.mp4", [horse(width=224)[0]] * 2)
    tagged = tmp_path / "in" / "b.mp4"
    tagged.write_bytes(tagged.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    contents = Video.contents

    def failing(video, companions):
        yield from contents(video, companions)
        if video.path.name == "a.mp4":
            raise ZeroDivisionError("unforeseen")

    with monkeypatch.context() as patch:
        patch.setattr(Video, "contents", failing)
        status, _, errors = suplid("scan", tmp_path / "in", "-o", tmp_path / "out")
    assert (status, "a.mp4: It could not be read to its end" in errors) == (1, True)
    assert {event["recording"] for event in events_of(tmp_path / "out")} == {"a.mp4", "b.mp4"}
    assert suplid("scan", tmp_path / "in", "-o", tmp_path / "out")[0] == 0  # It is tried again.


def test_a_scan_and_its_marks_from_release_0_2_are_taken_up_whole(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "fixtures/format_2/mining", tmp_path / "old")
    monkeypatch.chdir(tmp_path / "old")
    os.utime("fleet/a.jpg", ns=(START, START))
    assert run(["coreset", "scan/marks.json", "-o", "before"]) == 0
    monkeypatch.delattr(scanning, "find_events")  # Nothing is scanned again.
    assert run(["scan", "fleet", "-o", "scan", *QUICK_FLAGS]) == 0
    (event,) = events_of(Path("scan"))
    assert (event["box"], round(event["score"], 3)) == ([288, 193, 50, 44], 2.65)
    assert run(["coreset", "scan/marks.json", "-o", "after"]) == 0
    before, after = (load_file(name)["examples"] for name in ("before", "after"))
    assert len(before)
    assert (before == after).all()


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    """A real Ray on loopback. Gives its address, and the session that its processes share."""
    pytest.importorskip("ray")
    from huggingface_hub.constants import HF_HOME

    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Keeps it to 127.0.0.1.
    # Without this file Ray asks the clouds' metadata servers where it is, even with statistics off.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("HF_HOME", HF_HOME)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    flags = f"--head --block --node-ip-address=127.0.0.1 --port={port} --include-dashboard=false"
    command = [
        sys.executable,
        "-m",
        "ray.scripts.scripts",
        "start",
        *flags.split(),
        "--num-cpus=2",
        "--object-store-memory=100000000",
    ]
    with Process(*command, start_new_session=True) as head:
        try:
            head.wait_for("Ray runtime started")
            yield f"127.0.0.1:{port}", head.popen.pid
        finally:
            subprocess.run(["pkill", "-KILL", "--session", str(head.popen.pid)])


@pytest.mark.slow
def test_ray_gives_the_same_result_although_a_worker_is_killed(suplid, fleet, tmp_path, cluster):
    address, session = cluster
    suplid("scan", fleet, "-o", tmp_path / "alone")
    kill = ["pkill", "-KILL", "--session", str(session), "--full", "ray::Scanner.scan"]
    with Process(
        *SUPLID, "scan", fleet, "-o", tmp_path / "ray", "--ray", address, *FLAGS
    ) as process:
        # A worker takes this name with its first recording, and then spends seconds on loading.
        process.until(lambda: not subprocess.run(kill).returncode)
        process.finish()
    errors = process.log
    assert "Traceback" not in errors
    assert "worker failed" not in errors
    assert "broken.mcap: " in errors
    for on_ray, alone in zip(
        events_of(tmp_path / "ray"), events_of(tmp_path / "alone"), strict=True
    ):
        for name in ("score", "strength"):
            assert on_ray.pop(name) == pytest.approx(alone.pop(name), abs=0.01)
        assert on_ray == alone
