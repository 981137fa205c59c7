"""Which ground may be cleared, against the pinhole formula."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from suplid_ros import Detector, Frame, Monitor
from suplid_ros.geometry.clearing import clear_rays, clearing_problem, short_of
from suplid_ros.geometry.lens import Calibration
from suplid_ros.geometry.view import GroundView
from suplid_ros.recordings import drive
from suplid_ros.settings.stream import StreamSettings

from making import QUICK, START, camera_info, empty_road, horse, noisy, save

CALIBRATION = Calibration.from_message(camera_info())
SIZE, FOCAL = (180, 320), drive.FOCAL_LENGTH * 320 / drive.WIDTH


def settings(**changes):
    return StreamSettings(camera_height=drive.CAMERA_HEIGHT, **changes)


def view(**changes):
    return GroundView.of((drive.HEIGHT, drive.WIDTH), settings(**changes), CALIBRATION)


def ranges(ends):
    return np.hypot(ends[:, 0], ends[:, 2])


def reach(ends, left, right):
    """The shortest and the longest ray between those bearings, given as x / z. 0 if none."""
    bearings = ends[:, 0] / ends[:, 2]
    found = ranges(ends)[(left < bearings) & (bearings < right)]
    return (found.min(), found.max()) if len(found) else (0, 0)


def test_an_open_plain_is_cleared_to_max_range_with_no_gap_between_rays():
    ends = clear_rays(view(), np.ones(SIZE, bool), np.zeros(SIZE, bool))
    np.testing.assert_allclose(ranges(ends), 50)
    np.testing.assert_allclose(ends[:, 1], drive.CAMERA_HEIGHT)
    bearings = np.sort(np.arctan2(ends[:, 0], ends[:, 2]))
    assert 30 * np.diff(bearings).max() < 0.05
    np.testing.assert_allclose(np.degrees(bearings[[0, -1]]), [-30, 30], atol=0.5)


@given(st.integers(0, 999), st.floats(7.5, 15))
def test_all_of_a_ray_from_clear_from_on_was_seen_to_be_free(seed, clear_from):
    free, rng = np.ones(SIZE, bool), np.random.default_rng(seed)
    for x, y, width, height in rng.integers([0, 90, 1, 1], [320, 180, 30, 20], (12, 4)):
        free[y : y + height, x : x + width] = False
    ends = clear_rays(view(clear_from=clear_from), free, np.zeros(SIZE, bool))
    shares = np.linspace(clear_from / ranges(ends), 1, 400)
    x, z = ends[:, 0] * shares, ends[:, 2] * shares
    columns, rows = 160 + FOCAL * x / z, 90 + FOCAL * drive.CAMERA_HEIGHT / z
    assert len(ends) > 100
    assert free[rows.astype(int), columns.astype(int)].all()


def test_nearer_than_clear_from_only_a_suspect_thing_stops_a_ray():
    bonnet = np.zeros(SIZE, bool)
    bonnet[172:, 140:180] = True  # Up to 7.6 m.
    assert reach(clear_rays(view(), ~bonnet, bonnet & False), -0.02, 0.02)[0] > 49
    assert reach(clear_rays(view(), ~bonnet, bonnet), -0.02, 0.02) == (0, 0)


def test_ground_under_the_frame_is_never_cleared_and_the_user_is_told():
    assert clearing_problem(view()) == ""
    for near in (view(clear_from=6), view(max_range=5)):  # The frame's bottom is at 6.9 m.
        assert not len(clear_rays(near, np.ones(SIZE, bool), np.zeros(SIZE, bool)))
        assert "clear_from" in clearing_problem(near)


@given(st.floats(10, 45), st.floats(0.1, 1.5), st.floats(-3, 3))
def test_a_ray_stops_short_of_an_objects_nearest_likely_range(ahead, error, left):
    ends, outline = 50 * np.exp(1j * np.linspace(-0.5, 0.5, 999)), ahead + 1j * (left + np.r_[0, 1])
    shortened, across = short_of(ends, outline, error, 8), ahead * ends.imag / ends.real - left
    np.testing.assert_allclose(np.angle(shortened), np.angle(ends), atol=1e-9)
    meets, passes = abs(across - 0.5) < 0.6, abs(across - 0.5) > 0.8
    np.testing.assert_allclose(abs(shortened[meets]), abs(outline).min() - error)
    np.testing.assert_allclose(abs(shortened[passes]), 50)


def test_no_ray_passes_through_an_object_that_may_be_at_clear_from():
    ends = np.array([50, 50 + 20j])
    assert short_of(ends, np.array([8.5 + 0j]), 1.0, 8).tolist() == [50 + 20j]
    assert short_of(ends, np.array([3 + 0j]), 1.0, 8).tolist() == ends.tolist()


def cleared(rgb, **flagging):
    """In the camera's optical frame."""
    seen = Monitor(Detector(**QUICK, **flagging), settings()).update(Frame(rgb, START, CALIBRATION))
    return seen.ground.to_optical(seen.clearing)


def test_rays_end_at_the_horse_and_at_the_verge(detector):
    distance = drive.horse_range(29)
    at_horse = (drive.HORSE_LEFT + 0.5) / distance, (drive.HORSE_LEFT + 1.5) / distance
    ends = cleared(horse(29)[0])
    assert distance - 3 < reach(ends, *at_horse)[0] <= reach(ends, *at_horse)[1] < distance
    assert reach(cleared(empty_road()), *at_horse)[0] > 20
    rightward = ends[ends[:, 0] > 0.1 * ends[:, 2]]
    assert 1.8 < np.median(rightward[:, 0]) < 2.4  # The verge is 2.2 m to the right.


def test_rays_end_at_a_blind_area_and_at_the_ignore_mask(detector, tmp_path):
    patch, dark = np.zeros((252, 448), np.uint8), empty_road().copy()
    patch[165:185, 190:258], dark[165:185, 190:258] = 255, 0  # From 14.8 m on.
    for ends in (cleared(dark), cleared(empty_road(), ignore_mask=save(tmp_path / "m.png", patch))):
        assert 11 < reach(ends, -0.05, 0.05)[1] < 15.2


def test_a_repeated_frame_clears_nothing(detector):
    monitor, rgb = Monitor(Detector(**QUICK), settings()), empty_road()
    frames = enumerate([rgb, rgb, noisy(rgb, 0)])
    counts = [len(monitor.update(Frame(rgb, START + n, CALIBRATION)).clearing) for n, rgb in frames]
    assert [count > 0 for count in counts] == [True, False, True]
