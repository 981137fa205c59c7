"""One running node, spoken to over real DDS."""

import time
from functools import partial
from itertools import pairwise

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from suplid_ros.images.messages import decode_message
from suplid_ros.recordings import drive
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.node import NodeSettings

from making import covers, empty_road, horse, iou
from ros_tools import (
    BEST_EFFORT,
    RELIABLE,
    drive_info,
    fresh_header,
    image_message,
    node_process,
    pixels_of,
    points_of,
    probing,
)

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
TOPIC = "/front/image_raw"


@pytest.fixture(scope="module")
def node():
    # Simulated time with no /clock, which must stall nothing.
    with node_process("a", "-r", f"image:={TOPIC}", use_sim_time=True, late_after=60) as process:
        process.wait_for(f"Waiting for images on {TOPIC}")
        yield process
    assert process.popen.returncode == 0
    assert "Traceback" not in process.log


@pytest.fixture
def probe(node):
    with probing("a") as probe:
        probe.listen("mask")
        yield probe
        probe.set(
            k=400, threshold=1.8, max_rate=0.0, persistence=1, camera_height=0.0, late_after=60
        )


@pytest.fixture
def camera(probe):
    return probe.create_publisher(Image, TOPIC, RELIABLE)


def test_with_no_input_it_names_its_topic_and_suggests_others(node, probe):
    probe.create_publisher(Image, "/elsewhere/image", 1)
    probe.until_status(WARN, f"Waiting for images on {TOPIC}")
    node.wait_for("There are images on /elsewhere/image")


def test_every_output_finds_the_horse_under_the_inputs_header(probe, camera, detector):
    rgb, truth = horse(20, 896)
    topics = ["mask", "score", "heatmap", "classes", "overlay", "overlay/compressed"]
    for topic in topics[1:]:
        probe.listen(topic, CompressedImage if "compressed" in topic else Image)
    *images, jpeg = probe.ask(camera, image_message(rgb[..., ::-1], "bgr8"), *topics)
    assert [image.encoding for image in images] == ["mono8", "32FC1", "mono8", "mono8", "rgb8"]
    mask, score, heatmap, classes, overlay = map(pixels_of, images)
    expected = detector.detect(rgb)
    assert iou(mask == 255, truth) > 0.7
    assert (mask == 255 * expected.mask).all()
    np.testing.assert_allclose(score, expected.score, atol=1e-3)
    assert heatmap[truth].mean() > 128 > heatmap[~truth].mean()
    assert ((classes == 19) == expected.mask).all()
    assert (overlay[:100] == rgb[:100]).all()
    assert np.abs(decode_message(jpeg).astype(int) - overlay).mean() < 5


def test_cv_bridge_reads_what_we_publish(probe, camera):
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
    status = probe.until_status(ERROR, "16UC1 is depth", lambda: camera.publish(depth))
    assert int({pair.key: pair.value for pair in status.values}["bad_frames"]) >= 1
    short = image_message(horse(width=64)[0])
    short.data.pop()
    probe.until_status(ERROR, "cut short", lambda: camera.publish(short))
    (mask,) = probe.ask(camera, image_message(horse(width=96)[0]), "mask")
    assert (mask.width, mask.height) == (96, 54)
    assert not [m for m in probe.heard["mask"] if m.header in (depth.header, short.header)]
    assert node.log.count("Skipped a frame") == 1


def test_diagnostics_follow_the_input(probe, camera):
    def send():
        camera.publish(image_message(horse(width=64)[0]))

    status = probe.until_status(OK, "Scoring", send)
    assert float({pair.key: pair.value for pair in status.values}["latency_ms"]) > 0
    probe.set(late_after=0.001)
    probe.until_status(WARN, "late", send)
    probe.until_status(ERROR, f"No images on {TOPIC}")


