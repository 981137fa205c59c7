"""One running node, spoken to over real DDS."""

import itertools
import time
from functools import partial

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")
import os
import shutil
from pathlib import Path

from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from suplid_ros import Detector
from suplid_ros.images.codecs import encode_png
from suplid_ros.images.messages import decode_message
from suplid_ros.models.catalogue import BUNDLED
from suplid_ros.recordings import drive
from suplid_ros.ros.node.pipeline import LOG_PERIOD
from suplid_ros.settings.node import PARAMETERS

from making import covers, empty_road, horse, iou, save
from packets import encoded, rolling, which
from ros_tools import (
    BEST_EFFORT,
    LATCHED,
    RELIABLE,
    drive_info,
    fresh_header,
    image_message,
    pixels_of,
    points_of,
)
from running_node import ERROR, OK, TOPIC, WARN, camera, node, probe  # noqa: F401


def test_with_no_input_it_names_its_topic_and_suggests_others(node, probe):
    probe.create_publisher(Image, "/elsewhere/image", 1)
    probe.until_status(WARN, f"Waiting for images on {TOPIC}")
    node.until(lambda: "There are images on /elsewhere/image" in node.log[probe.log_starts :])


def test_every_output_finds_the_horse_under_the_inputs_header(probe, camera):
    rgb, truth = horse(20, 896)
    topics = ["mask", "score", "heatmap", "classes", "overlay", "overlay/compressed"]
    for topic in topics[1:]:
        probe.listen(topic, CompressedImage if "compressed" in topic else Image)
    *images, jpeg = probe.ask(camera, image_message(rgb[..., ::-1], "bgr8"), *topics)
    assert [image.encoding for image in images] == ["mono8", "32FC1", "mono8", "mono8", "rgb8"]
    mask, score, heatmap, classes, overlay = map(pixels_of, images)
    expected = Detector(far_share=0.0).detect(rgb)
    assert iou(mask == 255, truth) > 0.7
    assert (mask == 255 * expected.mask).all()
    np.testing.assert_allclose(score, expected.score, atol=1e-3)
    assert heatmap[truth].mean() > 128 > heatmap[~truth].mean()
    assert ((classes == 19) == expected.mask).all()
    assert (overlay[:100] == rgb[:100]).all()
    assert np.abs(decode_message(jpeg).astype(int) - overlay).mean() < 5


def test_cv_bridge_reads_what_we_publish(probe, camera, monkeypatch):
    # cv_bridge takes the channel count out of OpenCV's type codes as release 4 packs them.
    for depth, channels in itertools.product(("8U", "32F"), range(1, 5)):
        code = getattr(cv2, f"CV_{depth}") + 8 * (channels - 1)
        monkeypatch.setattr(cv2, f"CV_{depth}C{channels}", code)
    bridge = pytest.importorskip("cv_bridge", exc_type=ImportError).CvBridge()
    for topic in ("score", "overlay"):
        probe.listen(topic)
    for image in probe.ask(camera, image_message(horse()[0]), "mask", "score", "overlay"):
        assert np.array_equal(bridge.imgmsg_to_cv2(image), pixels_of(image))


@pytest.mark.parametrize(
    "reader", [RELIABLE, BEST_EFFORT], ids=["reliable reader", "best-effort reader"]
)
def test_cameras_of_either_reliability_come_and_go(probe, reader):
    def matches(qos):
        ours = probe.get_subscriptions_info_by_topic(TOPIC)
        return [info.qos_profile.reliability for info in ours] == [qos.reliability]

    probe.listen("heatmap", qos=reader)
    for qos in (BEST_EFFORT, RELIABLE, BEST_EFFORT):
        camera = probe.create_publisher(Image, TOPIC, qos)
        probe.ask(camera, image_message(horse(width=128)[0]), "heatmap")
        frame = image_message(horse(width=64)[0])
        probe.until(partial(matches, qos), partial(camera.publish, frame), period=0.2)
        probe.destroy_publisher(camera)


def test_a_compressed_camera_is_found_under_the_remapped_name(probe):
    rgb, truth = horse()
    camera = probe.create_publisher(CompressedImage, f"{TOPIC}/compressed", BEST_EFFORT)
    jpeg = CompressedImage(
        header=fresh_header(), format="jpg", data=cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()
    )
    (mask,) = probe.ask(camera, jpeg, "mask")
    assert covers(pixels_of(mask) > 0, truth)


