"""Lenses, the tf tree and the ground plane."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from suplid_ros import SuplidError
from suplid_ros.geometry.ground import Ground
from suplid_ros.geometry.lens import Calibration, Lens
from suplid_ros.geometry.transforms import Pose, TransformTree
from suplid_ros.geometry.view import GroundView, quarter_turns
from suplid_ros.settings.stream import StreamSettings

from making import OPTICAL, ROS2, SECOND, transform

K = np.array([[900.0, 0, 650], [0, 910, 350], [0, 0, 1]])


def calibration(model="plumb_bob", d=(), k=K, binning=(0, 0)):
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    p = np.column_stack([k, np.zeros(3)])
    info = SimpleNamespace(
        width=1280, height=720, k=k.ravel(), p=p.ravel(), d=d, distortion_model=model, roi=roi
    )
    info.binning_x, info.binning_y = binning
    return Calibration.from_message(info)


@given(
    st.floats(4, 45),
    st.floats(-0.4, 0.4),
    st.floats(-3, 15),
    st.floats(-8, 8),
    st.sampled_from(["plumb_bob", "equidistant"]),
    st.sampled_from([1, 0.5]),
)
def test_a_ground_point_lands_at_its_true_place(ahead, bearing, pitch, roll, model, scale):
    # In the vehicle's frame x is forward, y left and z up. The camera is 1.6 m up.
    optical = Rotation.from_euler("xyz", [roll, pitch, 0], degrees=True) * Rotation.from_euler(
        "xyz", [-90, 0, -90], degrees=True
    )
    point = optical.inv().apply([ahead, bearing * ahead, -1.6])
    if model == "plumb_bob":
        d = np.array([-0.3, 0.1, 0.001, -0.002, 0])
        pixel = cv2.projectPoints(point[None], np.zeros(3), np.zeros(3), K, d)[0][0]
    else:
        d = np.array([-0.05, 0.01, 0, 0])
        pixel = cv2.fisheye.projectPoints(point[None, None], np.zeros(3), np.zeros(3), K, d)[0][0]
    lens = Lens.for_frames(
        calibration(model, d), (int(720 * scale), int(1280 * scale)), rectified=False
    )
    pose = tree_of(transform("ground", "cam", (0, 0, 1.6), optical.as_quat())).pose(
        "cam", "ground", 0
    )
    for ground in (Ground.from_angles(1.6, pitch, roll), Ground.from_pose(pose)):
        (ray,) = lens.rays((pixel + 0.5) * scale - 0.5)
        found = ray * -ground.height / (ray @ ground.up)
        np.testing.assert_allclose(found, point, atol=0.002 * ahead)
        assert ground.places(found) == pytest.approx(complex(ahead, bearing * ahead), rel=0.003)
        np.testing.assert_allclose(ground.points(ground.places(point)), point, atol=1e-9)


@given(st.floats(-20, 40), st.floats(-3, 3))
def test_a_pitched_ground_is_that_of_a_camera_mounted_so(pitch, more):
    pitched = Ground.from_angles(1.5, pitch, 0).pitched(np.radians(more))
    np.testing.assert_allclose(pitched.up, Ground.from_angles(1.5, pitch + more, 0).up, atol=1e-9)
    assert np.degrees(pitched.pitch) == pytest.approx(pitch + more, abs=1e-6)


def test_rectified_images_are_not_undistorted_again():
    lens = Lens.for_frames(calibration(d=[-0.3, 0.1, 0, 0, 0]), (720, 1280), rectified=True)
    np.testing.assert_allclose(lens.rays(np.array([[1100.0, 350]])), [[0.5, 0, 1]], atol=1e-6)


def test_an_uncalibrated_camera_is_refused():
    with pytest.raises(SuplidError, match="Calibrate"):
        Lens.for_frames(calibration(k=np.zeros((3, 3))), (720, 1280), rectified=False)


@given(st.floats(-0.7, 0.7), st.floats(-0.4, 0.4), st.booleans())
def test_directions_land_where_opencv_puts_them(x, y, fisheye):
    point, still = np.array([[[x, y, 1.0]]]), np.zeros(3)
    if fisheye:
        model, d = "equidistant", np.array([-0.05, 0.01, 0.002, -0.001])
        expected = cv2.fisheye.projectPoints(point, still, still, K, d)[0][0]
    else:
        model, d = (
            "rational_polynomial",
            np.array([-0.3, 0.1, 0.002, -0.003, 0.01, 0.1, 0.02, 0.01]),
        )
        expected = cv2.projectPoints(point, still, still, K, d)[0][0]
    lens = Lens.for_frames(calibration(model, d), (720, 1280), rectified=False)
    np.testing.assert_allclose(lens.pixels(3 * point[0]), expected, atol=0.01)


def test_what_is_far_outside_the_view_is_not_folded_back_into_it():
    lens = Lens.for_frames(calibration(d=[-0.3, 0, 0, 0, 0]), (720, 1280), rectified=False)
    assert np.isnan(lens.pixels(np.array([[1.8, 0, 1], [0.1, 0, -1]]))).all()


@pytest.mark.parametrize("degrees", [0, 40, 87, 93, 110])
def test_a_fisheye_sees_past_ninety_degrees(degrees):
    k, angle = np.array([[300.0, 0, 640], [0, 300, 360], [0, 0, 1]]), np.radians(degrees)
    lens = Lens.for_frames(calibration("equidistant", [0.02, 0, 0, 0], k), (720, 1280), False)
    pixel = np.array([[640 + 300 * angle * (1 + 0.02 * angle**2), 360]])
    ((x, _, z),) = lens.rays(pixel)
    assert np.degrees(np.arctan2(x, z)) == pytest.approx(degrees, abs=0.001)
    np.testing.assert_allclose(lens.pixels(lens.rays(pixel)), pixel, atol=0.01)


def test_a_calibration_of_another_shape_is_refused_unless_binning_explains_it():
    with pytest.raises(SuplidError, match="1280x720, which is not the shape of this 640x480"):
        Lens.for_frames(calibration(), (480, 640), rectified=False)
    binned = Lens.for_frames(calibration(binning=(2, 1)), (720, 640), rectified=False)
    np.testing.assert_allclose(binned.rays(np.array([[324.75 + 450, 350]])), [[1, 0, 1]], atol=1e-6)
    assert Lens.for_frames(calibration(), (406, 722), rectified=False)


@pytest.mark.parametrize(
    ("roll", "turns"), [(0, 0), (20, 0), (80, 3), (180, 2), (-170, 2), (-90, 1)]
)
def test_frames_are_turned_upright_by_the_roll_or_by_tf(roll, turns):
    optical = Rotation.from_euler("xyz", [roll, 10, 0], degrees=True) * Rotation.from_quat(OPTICAL)
    by_tf = Pose(optical.as_matrix(), np.array([0, 0, 1.5]))
    assert quarter_turns(by_tf, StreamSettings()) == turns
    assert quarter_turns(None, StreamSettings(camera_roll=roll)) == turns
    # So turned, a speck in the sky is in the middle of the frame's top.
    x, y, _ = np.round(optical.inv().apply([0, 0, 1])).astype(int)
    frame = np.zeros((3, 3))
    frame[1 + y, 1 + x] = 1
    assert np.rot90(frame, turns)[0, 1]


def test_a_frame_that_is_not_an_optical_one_is_refused():
    mount = Pose(np.eye(3), np.array([0, 0, 1.5]))
    with pytest.raises(SuplidError, match="'camera_link' points up"):
        GroundView.of((720, 1280), StreamSettings(), calibration(), mount, "camera_link")
    assert quarter_turns(mount, StreamSettings()) == 0


def tree_of(*messages, static=False):
    tree = TransformTree()
    for message in messages:
        tree.add(*message.transforms, static)
    return tree


def random_links(seed):
    """A tree with two branches, each of whose links moves from stamp 0 to stamp 100."""
    rng = np.random.default_rng(seed)
    pairs = ("odom", "base"), ("base", "ground"), ("base", "mast"), ("mast", "cam")
    return {
        pair: (rng.normal(size=(2, 3)), Rotation.from_quat(rng.normal(size=(2, 4))))
        for pair in pairs
    }


def messages_of(links):
    return [
        transform(*pair, places[i], turns[i].as_quat(), stamp=SECOND + 100 * i)
        for i in (0, 1)
        for pair, (places, turns) in links.items()
    ]


@given(st.integers(0, 999), st.integers(-50, 150))
def test_a_pose_across_two_branches_matches_scipy(seed, offset):
    links, share = random_links(seed), np.clip(offset / 100, 0, 1)

    def matrix(*pair):
        places, turns = links[pair]
        whole = np.eye(4)
        whole[:3, :3] = Slerp([0, 1], turns)(share).as_matrix()
        whole[:3, 3] = places[0] + share * (places[1] - places[0])
        return whole

    expected = (
        np.linalg.inv(matrix("base", "ground")) @ matrix("base", "mast") @ matrix("mast", "cam")
    )
    pose = tree_of(*messages_of(links)).pose("/cam", "ground", SECOND + offset)
    np.testing.assert_allclose(
        np.column_stack([pose.rotation, pose.translation]), expected[:3], atol=1e-4
    )


def test_poses_match_tf2():
    tf2_ros = pytest.importorskip("tf2_ros")
    from rclpy.serialization import deserialize_message
    from rclpy.time import Time

    messages, buffer = messages_of(random_links(0)), tf2_ros.Buffer()
    for (link,) in (message.transforms for message in messages):
        data = bytes(ROS2.serialize_cdr(link, link.__msgtype__))
        buffer.set_transform(deserialize_message(data, tf2_ros.TransformStamped), "test")
    theirs = buffer.lookup_transform("ground", "cam", Time(nanoseconds=SECOND + 30)).transform
    ours, t, q = (
        tree_of(*messages).pose("cam", "ground", SECOND + 30),
        theirs.translation,
        theirs.rotation,
    )
    np.testing.assert_allclose(ours.translation, [t.x, t.y, t.z], atol=1e-6)
    np.testing.assert_allclose(
        ours.rotation, Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), atol=1e-6
    )


def test_the_tree_survives_loops_in_time_and_in_frames_and_bad_numbers():
    def height(*messages, stamp=SECOND, **options):
        pose = tree_of(*messages, **options).pose("cam", "ground", stamp)
        return pose and pose.translation[2]

    def at(z, stamp, quaternion=(0, 0, 0, 1)):
        return transform("ground", "cam", (0, 0, z), quaternion, stamp)

    assert height(at(1, 0), at(9, 2 * SECOND), at(2, 0)) == 2  # The bag's second loop.
    assert height(at(1, 0), at(3, 2 * SECOND), static=True) == 3
    assert height(at(1, 0), at(np.nan, SECOND), at(5, SECOND, (0, 0, 0, 0))) == 1
    assert height(transform("a", "cam", (0, 0, 1)), transform("cam", "a", (0, 0, 1))) is None
    assert height() is None
