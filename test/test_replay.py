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
from rosbags.typesys import get_types_from_msg
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from suplid_ros.base.stamps import nanoseconds
from suplid_ros.images.codecs import read_photo
from suplid_ros.recordings import drive
from suplid_ros.recordings.opening import open_recording
from suplid_ros.ros.replay.player import Player
from suplid_ros.ros.replay.timeline import timeline
from suplid_ros.ros.transport import NEW_PROFILE, OLD_PROFILE, large_frame_environment

from making import (
    QUICK,
    ROS1,
    ROS2,
    SECOND,
    START,
    camera,
    camera_info,
    compressed_image,
    covers,
    drive_geometry,
    empty_road,
    horse,
    odometry,
    transform,
    write_bag,
    write_video,
)
from packets import encoded, packet_message, rolling, which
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


@pytest.mark.parametrize(
    "kind", ["mcap", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("ros1", "video"))]
)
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
    # The horse is found, and then passes under the picture's edge as the odometry goes on.
    pictures = [horse(27)[0], horse(28)[0], horse(29)[0], empty_road(), empty_road()]
    stamps = [START + index * SECOND // 4 for index in range(-1, len(pictures))]
    ways = zip(stamps, (-0.4, 0, 0.4, 0.8, 5.5, 6), strict=True)
    driven = [("/odom", stamp - 1, odometry(stamp, (x, 0, 0))) for stamp, x in ways]
    bag = write_bag(tmp_path / "bag", camera(pictures, rate=4) + drive_geometry() + driven)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    assert suplid("run", bag, "-o", tmp_path / "out", *flags)[0] == 0
    lines = [json.loads(line) for line in (tmp_path / "out/frames.jsonl").read_text().splitlines()]
    assert [len(line["regions"]) for line in lines] == [0, 1, 1, 0, 0]
    seen = [[(each["id"], each["seen"]) for each in line["objects"]] for line in lines]
    assert seen == [[], [(1, True)], [(1, True)], [(1, False)], [(1, False)]]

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
        probe.until(
            lambda: probe.heard["markers"] and probe.value("odometry") == "in use",
            send_geometry,
            0.5,
        )
        frames = [deserialize_message(cue.message, Image) for cue in cues if not cue.topic]
        for frame, line in zip(frames, lines, strict=True):
            mask, cloud, markers = probe.ask(player, frame, *outputs, resend=False)
            assert (pixels_of(mask) == read_photo(tmp_path / "out" / line["mask"])[..., 0]).all()
            ids = [marker.id for marker in markers.markers if marker.ns == "range"]
            assert ids == [each["id"] for each in line["objects"]]
            ranges = [np.hypot(*points_of(cloud)[:, ::2].T).min()] if ids else []
            assert ranges == pytest.approx([each["range"] for each in line["objects"]], abs=0.2)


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


@pytest.mark.slow
def test_our_profile_gives_large_frames_room_in_shared_memory(tmp_path):
    """Best effort may lose any one frame, so this loops until some have come through."""
    profile = large_frame_environment(os.environ)
    if not profile:
        pytest.skip("/dev/shm is too small for the profile")
    bag = write_bag(
        tmp_path / "a", camera([cv2.resize(horse(n)[0], (2048, 1024)) for n in (28, 29)], rate=2)
    )
    replay = *SUPLID, "replay", bag, "--loop", "--ros-args", "-r", "__ns:=/g"
    with (
        node_process(
            "g", env=profile, reliability="best_effort", input_size=140, N=100, frozen_after=0
        ),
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
    assert large_frame_environment({OLD_PROFILE: "mine.xml"}) == {}
    assert large_frame_environment({NEW_PROFILE: "mine.xml"}) == {}
    ours = str(ROOT / "config" / "fastdds.xml")
    for distribution, name in (
        ("humble", OLD_PROFILE),
        ("jazzy", OLD_PROFILE),
        ("kilted", NEW_PROFILE),
    ):
        assert large_frame_environment({"ROS_DISTRO": distribution}) == {name: ours}
    local = large_frame_environment({"ROS_LOCALHOST_ONLY": "1"})
    assert "UDPv4" not in Path(local[OLD_PROFILE]).read_text()


@pytest.mark.parametrize("logged", [[0, 0, 5002, 5003], [5000, 5001, 4402, 4403]])
def test_a_replay_keeps_its_pace_where_the_clock_jumps(tmp_path, logged):
    frames = camera([horse(width=64)[0]] * 4)
    info = "/cam/camera_info", camera_info()
    messages = []
    for tenths, (topic, _, image) in zip(logged, frames, strict=True):
        messages += [(topic, tenths * 10**8, image), (info[0], tenths * 10**8 + 5, info[1])]
    recording = open_recording(write_bag(tmp_path / "a", messages, in_order=False))
    cues = list(timeline(recording, recording.companions))
    assert [cue.seconds for cue in cues if not cue.topic] == [0, 0.1, 0.2, 0.3]
    assert max(cue.seconds or 0 for cue in cues) < 0.31


def test_a_video_topic_is_replayed_as_whole_pictures_and_old_tf_is_sent_as_tf2(tmp_path):
    frames = rolling(4)
    ROS1.register(
        get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf/msg/tfMessage")
    )
    old = ROS1.types["tf/msg/tfMessage"](transform("a", "b", (0, 0, 2), store=ROS1).transforms)
    packets = camera(encoded(frames), make=packet_message, store=ROS1)
    recording = open_recording(
        write_bag(tmp_path / "a.bag", [("/tf", START, old), *packets], "ros1")
    )
    tf, *cues = timeline(recording, recording.companions)
    assert (
        ROS2.deserialize_cdr(tf.message, "tf2_msgs/msg/TFMessage").transforms[0].child_frame_id
        == "b"
    )
    assert [which(pixels_of(cue.message), frames) for cue in cues] == [0, 1, 2, 3]
    assert recording.published_as == "sensor_msgs/msg/Image"


def test_the_demo_keeps_off_the_domain_that_it_is_started_in(tmp_path):
    command = "demo", "-o", tmp_path, "--stride", 30
    with probing("i") as probe, Process(*SUPLID, *command) as demo:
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
    assert len(list(open_recording(tmp_path / "overlay.mp4"))) == 1
    rgb, truth = horse(0, 896)
    assert read_photo(tmp_path / "overlay.jpg")[truth, 0].mean() > rgb[truth, 0].mean() + 40
