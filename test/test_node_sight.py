"""The running node never calls a road clear that it has not seen."""

import itertools
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")
from sensor_msgs.msg import CameraInfo, PointCloud2
from std_srvs.srv import Trigger

from suplid_ros.images.codecs import read_photo
from suplid_ros.recordings import drive
from suplid_ros.recordings.opening import open_recording
from suplid_ros.settings.commands import FrameRange

from making import (
    CUP,
    QUICK,
    SECOND,
    START,
    blind_frames,
    covers,
    empty_road,
    horse,
    noisy,
    with_a_cup,
)
from ros_tools import LATCHED, drive_info, image_message, pixels_of, points_of
from running_node import ERROR, OK, WARN, camera, node, probe  # noqa: F401

OUTPUTS = "mask", "obstacles", "clearing"


@pytest.fixture
def info(probe, camera):
    """Sets the node up as for Nav2, until it has cleared a road. Gives camera_info's publisher."""
    assert probe.set(camera_height=drive.CAMERA_HEIGHT, input_timeout=600.0, **QUICK).successful
    for topic in OUTPUTS[1:]:
        probe.listen(topic, PointCloud2)
    info = probe.create_publisher(CameraInfo, "/front/camera_info", LATCHED)
    info.publish(drive_info())
    assert probe.ask(camera, image_message(empty_road()), *OUTPUTS)[2].width > 300
    return info


def assert_unanswered(probe, camera, frames):
    """Outputs come in order, so once a later frame has its own, these will get none."""
    probe.ask(camera, image_message(noisy(empty_road(), 99)), *OUTPUTS)
    headers = [frame.header for frame in frames]
    assert not [m for topic in OUTPUTS for m in probe.heard[topic] if m.header in headers]


def test_a_blind_camera_gets_no_output_and_an_error_with_the_cause(probe, camera, info):
    thermal = 7400 + 5 * horse()[0][..., 0].astype(np.uint16)
    cases = {cause: image_message(rgb) for rgb, cause in blind_frames()}
    cases["thermal"] = image_message(thermal, "mono16")
    for cause, frame in cases.items():
        probe.until_status(ERROR, cause, lambda frame=frame: camera.publish(frame))
    assert probe.counts()["blind"] >= 5
    assert_unanswered(probe, camera, cases.values())


def test_a_frozen_camera_clears_nothing_and_is_then_an_error(probe, camera, info):
    probe.set(frozen_after=1.0)
    rgb = noisy(empty_road(), 1)
    first, again = (
        probe.ask(camera, image_message(rgb), "clearing", resend=False)[0] for _ in "ab"
    )
    assert (first.width > 300, again.width) == (True, 0)
    later = image_message(rgb)
    later.header.stamp.sec += 2
    later.header.stamp.nanosec += 1  # So that no frame after it has the same stamp.
    probe.until_status(ERROR, "frozen", lambda: camera.publish(later))
    seeds = itertools.count(2)  # A vehicle that merely stands still.
    probe.until_status(
        OK, "Scoring", lambda: camera.publish(image_message(noisy(rgb, next(seeds))))
    )
    assert_unanswered(probe, camera, [later])


def test_ten_bits_and_an_upside_down_camera_still_show_the_horse(probe, camera, info):
    rgb, truth = horse()
    probe.set(camera_roll=180.0)
    frame = image_message(np.rot90(rgb, 2).astype(np.uint16) << 2, "rgb16")
    mask, obstacles, _ = probe.ask(camera, frame, *OUTPUTS)
    assert covers(pixels_of(mask) > 0, np.rot90(truth, 2))
    points = points_of(obstacles)
    assert points[:, 2].min() == pytest.approx(drive.horse_range(29), rel=0.08)
    np.testing.assert_allclose(points[:, 1], 0.3 - drive.CAMERA_HEIGHT, atol=1e-4)


def test_a_calibration_of_another_shape_gives_masks_but_nothing_in_metres(probe, camera, info):
    info.publish(drive_info(turns=1))
    probe.until_status(
        WARN, "not the shape", lambda: camera.publish(image_message(horse(width=64)[0]))
    )
    frame = image_message(horse(width=96)[0])
    probe.ask(camera, frame, "mask")
    info.publish(drive_info())
    probe.ask(camera, image_message(horse(width=64)[0]), *OUTPUTS)
    assert frame.header not in [m.header for topic in OUTPUTS[1:] for m in probe.heard[topic]]


def test_a_camera_that_cannot_see_the_nearest_ground_says_so(probe, camera, info):
    probe.set(clear_from=3.0)
    assert probe.ask(camera, image_message(empty_road()), "clearing")[0].width == 0
    probe.until_status(WARN, "does not see the ground at clear_from, 3 m")


@pytest.mark.slow
def test_the_learnt_body_is_saved_on_request(probe, camera, info, samples):
    assert "No body has been learnt" in probe.call(Trigger, "save_body").message
    recording = open_recording(samples / "drive", FrameRange(stride=5, end=2.1))
    for index, rgb in enumerate(with_a_cup([frame.decode() for frame in recording])):
        frame = image_message(rgb, stamp=START + index * SECOND // 5)
        (mask,) = probe.ask(camera, frame, "mask", resend=False)
        assert index or pixels_of(mask)[CUP].any()
    assert not pixels_of(mask).any()
    saved = probe.call(Trigger, "save_body")
    assert read_photo(Path(saved.message))[CUP].all()