def test_bad_frames_get_no_mask_and_the_node_goes_on(node, probe, camera):
    probe.ask(camera, image_message(horse(width=64)[0]), "mask")
    depth = image_message(np.zeros((8, 8), np.uint16), "16UC1")
    start = time.monotonic()
    probe.until_status(ERROR, "16UC1 is depth", lambda: camera.publish(depth))
    assert probe.counts()["bad"] >= 1
    short = image_message(horse(width=64)[0])
    short.data.pop()
    probe.until_status(ERROR, "cut short", lambda: camera.publish(short))
    (mask,) = probe.ask(camera, image_message(horse(width=96)[0]), "mask")
    assert (mask.width, mask.height) == (96, 54)
    assert not [m for m in probe.heard["mask"] if m.header in (depth.header, short.header)]
    logged = node.log[probe.log_starts :].count("Skipped a frame")
    assert 1 <= logged <= 1 + (time.monotonic() - start) // LOG_PERIOD


def test_diagnostics_follow_the_input(probe, camera):
    def send():
        camera.publish(image_message(horse(width=64)[0]))

    probe.until_status(OK, "Scoring", send)
    assert float(probe.value("latency_ms")) > 0
    probe.set(late_after=0.001)
    probe.until_status(WARN, "late", send)
    probe.until_status(ERROR, f"No images on {TOPIC}")


def test_a_fast_camera_is_answered_from_its_newest_frame(probe):
    camera = probe.create_publisher(Image, TOPIC, 100)
    probe.ask(camera, image_message(horse(width=64)[0]), "mask")
    probe.set(max_rate=0.5)  # So that even a GPU is slower than the burst.
    burst = [image_message(horse(width=64)[0]) for _ in range(60)]
    for message in burst[:-1]:
        camera.publish(message)
    probe.ask(camera, burst[-1], "mask")
    answered = [
        message for message in burst if message.header in [m.header for m in probe.heard["mask"]]
    ]
    assert len(answered) < 20


def test_frames_that_nobody_listens_for_are_counted(probe, camera):
    probe.set(input_timeout=600.0, reliability="reliable")
    probe.destroy_subscription(
        next(s for s in probe.subscriptions if s.topic_name.endswith("mask"))
    )
    probe.until(lambda: probe.value("topic") and not probe.value("listeners"))
    frame = image_message(horse(width=64)[0])
    probe.until_status(OK, "Nobody listens", lambda: camera.publish(frame))
    probe.until(
        lambda: (n := probe.counts()).get("unheard", 0) + n.get("skipped", 0) == n["received"]
    )
    assert "scored" not in probe.counts()


def test_flagging_changes_with_no_rebuild(probe, camera, tmp_path):
    """A rebuild reads the coreset, so with that file gone only the flagging can change."""
    coreset = Path(shutil.copy(BUNDLED / "streets/coreset.safetensors", tmp_path))
    assert probe.set(coreset_file=str(coreset)).successful
    coreset.unlink()
    assert "no coreset file" in probe.set(k=300).reason
    top = np.zeros((36, 64), np.uint8)
    top[:18] = 255
    flagging = {"threshold": -100.0, "min_area": 5, "road_polygon": "0,1 0.5,0.5 1,1"}
    assert probe.set(ignore_mask=str(save(tmp_path / "top.png", top)), **flagging).successful
    (mask,) = probe.ask(camera, image_message(horse(width=64)[0]), "mask")
    assert (pixels_of(mask) == 255 - top).all()


def test_frames_and_diagnostics_flow_during_a_rebuild(probe, camera, tmp_path):
    """The rebuild cannot end until we write its ignore mask into a pipe."""
    os.mkfifo(pipe := tmp_path / "mask.png")
    pending = probe.start_setting(k=300, ignore_mask=str(pipe))
    with pipe.open("wb") as writer:  # This opens once the rebuild is reading.
        for width in (64, 96):
            assert probe.ask(camera, image_message(horse(width=width)[0]), "mask")[0].width == width
        probe.heard["diagnostics"].clear()
        probe.until(probe.status)
        assert not pending.done()
        writer.write(encode_png(255 * np.eye(36, 64, dtype=np.uint8)))
    assert probe.answer(pending).result.successful