def test_a_fast_camera_is_answered_from_its_newest_frame(probe, camera):
    rgb, sent = horse(width=896)[0], []

    def send():
        sent.append(image_message(rgb))
        camera.publish(sent[-1])

    probe.ask(camera, image_message(rgb), "mask")
    behind = []  # For each mask, how many frames had been sent when it came.
    probe.create_subscription(
        Image, "suplid/mask", lambda mask: behind.append((mask.header, len(sent))), 5
    )
    probe.until(lambda: len(behind) >= 5, send, period=0.03)
    probe.until(lambda: behind[-1][0] == sent[-1].header)
    headers = [message.header for message in sent]
    # Each answer is for a frame about as new as the newest when the answer before it came.
    for (_, newest), (header, _) in pairwise(behind[1:]):
        assert headers.index(header) >= newest - 5


def test_the_rate_limit_survives_a_looping_bag(probe, camera):
    probe.set(max_rate=2.0)
    for stamp in (10, 11, 12, 10, 11):
        probe.heard["mask"].clear()
        probe.ask(camera, image_message(horse(width=64)[0], stamp=stamp * 10**9), "mask")
    probe.heard["mask"].clear()
    start = time.monotonic()
    probe.pause(2, lambda: camera.publish(image_message(horse(width=64)[0])), period=0.02)
    assert 1 <= len(probe.heard["mask"]) <= 2 * (time.monotonic() - start) + 2


def test_parameters_change_live_and_bad_ones_are_refused(probe, camera, tmp_path):
    def flagged():
        return pixels_of(probe.ask(camera, image_message(horse()[0]), "mask")[0]).any()

    (tmp_path / "junk").write_text("junk")
    for name, value, reason in [
        ("k", 1, "k"),
        ("m", 5000, "holds 400 rows"),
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
    rows = Settings.rows() + NodeSettings.rows()
    described = probe.call(
        DescribeParameters, "describe_parameters", names=[row.name for row in rows]
    ).descriptors
    assert [(d.description, d.read_only) for d in described] == [
        (row.about, not row.live) for row in rows
    ]
    assert described[0].integer_range[0].from_value == 2


def test_the_horse_is_placed_on_the_ground_and_cleared_again(probe, camera):
    topics = {"obstacles": PointCloud2, "clearing": PointCloud2, "markers": MarkerArray}
    for topic, kind in topics.items():
        probe.listen(topic, kind)
    rgb = horse(20, 896)[0]
    probe.until_status(
        WARN, "No markers or obstacles", lambda: camera.publish(image_message(horse(width=64)[0]))
    )
    assert not probe.heard["obstacles"]  # With no geometry, an empty cloud would mean a clear road.

    probe.set(camera_height=drive.CAMERA_HEIGHT)
    info = probe.create_publisher(
        CameraInfo,
        "/front/camera_info",
        QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
    )
    info.publish(drive_info())
    obstacles, clearing, markers = probe.ask(camera, image_message(rgb), *topics)
    points = points_of(obstacles)
    assert points[:, 2].min() == pytest.approx(drive.horse_range(20), rel=0.02)
    assert points[:, 0].min() == pytest.approx(drive.HORSE_LEFT, abs=0.4)
    np.testing.assert_allclose(points[:, 1], drive.CAMERA_HEIGHT - 0.3, atol=1e-4)
    np.testing.assert_allclose(np.hypot(*points_of(clearing)[:, ::2].T), 50, rtol=1e-4)
    assert [marker.action for marker in markers.markers] == [
        Marker.DELETEALL,
        Marker.ADD,
        Marker.ADD,
    ]

    obstacles, _, markers = probe.ask(camera, image_message(empty_road(896)), *topics)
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
        probe.ask(camera, image_message(horse(i, 896)[0]), "detections")[0].detections[0]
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
        QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
    ).publish(drive_info())
    probe.listen("obstacles", PointCloud2)
    for stamp in (900 * 10**9, 5 * 10**9):  # The second is a bag's next loop.
        (cloud,) = probe.ask(camera, image_message(horse(20, 896)[0], stamp=stamp), "obstacles")
        assert points_of(cloud)[:, 2].min() == pytest.approx(drive.horse_range(20), rel=0.02)
