"""The camera's turn and pitch, from directions and pictures whose truth is known."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from suplid_ros import Calibration, Frame, Pose
from suplid_ros.camera.intake import Intake
from suplid_ros.geometry.flow import camera_turn
from suplid_ros.monitor.ground import GroundEstimator
from suplid_ros.regions.flagging import SceneMasks
from suplid_ros.settings.stream import StreamSettings

from making import OPTICAL, SECOND

SIZE, FOCAL, HEIGHT, RATE = (180, 320), 270.0, 1.5, 10
NOTHING = SceneMasks(*np.zeros((4, *SIZE), bool))
DOTS = np.random.default_rng(0).uniform((0, -40, -22), (100, 40, 22), (2500, 3))


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(-0.02, 0.02), st.integers(0, 99))
def test_the_turn_is_told_from_the_travel_although_some_corners_move(down, left, climb, seed):
    rng = np.random.default_rng(seed)
    before = rng.uniform((8, -0.5, -0.2), (60, 0.5, 0.3), (80, 3))
    before[:, 1:] *= before[:, :1]
    # The travel is given in the axes half way through the turn.
    half = Rotation.from_euler("yz", [down / 2, left / 2], degrees=True)
    after = (half * half).inv().apply(before - half.apply([1, 0, climb]))
    after[:12] += rng.normal(0, 0.3, (12, 3))
    turn = camera_turn(before, after, 1 + 0j)
    assert np.degrees([turn.down, turn.left]) == pytest.approx([down, left], abs=0.03)
    assert turn.climb == pytest.approx(climb, abs=2 * turn.climb_sigma)
    assert turn.climb_sigma < np.radians(0.5)
    assert 1 / 60 < turn.advance < 1 / 8


def test_corners_that_do_not_agree_give_no_turn():
    rng = np.random.default_rng(0)
    before, after = rng.uniform((1, -0.5, -0.3), (1, 0.5, 0.3), (2, 80, 3))
    assert camera_turn(before, after, 1 + 0j) is None


def dots(driven, down):
    """A view through a cloud of dots, from a camera that looks down by so many radians."""
    ahead = np.column_stack([8 + (DOTS[:, 0] - driven) % 100, DOTS[:, 1:]])
    x, y, z = Rotation.from_euler("y", -down).apply(ahead[ahead[:, 0] < 60]).T
    canvas = np.full((4 * SIZE[0], 4 * SIZE[1], 3), 70, np.uint8)
    for column, row in zip(SIZE[1] / 2 - FOCAL * y / x, SIZE[0] / 2 - FOCAL * z / x, strict=True):
        cv2.circle(canvas, (round(4 * column - 0.5), round(4 * row - 0.5)), 8, (200,) * 3, -1)
    return cv2.resize(canvas, SIZE[::-1], interpolation=cv2.INTER_AREA)


def estimates(pitches, speed, geometry=lambda down, driven: {}, **settings):
    intake, estimator, found = Intake(), GroundEstimator(), []
    settings = StreamSettings(**{"camera_height": HEIGHT, "frozen_after": 0} | settings)
    for index, down in enumerate(pitches):
        driven, lens = speed * index / RATE, Calibration.pinhole(*SIZE[::-1], FOCAL)
        frame = Frame(dots(driven, down), index * SECOND // RATE, lens, **geometry(down, driven))
        found.append(estimator.estimate(frame, intake.accept(frame, settings), NOTHING, settings))
    return found


SWING = np.radians(np.sin(np.arange(30) * math.pi / RATE))


@pytest.mark.parametrize("speed", [0, 8])
def test_a_swing_of_one_degree_is_followed_within_its_stated_error(speed):
    found = estimates(SWING, speed)
    errors = np.array([each.view.ground.pitch for each in found]) - SWING
    assert np.degrees(errors.std()) < 0.2
    assert (abs(errors) < [2 * each.pitch_sigma for each in found]).all()
    assert [each.is_driving for each in found[1:]] == [speed > 0] * 29


def test_driving_pulls_a_camera_pitch_that_was_set_wrongly_towards_the_truth():
    standing, driving = (estimates([0.0] * 30, speed, camera_pitch=1)[-1] for speed in (0, 8))
    assert np.degrees(standing.view.ground.pitch) == pytest.approx(1)
    assert 0 < np.degrees(driving.view.ground.pitch) < 0.85


def test_a_pitch_that_tf_carries_is_not_counted_twice():
    def by_mount(down, driven):
        turn = Rotation.from_euler("y", down) * Rotation.from_quat(OPTICAL)
        mount = Pose(turn.as_matrix(), np.array([0, 0, HEIGHT]))
        return {"mount": mount, "odometry": Pose.planar(driven, 0)}

    found = estimates(SWING, 4, by_mount, camera_height=0)
    np.testing.assert_allclose([each.view.ground.pitch for each in found], SWING, atol=1e-6)


def test_a_pitch_that_odometry_carries_is_used_and_a_leap_is_a_reset():
    def by_odometry(down, driven):
        place = np.array([driven + 500 * (driven > 11), 0, 0])
        return {"odometry": Pose(Rotation.from_euler("y", down).as_matrix(), place)}

    found = estimates(SWING, 4, by_odometry)
    np.testing.assert_allclose([each.pitch for each in found], SWING, atol=np.radians(0.3))
    assert [n for n, each in enumerate(found) if not each.has_odometry] == [28]
    assert found[5].motion.position == pytest.approx(0.4)
