"""Replaying recordings to the node, and the demo."""

import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from suplid_ros.base.stamps import nanoseconds
from suplid_ros.images.codecs import read_photo
from suplid_ros.recordings import drive
from suplid_ros.recordings.opening import open_recording
from suplid_ros.ros.replay import Player
from suplid_ros.ros.timeline import timeline
from suplid_ros.ros.transport import PROFILE, large_frame_environment

from making import (
    QUICK,
    ROS1,
    ROS2,
    START,
    camera,
    camera_info,
    compressed_image,
    covers,
    drive_geometry,
    empty_road,
    horse,
    write_bag,
    write_video,
)
from ros_tools import (
    LATCHED,
    RELIABLE,
    image_message,
    node_process,
    pixels_of,
    points_of,
    probing,
    shared_memory_of,
)
from waiting import ROOT, SUPLID, Process


@pytest.mark.parametrize("kind", ["mcap", "ros1", "video"])
def test_replay_waits_for_the_node_and_its_listener(tmp_path, kind):
    """Two frames, far apart: however slow the node, the second can push out nothing."""
    frames = [horse(index)[0] for index in (27, 29)]
    store = ROS1 if kind == "ros1" else ROS2
    messages = camera(frames, "/cam/image_raw/compressed", compressed_image, store=store)
    messages.append(("/cam/camera_info", START - 5 * 10**9, camera_info(store=store)))
    path = (
        write_video(tmp_path / "a.mp4", frames)
        if kind == "video"
        else write_bag(tmp_path / "a.bag", messages, kind)
    )
    flags = [
        "--rate",
        "0.04",
        "--wait-for",
        "suplid",
        "--listener",
        "any",
        "--ros-args",
        "-r",
        "__ns:=/e",
    ]
    with Process(*SUPLID, "replay", path, *flags) as player, probing("e") as probe:
        probe.listen("/clock", Clock, QoSProfile(depth=500))
        probe.listen("/e/camera_info", CameraInfo, LATCHED)
        player.wait_for("Waiting for suplid")
        with node_process("e", **QUICK):
            player.wait_for("Waiting for a listener")
            probe.until(lambda: len(probe.heard["diagnostics"]) > 3 and probe.value("topic"))
            assert "Playing" not in player.log
            probe.listen("mask")
            probe.until(lambda: len(probe.heard["mask"]) == probe.counts().get("scored") == 2)
            assert probe.counts() == {"received": 2, "scored": 2}
        assert player.finish() == 0
        assert covers(pixels_of(probe.heard["mask"][-1]) > 0, horse(29)[1])
        start = 0 if kind == "video" else START
        assert [nanoseconds(m.header.stamp) for m in probe.heard["mask"]] == [start, start + 10**8]
        assert {tick.clock.sec for tick in probe.heard["/clock"]} == {start // 10**9}
        focal_lengths = [info.k[4] for info in probe.heard["/e/camera_info"]]
        assert focal_lengths == ([] if kind == "video" else [drive.FOCAL_LENGTH])


@pytest.mark.parametrize("pose", ["settings", "tf"])
def test_the_node_and_run_see_the_same_in_one_bag(suplid, tmp_path, pose):
    settings = {"persistence": 2, "frozen_after": 0, **QUICK}
    if pose == "tf":
        pytest.importorskip("tf2_msgs")
    else:
        settings["camera_height"] = drive.CAMERA_HEIGHT
    # The horse is lost for half a second, and so comes back as something new.
    pictures = [
        horse(24)[0],
        horse(25)[0],
        horse(26)[0],
        empty_road(),
        empty_road(),
        horse(28)[0],
        horse(29)[0],
    ]
    bag = write_bag(tmp_path / "bag", camera(pictures, rate=4) + drive_geometry())
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    assert suplid("run", bag, "-o", tmp_path / "out", *flags)[0] == 0
    lines = [json.loads(line) for line in (tmp_path / "out/frames.jsonl").read_text().splitlines()]
    assert [[region["id"] for region in line["regions"]] for line in lines] == [
        [],
        [1],
        [1],
        [],
        [],
        [],
        [2],
    ]

    with node_process("p", reliability="reliable", **settings), probing("p") as probe:
        outputs = {"mask": Image, "obstacles": PointCloud2, "markers": MarkerArray}
        for topic, kind in outputs.items():
            probe.listen(topic, kind)
        # The replayer's own messages, but each frame waits for its answer, so none is skipped.
        recording, player = open_recording(bag), probe.create_publisher(Image, "image", RELIABLE)
        publishers = Player(probe, recording).forwarded
        cues = list(timeline(recording, publishers))
        blank = image_message(empty_road(), stamp=START - 10**8)
        blank.header.frame_id = "cam"

        def send_geometry():
            for cue in cues:
                if cue.topic:
                    publishers[cue.topic].publish(cue.message)
            player.publish(blank)

        probe.until_matched(player, *outputs)
        probe.until(lambda: probe.heard["markers"], send_geometry, 0.5)
        frames = [deserialize_message(cue.message, Image) for cue in cues if not cue.topic]
        for frame, line in zip(frames, lines, strict=True):
            mask, cloud, markers = probe.ask(player, frame, *outputs, resend=False)
            assert (pixels_of(mask) == read_photo(tmp_path / "out" / line["mask"])[..., 0]).all()
            ids = [marker.id for marker in markers.markers if marker.ns == "range"]
            assert ids == [region["id"] for region in line["regions"]]
            ranges = [np.hypot(*points_of(cloud)[:, ::2].T).min()] if ids else []
            assert ranges == pytest.approx(
                [region["range"] for region in line["regions"]], abs=0.006
            )


def test_the_built_in_drive_brings_the_geometry_that_markers_need(suplid, tmp_path):
    assert suplid("run", "demo", "-o", tmp_path, "--start", 2, "--end", 2.1)[0] == 0
    (region,) = json.loads((tmp_path / "frames.jsonl").read_text())["regions"]
    assert region["range"] == pytest.approx(drive.horse_range(20), rel=0.03)
    with Process(*SUPLID, "replay", "demo", "--loop"), probing("d") as probe:
        probe.listen("/image")
        probe.listen("/camera_info", CameraInfo, LATCHED)
        image, info = (probe.until(probe.heard[t].copy)[0] for t in ("/image", "/camera_info"))
    assert (info.header.frame_id, info.k[0]) == (image.header.frame_id, drive.FOCAL_LENGTH)


def test_replay_loops_and_forwards_transforms(tmp_path):
    tf2_msgs = pytest.importorskip("tf2_msgs.msg")
    bag = write_bag(tmp_path / "a", camera([horse(width=64)[0]] * 2) + drive_geometry())
    with Process(*SUPLID, "replay", bag, "--loop"), probing("f") as probe:
        probe.listen("/image")
        probe.listen("/tf", tf2_msgs.TFMessage)
        probe.until(lambda: len(probe.heard["/image"]) > 4 and probe.heard["/tf"])
        probe.listen("/tf_static", tf2_msgs.TFMessage, LATCHED)
        assert (
            probe.until(lambda: probe.heard["/tf_static"])[0].transforms[0].child_frame_id == "cam"
        )


def test_our_profile_gives_large_frames_room_in_shared_memory(tmp_path):
    """Best effort may lose any one frame, so this loops until some have come through."""
    profile = large_frame_environment(ROOT / "config", os.environ)
    if not profile:
        pytest.skip("/dev/shm is too small for the profile")
    bag = write_bag(
        tmp_path / "a", camera([cv2.resize(horse(n)[0], (2048, 1024)) for n in (28, 29)], rate=2)
    )
    replay = *SUPLID, "replay", bag, "--loop", "--ros-args", "-r", "__ns:=/g"
    with (
        node_process("g", env=profile, reliability="best_effort", input_size=140, N=100),
        Process(*replay, env=os.environ | profile) as player,
        probing("g") as probe,
    ):
        probe.listen("mask")
        probe.until(lambda: len(probe.heard["mask"]) >= 2)
        assert (probe.heard["mask"][0].width, probe.heard["mask"][0].height) == (2048, 1024)
        assert (
            max(segment.stat().st_size for segment in shared_memory_of(player.popen.pid))
            >= 64 << 20
        )


def test_the_profile_respects_the_users_own_and_stays_on_loopback(monkeypatch):
    monkeypatch.setattr("suplid_ros.ros.transport.SHARED_MEMORY_NEEDED", 0)
    config = ROOT / "config"
    assert large_frame_environment(config, {PROFILE: "mine.xml"}) == {}
    assert large_frame_environment(config, {}) == {PROFILE: str(config / "fastdds.xml")}
    assert (
        "UDPv4"
        not in Path(
            large_frame_environment(config, {"ROS_LOCALHOST_ONLY": "1"})[PROFILE]
        ).read_text()
    )


def test_the_demo_keeps_off_the_domain_that_it_is_started_in(tmp_path):
    with probing("i") as probe, Process(*SUPLID, "demo", "-o", tmp_path, "--stride", 20) as demo:
        names = set()
        probe.until(
            lambda: (
                names.update(space for _, space in probe.get_node_names_and_namespaces())
                or demo.popen.poll() is not None
            )
        )
        assert demo.finish() == 0, demo.log
    assert "/i" in names
    assert "/suplid_demo" not in names
    assert len(list(open_recording(tmp_path / "overlay.mp4"))) == 2
    rgb, truth = horse(20, 896)
    assert read_photo(tmp_path / "overlay.jpg")[truth, 0].mean() > rgb[truth, 0].mean() + 40
