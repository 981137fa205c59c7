"""From a vehicle's messages to the poses of a frame."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from suplid_ros.camera.sensors import Sensors, odometry_topic
from suplid_ros.recordings.records import ODOMETRY, TRANSFORMS, Topic
from suplid_ros.settings.stream import StreamSettings

from making import SECOND, START, odometry, transform

TF, TF_STATIC, ODOM = Topic("/tf", TRANSFORMS), Topic("/tf_static", TRANSFORMS), Topic("", ODOMETRY)
LEFT = Rotation.from_euler("z", 90, degrees=True).as_quat()


def place(messages, seconds, **settings):
    sensors = Sensors()
    for topic, message in messages:
        sensors.add(topic, message)
    stamp = START + round(seconds * SECOND)
    pose = sensors.frame(None, stamp, "cam", StreamSettings(**settings)).odometry
    return pose and pose.translation[:2].round(6).tolist()


def by_tf(child="base_footprint", parent="odom"):
    """At 10 m/s, for a tenth of a second."""
    return [(TF, transform(parent, child, (x, 0, 0), stamp=START + x * 10**8)) for x in (0, 1)]


def by_topic(**options):
    return [(ODOM, odometry(START + y * 10**8, (0, y, 0), **options)) for y in (0, 1)]


@pytest.mark.parametrize("child", ["base_footprint", "base_link"])
def test_odometry_is_read_between_samples_and_carried_on_for_a_moment(child):
    assert [place(by_tf(child), at) for at in (0.05, 0.25)] == [[0.5, 0], [2.5, 0]]


@pytest.mark.parametrize("messages", [by_tf(), by_topic()], ids=["tf", "topic"])
def test_odometry_that_has_stopped_or_is_on_another_clock_is_none(messages):
    assert [place(messages, at) for at in (0.5, -60)] == [None, None]


def test_tf_comes_before_the_topic_and_its_frame_can_be_named():
    assert place(by_topic() + by_tf(), 0.1) == [1, 0]
    assert place(by_topic() + by_tf(parent="world"), 0.1) == [0, 1]
    assert place(by_topic() + by_tf(parent="world"), 0.1, odom_frame="world") == [1, 0]


def test_a_topic_that_speaks_of_another_frame_is_moved_to_the_ground_frame():
    antenna = TF_STATIC, transform("base_footprint", "gps", (2, 0, 1.5))
    assert place([antenna, *by_topic(child="gps", quaternion=LEFT)], 0.1) == [0, -1]


def test_an_invalid_pose_is_passed_over():
    assert place([*by_topic(), (ODOM, odometry(START + 10**8, (np.nan, 0, 0)))], 0.1) == [0, 1]


@pytest.mark.parametrize(
    ("topics", "setting", "chosen"),
    [
        (["/ekf/filtered"], "", "/ekf/filtered"),
        (["/odom", "/a/odom", "/b/odom", "/a/gps"], "", "/a/odom"),
        (["/wheels", "/gps"], "", None),
        (["/odom"], "wheels", "/wheels"),
        ([], "", None),
    ],
)
def test_the_odometry_topic_is_this_vehicles(topics, setting, chosen):
    assert odometry_topic(topics, "/a/cam/image", StreamSettings(odom_topic=setting)) == chosen