def test_the_rate_limit_survives_a_looping_bag(probe, camera):
    probe.set(max_rate=2.0)
    for stamp in (10, 11, 12, 10, 11):
        probe.heard["mask"].clear()
        probe.ask(camera, image_message(horse(width=64)[0], stamp=stamp * 10**9), "mask")
    probe.heard["mask"].clear()
    start = time.monotonic()
    probe.until(
        lambda: len(probe.heard["mask"]) >= 5,
        lambda: camera.publish(image_message(horse(width=64)[0])),
        period=0.02,
    )
    assert len(probe.heard["mask"]) <= 2 * (time.monotonic() - start) + 2


def test_parameters_change_live_and_bad_ones_are_refused(probe, camera, tmp_path):
    def flagged():
        return pixels_of(probe.ask(camera, image_message(horse()[0]), "mask")[0]).any()

    (tmp_path / "junk").write_text("junk")
    for name, value, reason in [
        ("k", 1, "k"),
        ("road_polygon", "0,0", "three or more corners"),
        ("threshold", "abc", "threshold must be a number"),
        ("guidance", "best", "one of"),
        ("coreset_file", str(tmp_path / "junk"), "not a coreset"),
        ("device", "cpu", "read-only"),
    ]:
        outcome = probe.set(**{name: value})
        assert not outcome.successful
        assert reason in outcome.reason
    assert flagged()
    assert probe.set(k=200, threshold=50).successful  # An integer serves for a float.
    probe.until(lambda: not flagged())
    assert (
        probe.call(GetParameters, "get_parameters", names=["k", "m"]).values[0].integer_value == 200
    )


def test_every_setting_is_a_described_parameter(probe):
    rows = PARAMETERS
    described = probe.call(
        DescribeParameters, "describe_parameters", names=[row.name for row in rows]
    ).descriptors
    assert [(d.description, d.read_only) for d in described] == [
        (row.about, not row.live) for row in rows
    ]
    assert {d.name: d for d in described}["k"].integer_range[0].from_value == 2


def test_the_horse_is_placed_on_the_ground_and_cleared_again(probe, camera):
    topics = {"obstacles": PointCloud2, "clearing": PointCloud2, "markers": MarkerArray}
    for topic, kind in topics.items():
        probe.listen(topic, kind)
    rgb = horse(20, 896)[0]
    probe.until_status(
        WARN, "No objects in metres", lambda: camera.publish(image_message(empty_road(64)))
    )
    assert not probe.heard["obstacles"]  # With no geometry, an empty cloud would mean a clear road.

    probe.set(camera_height=drive.CAMERA_HEIGHT)
    info = probe.create_publisher(
        CameraInfo,
        "/front/camera_info",
        LATCHED,
    )
    info.publish(drive_info())
    probe.until(
        lambda: probe.heard["obstacles"],
        lambda: camera.publish(image_message(empty_road(64))),
        0.3,
    )
    obstacles, clearing, markers = probe.ask(camera, image_message(rgb), *topics)
    points = points_of(obstacles)
    assert points[:, 2].min() == pytest.approx(drive.horse_range(20), rel=0.02)
    assert points[:, 0].min() == pytest.approx(drive.HORSE_LEFT, abs=0.4)
    np.testing.assert_allclose(points[:, 1], drive.CAMERA_HEIGHT - 0.3, atol=1e-4)
    assert [(field.name, field.offset) for field in obstacles.fields][3:] == [
        ("score", 12),
        ("id", 16),
    ]
    tails = np.frombuffer(obstacles.data, "3f4, f4, u4")
    assert 1.9 < tails["f1"].min() == tails["f1"].max() < 4
    assert set(tails["f2"]) == {markers.markers[1].id}
    bearings, ends = points[:, 0] / points[:, 2], points_of(clearing)
    towards = abs(ends[:, 0] / ends[:, 2] - bearings.mean()) < 0.4 * np.ptp(bearings)
    assert ends[towards, 2].max() < points[:, 2].max() + 2 < 25 < ends[:, 2].max()
    assert [marker.action for marker in markers.markers] == [Marker.DELETEALL, *[Marker.ADD] * 3]
    assert [marker.ns for marker in markers.markers[1:]] == ["edge", "box", "range"]

    for _ in range(12):  # One frame with no horse is no proof, but a second of them is.
        obstacles, _, markers = probe.ask(camera, image_message(empty_road(64)), *topics)
    assert (obstacles.width, len(markers.markers)) == (0, 1)


