"""Every topic that `run --mcap all` writes, read back with rosbags from the bag's own schemas."""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from suplid_ros import Detector, Frame, Monitor, Pose
from suplid_ros.cli.main import run
from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.outputs import autoware, vision
from suplid_ros.outputs.table import OUTPUTS, Options
from suplid_ros.recordings import drive
from suplid_ros.recordings.records import register, typestore
from suplid_ros.recordings.serialising import serialised

from making import (
    OPTICAL,
    QUICK,
    QUICK_FLAGS,
    START,
    camera,
    drive_geometry,
    empty_road,
    horse,
    odometry,
    write_bag,
)

CAMERA = np.array([1, 0, drive.CAMERA_HEIGHT])  # In base_footprint, by drive_geometry.


@pytest.fixture(scope="module")
def written(detector, tmp_path_factory):
    """The horse twice, and then under the picture's edge. Gives the lines, and the messages."""
    folder = tmp_path_factory.mktemp("outputs")
    frames = camera([horse(24)[0], horse(29)[0], empty_road()], rate=2)
    ways = zip(frames, (0, 2, 8), strict=True)
    driven = [("/odom", stamp - 1, odometry(stamp, (x, 0, 0))) for (_, stamp, _), x in ways]
    bag = write_bag(folder / "bag", frames + driven + drive_geometry())
    assert run(["run", str(bag), "-o", str(folder / "out"), "--mcap", "all", *QUICK_FLAGS]) == 0
    heard = defaultdict(list)
    with AnyReader([folder / "out/suplid.mcap"]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            heard[connection.topic.removeprefix("/suplid/")].append(message)
    lines = (folder / "out/frames.jsonl").read_text().splitlines()
    return [json.loads(line)["objects"] for line in lines], heard


def on_the_vehicle(point):
    return Rotation.from_quat(OPTICAL).apply([point.x, point.y, point.z]) + CAMERA


def test_each_line_has_the_horse_in_the_vehicles_frame(written):
    _, (seen,), (remembered,) = written[0]
    fields = "id class range range_error x y width height vx vy seen confidence box"
    assert list(seen) == list(remembered) == fields.split()
    assert seen["x"] == pytest.approx(drive.horse_range(29) + CAMERA[0], abs=0.5)
    assert seen["range"] == pytest.approx(np.hypot(seen["x"] - CAMERA[0], seen["y"]), abs=0.02)
    assert (seen["id"], seen["class"], seen["seen"], len(seen["box"])) == (1, "unknown", True, 4)
    assert (remembered["id"], remembered["seen"], remembered["box"]) == (1, False, None)
    assert remembered["x"] == pytest.approx(seen["x"] - 6, abs=0.2)


def test_every_topic_is_there_under_the_frames_header(written):
    _, heard = written
    assert {name: len(heard[name]) for name in heard} == dict.fromkeys(OUTPUTS, 3) | {
        "label_info": 1
    }
    for name, (first, *_) in heard.items():
        header = first.markers[1].header if name == "markers" else first.header
        assert (header.stamp.sec, header.frame_id) == (START // 10**9, "cam")


def test_the_three_object_lists_put_an_upright_box_behind_the_foot(written):
    lines, heard = written
    for number, (each,) in enumerate(lines):
        (detection,) = heard["objects"][number].detections
        (tracked,) = heard["tracked_objects"][number].objects
        (cube,) = [marker for marker in heard["markers"][number].markers if marker.ns == "box"]
        foot = np.array([each["x"], each["y"]])
        behind = foot + (foot - CAMERA[:2]) / each["range"] * each["width"] / 2
        for pose, size in (
            (detection.bbox.center, detection.bbox.size),
            (tracked.kinematics.pose_with_covariance.pose, tracked.shape.dimensions),
            (cube.pose, cube.scale),
        ):
            middle, q = on_the_vehicle(pose.position), pose.orientation
            np.testing.assert_allclose(middle, [*behind, each["height"] / 2], atol=0.02)
            assert (size.y, size.z) == pytest.approx((each["width"], each["height"]), abs=0.01)
            turn = Rotation.from_quat(OPTICAL) * Rotation.from_quat([q.x, q.y, q.z, q.w])
            assert turn.magnitude() < 1e-6
        (guess,) = detection.results
        assert (detection.id, cube.id, guess.hypothesis.class_id) == ("1", 1, "unknown")
        widest = np.linalg.eigvalsh(guess.pose.covariance.reshape(6, 6)[:3, :3])[-1]
        assert 2 * np.sqrt(widest) == pytest.approx(each["range_error"], abs=0.1)
        assert (tracked.classification[0].label, tracked.kinematics.is_stationary) == (0, True)


def test_the_cloud_still_marks_what_is_only_remembered(written):
    lines, heard = written
    points = np.frombuffer(heard["obstacles"][2].data, "3f4, f4, u4")
    places = Rotation.from_quat(OPTICAL).apply(points["f0"].astype(float)) + CAMERA
    assert set(points["f2"]) == {1}
    assert places[:, 0].min() == pytest.approx(lines[2][0]["x"], abs=0.2)
    np.testing.assert_allclose(places[:, 2], 0.3, atol=1e-4)


@pytest.fixture(scope="module")
def crossing(detector):
    """An observation of the horse, as if it were a person who walks to the left."""
    monitor = Monitor(Detector(**QUICK), camera_height=drive.CAMERA_HEIGHT, focal_length=380.0)
    seen = monitor.update(Frame(horse()[0], START, odometry=Pose.planar(0, 0), frame_id="cam"))
    return replace(seen, objects=(seen.objects[0]._replace(class_name="person", vy=1.5),))


OPTIONS = Options(0.3, encode_jpeg, ["road"])


def test_a_moving_person_has_autowares_label_a_twist_and_an_arrow(crossing):
    (tracked,) = OUTPUTS["tracked_objects"].fields(crossing, OPTIONS)["objects"]
    motion = tracked["kinematics"]
    assert (tracked["classification"][0]["label"], motion["is_stationary"]) == (7, False)
    assert motion["twist_with_covariance"]["twist"]["linear"] == {"x": 0, "y": 1.5}
    *_, arrow = OUTPUTS["markers"].fields(crossing, OPTIONS)["markers"]
    assert (arrow["ns"], arrow["points"][1]) == ("velocity", {"x": 0, "y": 1.5, "z": 0})


@pytest.mark.parametrize("name", OUTPUTS)
def test_ros_reads_from_a_bag_what_the_node_would_publish(crossing, name):
    wire = pytest.importorskip("rclpy.serialization")
    from suplid_ros.ros.conversions import filled, message_class

    output = OUTPUTS[name]
    kind = message_class(output.type) or pytest.skip(f"needs {output.type}")
    register(typestore(), vision.DEFINITIONS | autoware.DEFINITIONS)
    fields = output.fields(crossing, OPTIONS)
    published, stored = (
        wire.serialize_message(filled(kind(), fields)),
        serialised(output.type, fields),
    )
    assert wire.deserialize_message(stored, kind) == wire.deserialize_message(published, kind)


def test_with_no_geometry_no_empty_list_passes_for_a_clear_road(suplid, tmp_path):
    bag = write_bag(tmp_path / "bag", camera([horse()[0]]))
    assert suplid("run", bag, "-o", tmp_path / "out", "--mcap", "all", *QUICK_FLAGS)[0] == 0
    with AnyReader([tmp_path / "out/suplid.mcap"]) as reader:
        missing = {name for name in OUTPUTS if f"/suplid/{name}" not in reader.topics}
    assert missing == {"objects", "tracked_objects", "obstacles", "clearing", "markers"}
    (each,) = json.loads((tmp_path / "out/frames.jsonl").read_text())["objects"]
    assert (each["id"], each["seen"], each["range"], each["vy"]) == (1, True, None, None)
