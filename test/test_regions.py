"""Components, the road test, tracking and the ground plane."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from suplid_ros import SuplidError
from suplid_ros.regions.components import Box, Region, drop_specks
from suplid_ros.regions.road import is_on_road
from suplid_ros.stream.ground import Ground
from suplid_ros.stream.lens import Lens
from suplid_ros.stream.tracking import Tracker

K = np.array([[900.0, 0, 650], [0, 910, 350], [0, 0, 1]])


def region(x, y=10, side=20):
    return Region(Box(x, y, side, side), side * side, 2.0, True, np.ones((side, side), bool))


def camera_info(model="plumb_bob", d=(), k=K):
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    p = np.column_stack([k, np.zeros(3)])
    return SimpleNamespace(
        width=1280, height=720, k=k.ravel(), p=p.ravel(), d=d, distortion_model=model, roi=roi
    )


@given(st.integers(0, 999), st.integers(0, 12))
def test_specks_are_dropped_as_scipy_would(seed, min_area):
    mask = np.pad(np.random.default_rng(seed).random((20, 30)) > 0.7, ((3, 0), (5, 2)))
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    expected = mask & (np.bincount(labels.ravel())[labels] >= min_area)
    drop_specks(mask, min_area)
    assert (mask == expected).all()


@pytest.mark.parametrize(
    ("box", "on_road"),
    [
        (Box(90, 60, 20, 80), True),  # Tall, with only its feet on the road.
        (Box(90, 20, 20, 30), False),  # In the sky.
        (Box(10, 130, 20, 20), False),  # On the verge.
        (Box(40, 130, 40, 20), True),  # Half on the road.
        (Box(80, 170, 30, 30), True),  # Cut by the frame's edge.
        (Box(0, 120, 200, 80), True),  # Fills the view.
    ],
)
def test_a_region_is_on_the_road_if_road_lies_under_and_beside_it(box, on_road):
    road, flagged = np.zeros((2, 200, 200), bool)
    road[100:, 60:140] = flagged[box.window] = True
    assert is_on_road(box, road & ~flagged, flagged) == on_road


def test_the_bottom_edge_stays_near_the_feet():
    pixels = np.ones((100, 30), bool)
    pixels[40:, 5:25] = False  # A belly.
    edge = Region(Box(7, 50, 30, 100), 0, 2.0, True, pixels).bottom_edge
    assert edge[[0, 15, 29]].tolist() == [[7, 149.5], [22, 139.5], [36, 149.5]]


def test_ids_last_through_motion_and_a_short_gap():
    tracker = Tracker()
    frames = [[0, 100], [105, 8], [], [110], [], [], [], [110]]
    ids = [[found.id for found in tracker.update([region(x) for x in xs])] for xs in frames]
    assert ids == [[1, 2], [2, 1], [], [2], [], [], [], [3]]


def test_persistence_holds_a_region_back():
    tracker = Tracker()
    assert [len(tracker.update([region(x)], persistence=3)) for x in (0, 5, 10, 15, 500)] == [
        0,
        0,
        1,
        1,
        0,
    ]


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
    lens = Lens.from_camera_info(
        camera_info(model, d), (int(720 * scale), int(1280 * scale)), rectified=False
    )
    rotation = SimpleNamespace(**dict(zip("xyzw", optical.as_quat(), strict=True)))
    transform = SimpleNamespace(rotation=rotation, translation=SimpleNamespace(z=1.6))
    for ground in (Ground.from_angles(1.6, pitch, roll), Ground.from_transform(transform)):
        found = ground.hits(lens.rays((pixel + 0.5) * scale - 0.5), 50)
        np.testing.assert_allclose(found, [point], atol=0.002 * ahead)
        assert ground.ranges(found)[0] == pytest.approx(ahead * np.hypot(1, bearing), rel=0.002)


def test_rays_above_the_horizon_or_out_of_range_give_no_point():
    ground = Ground.from_angles(1.5, 0, 0)
    rays = np.array([[0, -0.1, 1], [0, 0, 1], [0, 0.01, 1], [0, 0.1, 1]])
    np.testing.assert_allclose(ground.hits(rays, 50), [[0, 1.5, 15]])
    np.testing.assert_allclose(ground.rim(rays, 50), [[0, 1.5, 50]] * 4)


def test_rectified_images_are_not_undistorted_again():
    lens = Lens.from_camera_info(camera_info(d=[-0.3, 0.1, 0, 0, 0]), (720, 1280), rectified=True)
    np.testing.assert_allclose(lens.rays(np.array([[1100.0, 350]])), [[0.5, 0, 1]], atol=1e-6)


def test_an_uncalibrated_camera_is_refused():
    with pytest.raises(SuplidError, match="Calibrate"):
        Lens.from_camera_info(camera_info(k=np.zeros((3, 3))), (720, 1280), rectified=False)