def test_vision_msgs_outputs(probe, camera):
    vision = pytest.importorskip("vision_msgs.msg")
    probe.listen("detections", vision.Detection2DArray)
    probe.listen(
        "label_info",
        vision.LabelInfo,
        QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL),
    )
    names = {
        entry.class_id: entry.class_name
        for entry in probe.until(lambda: probe.heard["label_info"])[0].class_map
    }
    assert (names[0], names[19]) == ("road", "anomaly")
    first, second = (
        probe.ask(camera, image_message(horse(i, 896)[0]), "detections", resend=False)[
            0
        ].detections[0]
        for i in (19, 20)
    )
    x, y, width, height = cv2.boundingRect(np.uint8(horse(20, 896)[1]))
    centre = second.bbox.center.position
    np.testing.assert_allclose(
        [centre.x, centre.y, second.bbox.size_y], [x + width / 2, y + height / 2, height], atol=15
    )
    assert first.id == second.id
    assert second.results[0].hypothesis.class_id == "anomaly_on_road"
    assert 0.45 < second.results[0].hypothesis.score <= 1


def test_the_pose_comes_from_tf(probe, camera):
    tf2_ros = pytest.importorskip("tf2_ros")
    pose = tf2_ros.TransformStamped(child_frame_id="cam_optical")
    pose.header.frame_id, pose.transform.translation.z = "base_footprint", drive.CAMERA_HEIGHT
    q = pose.transform.rotation
    q.x, q.y, q.z, q.w = -0.5, 0.5, -0.5, 0.5
    tf2_ros.StaticTransformBroadcaster(probe).sendTransform(pose)
    probe.create_publisher(
        CameraInfo,
        "/front/camera_info",
        LATCHED,
    ).publish(drive_info())
    probe.listen("obstacles", PointCloud2)
    for stamp in (900 * 10**9, 5 * 10**9):  # The second is a bag's next loop.
        (cloud,) = probe.ask(camera, image_message(horse(20, 896)[0], stamp=stamp), "obstacles")
        assert points_of(cloud)[:, 2].min() == pytest.approx(drive.horse_range(20), rel=0.02)


def packet(kind, data, header):
    if kind == "foxglove":
        video = pytest.importorskip("foxglove_msgs.msg").CompressedVideo
        return video(timestamp=header.stamp, frame_id=header.frame_id, format="h264", data=data)
    if kind == "ffmpeg":
        video = pytest.importorskip("ffmpeg_image_transport_msgs.msg").FFMPEGPacket
        return video(header=header, encoding="libx264", data=data)
    return CompressedImage(header=header, format="h264", data=data)


@pytest.mark.parametrize("suffix", ["", "/foxglove", "/ffmpeg"])
def test_video_starts_at_a_key_frame_and_skipping_frames_spoils_none(probe, suffix):
    frames = rolling(24, 256)
    headers = [fresh_header() for _ in frames]
    messages = list(map(partial(packet, suffix[1:]), encoded(frames), headers))
    assert probe.set(preset="fastest", threshold=99, road_users=False).successful
    probe.listen("overlay")
    camera = probe.create_publisher(type(messages[0]), TOPIC + suffix, 100)
    probe.until_matched(camera, "mask", "overlay")
    for message in messages[3:8]:
        camera.publish(message)
    probe.until_status(ERROR, "next key frame")
    assert not probe.heard["mask"]

    for message in messages[8:]:  # All at once, so that most are skipped.
        camera.publish(message)
    probe.until(lambda: headers[-1] in [image.header for image in probe.heard["overlay"]])
    for image in probe.heard["overlay"]:
        assert which(pixels_of(image), frames) == headers.index(image.header)
    probe.until(lambda: probe.counts()["received"] == 21)


def test_channel_order_lets_an_8uc3_camera_in(probe, camera):
    rgb = horse(width=224)[0]
    frame = image_message(rgb[..., ::-1], "8UC3")
    probe.listen("overlay")
    probe.until_status(ERROR, "Set channel_order", lambda: camera.publish(frame))
    assert probe.set(channel_order="bgr", preset="fastest").successful
    assert (pixels_of(probe.ask(camera, frame, "overlay")[0])[:10] == rgb[:10]).all()
