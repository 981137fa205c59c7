"""Starting and stopping the node, replaying to it, and the demo."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image

from suplid_ros.images.codecs import read_photo
from suplid_ros.recordings.opening import open_recording
from suplid_ros.ros.transport import PROFILE, large_frame_environment

from making import (
    ROS1,
    ROS2,
    START,
    camera,
    compressed_image,
    covers,
    header,
    horse,
    write_bag,
    write_video,
)
from ros_tools import RELIABLE, Process, image_message, node_process, pixels_of, probing
from test_docs import ROOT

SUPLID = sys.executable, "-m", "suplid_ros"


def info_message(store):
    kind = store.types["sensor_msgs/msg/CameraInfo"]
    roi = store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    return kind(
        header(START, store),
        252,
        448,
        "plumb_bob",
        np.zeros(5),
        np.arange(9.0),
        np.zeros(9),
        np.zeros(12),
        0,
        0,
        roi,
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("moment", ["loading", "idle", "mid-frame"])
def test_signals_end_it_cleanly(number, moment):
    def segments():
        return set(Path("/dev/shm").glob("fastrtps_????????????????"))

    with probing("b") as probe:
        before = segments()
        stop_a_node(probe, number, moment)
        assert segments() <= before


def stop_a_node(probe, number, moment):
    with node_process("b") as node:
        if moment == "loading":
            probe.until(lambda: "libtorch" in Path(f"/proc/{node.popen.pid}/maps").read_text())
        else:
            node.wait_for("Waiting for images")
        if moment == "mid-frame":
            probe.listen("mask")
            publisher = probe.create_publisher(Image, "image", RELIABLE)
            probe.until(
                lambda: probe.heard["mask"],
                lambda: publisher.publish(image_message(horse(width=896)[0])),
                0.05,
            )
        node.popen.send_signal(number)
        assert node.popen.wait(30) == 0
        assert "Traceback" not in node.log
        assert "ERROR" not in node.log


def test_the_lifecycle():
    with node_process("c", autostart=False) as node, probing("c") as probe:
        probe.listen("mask")
        publisher = probe.create_publisher(Image, "image", RELIABLE)
        probe.until_status(DiagnosticStatus.WARN, "Not active")
        probe.set(coreset_file="/no/such/file")
        assert not probe.transition("configure")
        probe.until_status(DiagnosticStatus.ERROR, "no coreset file")
        probe.set(coreset_file="")
        for _ in range(2):
            assert probe.transition("configure")
            assert probe.transition("activate")
            probe.ask(publisher, image_message(horse(width=64)[0]), "mask")
            assert probe.transition("deactivate")
            probe.until(lambda: not publisher.get_subscription_count())
            assert probe.transition("cleanup")
            probe.until(lambda: not probe.count_publishers("suplid/mask"))
        assert node.log.count("Running the model") == 2  # So cleaning up let go of it.


@pytest.mark.parametrize(
    ("yaml", "complaint"),
    [
        ("treshold: 1.0", "Did you mean threshold?"),
        ("threshold: abc", "threshold must be a number"),
        ("coreset_file: /no/such/file", "no coreset file at /no/such/file"),
    ],
)
def test_a_bad_start_gives_one_clear_message(tmp_path, yaml, complaint):
    # As Notepad saves it.
    (tmp_path / "p.yaml").write_text(
        f"/**:\n  ros__parameters:\n    {yaml}\n", "utf-8-sig", newline="\r\n"
    )
    with node_process("d", "--params-file", tmp_path / "p.yaml") as node:
        assert node.popen.wait(90) == 1
        assert complaint in node.log
        assert "Traceback" not in node.log


def test_two_cameras_share_one_model():
    command = sys.executable, "-m", "suplid_ros.ros.main", "--cameras", "left", "right"
    with Process(*command) as node:
        for name, width in (("left", 64), ("right", 96)):
            with probing(name) as probe:
                probe.listen("mask")
                publisher = probe.create_publisher(Image, "image", RELIABLE)
                assert (
                    probe.ask(publisher, image_message(horse(width=width)[0]), "mask")[0].width
                    == width
                )
        assert node.log.count("Running the model") == 1


@pytest.mark.parametrize("kind", ["mcap", "ros1", "video"])
def test_replay_waits_for_the_node_and_loses_no_frame(tmp_path, kind):
    frames = [horse(index)[0] for index in (25, 27, 29)]
    store = ROS1 if kind == "ros1" else ROS2
    messages = camera(frames, "/cam/image_raw/compressed", compressed_image, store=store)
    messages.append(("/cam/camera_info", START - 5 * 10**9, info_message(store)))
    path = (
        write_video(tmp_path / "a.mp4", frames)
        if kind == "video"
        else write_bag(tmp_path / "a.bag", messages, kind)
    )
    with (
        Process(
            *SUPLID,
            "replay",
            path,
            "--rate",
            0.1,
            "--wait-for",
            "suplid",
            "--ros-args",
            "-r",
            "__ns:=/e",
        ) as player,
        probing("e") as probe,
    ):
        for topic, message_type in (
            ("mask", Image),
            ("/clock", Clock),
            ("/e/camera_info", CameraInfo),
        ):
            probe.listen(topic, message_type, QoSProfile(depth=500))
        player.wait_for("Waiting for suplid")
        with node_process("e"):
            probe.until(lambda: len(probe.heard["mask"]) == 3)
        assert player.popen.wait(30) == 0
        assert covers(pixels_of(probe.heard["mask"][-1]) > 0, horse(29)[1])
        start = 0 if kind == "video" else START // 10**9
        assert [(m.header.stamp.sec, m.header.stamp.nanosec) for m in probe.heard["mask"]] == [
            (start, n * 10**8) for n in range(3)
        ]
        assert {tick.clock.sec for tick in probe.heard["/clock"]} == {start}
        assert [info.k[4] for info in probe.heard["/e/camera_info"]] == (
            [] if kind == "video" else [4]
        )


def test_replay_loops_and_forwards_transforms(tmp_path):
    tf2_msgs = pytest.importorskip("tf2_msgs.msg")
    types = ROS2.types
    pose = types["geometry_msgs/msg/Transform"](
        types["geometry_msgs/msg/Vector3"](0, 0, 1.5),
        types["geometry_msgs/msg/Quaternion"](0, 0, 0, 1),
    )
    tf = types["tf2_msgs/msg/TFMessage"](
        [types["geometry_msgs/msg/TransformStamped"](header(START), "lens", pose)]
    )
    bag = write_bag(
        tmp_path / "a",
        [*camera([horse(width=64)[0]] * 2), ("/tf_static", START - 9, tf), ("/tf", START + 9, tf)],
    )
    with Process(*SUPLID, "replay", bag, "--loop"), probing("f") as probe:
        probe.listen("/image")
        probe.listen("/tf", tf2_msgs.TFMessage)
        probe.until(lambda: len(probe.heard["/image"]) > 4 and probe.heard["/tf"])
        probe.listen(
            "/tf_static",
            tf2_msgs.TFMessage,
            QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
        )
        assert (
            probe.until(lambda: probe.heard["/tf_static"])[0].transforms[0].transform.translation.z
            == 1.5
        )


def test_large_frames_arrive_best_effort_with_our_profile(tmp_path, monkeypatch):
    for name, value in large_frame_environment(ROOT / "config", os.environ).items():
        monkeypatch.setenv(name, value)
    bag = write_bag(tmp_path / "a", camera([np.zeros((1024, 2048, 3), np.uint8)] * 4, rate=1))
    with node_process("g", reliability="best_effort", input_size=140, N=100), probing("g") as probe:
        probe.listen("overlay")
        probe.until(lambda: probe.count_publishers("suplid/overlay"))
        with Process(*SUPLID, "replay", bag, "--ros-args", "-r", "__ns:=/g"):
            probe.until(lambda: len(probe.heard["overlay"]) == 4)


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


def test_the_demo(tmp_path):
    with Process(*SUPLID, "demo", "-o", tmp_path) as demo:
        assert demo.popen.wait(300) == 0, demo.log
    assert len(list(open_recording(tmp_path / "overlay.mp4"))) == 30
    rgb, truth = horse(20, 896)
    assert read_photo(tmp_path / "overlay.jpg")[truth, 0].mean() > rgb[truth, 0].mean() + 40
