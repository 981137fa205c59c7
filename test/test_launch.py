"""The real launch files. These run under `colcon test`, where the package is installed."""

from pathlib import Path

import pytest

launch_pytest = pytest.importorskip("launch_pytest")
from ament_index_python.packages import get_packages_with_prefixes
from launch import LaunchDescription, LaunchDescriptionSource, LaunchService
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch_pytest.actions import ReadyToTest
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from suplid_ros.settings.params_file import read_sections

from making import camera, compressed_image, covers, horse, write_bag
from packets import FOXGLOVE, encoded, packet_message, rolling
from ros_tools import RELIABLE, image_message, pixels_of, probing

PREFIX = get_packages_with_prefixes().get("suplid_ros")
pytestmark = pytest.mark.skipif(PREFIX is None, reason="colcon has not installed the package")


def including(name, **arguments):
    file = Path(PREFIX) / "share" / "suplid_ros" / "launch" / f"{name}.launch.py"
    given = [(name, str(value)) for name, value in arguments.items()]
    return LaunchDescription(
        [IncludeLaunchDescription(str(file), launch_arguments=given), ReadyToTest()]
    )


@launch_pytest.fixture
def demo():
    return including("suplid", demo="true", namespace="demo")


@launch_pytest.fixture
def bag(tmp_path):
    frames = camera([horse()[0]] * 3, "/cam/image_raw/compressed", compressed_image)
    (tmp_path / "p.yaml").write_text("/car/suplid:\n  ros__parameters:\n    k: 100\n    m: 300\n")
    path = write_bag(tmp_path / "my drive", frames)
    return including(
        "suplid",
        bag=path,
        loop="true",
        namespace="car",
        params_file=tmp_path / "p.yaml",
        k=200,
        threshold=2,
    )


@launch_pytest.fixture
def video_bag(tmp_path):
    packets = camera(encoded(rolling(3, 448)), "/cam/image/foxglove", packet_message, kind=FOXGLOVE)
    path = write_bag(tmp_path / "a", packets)
    return including("suplid", bag=path, image="/cam/image/foxglove", namespace="v", preset="fast")


@pytest.mark.launch(fixture=video_bag)
def test_a_video_topic_plays_under_its_own_name():
    with probing("v") as probe:
        probe.listen("mask")
        assert pixels_of(probe.until(lambda: probe.heard["mask"])[0])[horse()[1]].mean() > 128


@launch_pytest.fixture
def two_cameras():
    return including("two_cameras", rear="/back/image")


@pytest.mark.launch(fixture=demo)
def test_the_demo_finds_the_horse():
    with probing("demo") as probe:
        probe.listen("mask")
        mask = probe.until(lambda: probe.heard["mask"])[0]
        probe.listen("markers", MarkerArray)
        probe.until(lambda: any(len(array.markers) > 3 for array in probe.heard["markers"]))
        probe.until(lambda: probe.value("odometry") == "in use")
    index = mask.header.stamp.sec * 10 + mask.header.stamp.nanosec // 10**8
    assert covers(pixels_of(mask) > 0, horse(index, 896)[1])


@pytest.mark.launch(fixture=bag)
def test_a_bag_plays_and_only_given_arguments_override_the_yaml():
    with probing("car") as probe:
        probe.listen("mask")
        mask = probe.until(lambda: probe.heard["mask"])[0]
        values = probe.call(
            GetParameters, "get_parameters", names=["k", "m", "threshold", "use_sim_time"]
        ).values
    assert covers(pixels_of(mask) > 0, horse()[1])
    assert [parameter_value_to_python(value) for value in values] == [200, 300, 2.0, True]


@pytest.mark.launch(fixture=two_cameras)
def test_each_camera_gets_its_own_masks():
    for name, topic, width in (("front", "/front/image_raw", 64), ("rear", "/back/image", 96)):
        with probing(name) as probe:
            probe.listen("mask")
            publisher = probe.create_publisher(Image, topic, RELIABLE)
            assert (
                probe.ask(publisher, image_message(horse(width=width)[0]), "mask")[0].width == width
            )


NAV2 = {"params_file": "nav2_params.yaml", "autostart": "true", "use_sim_time": "false"}
PARENTS = {"model": "robot.urdf", "param_file": "robot.yaml", "namespace": "robot", "front": "x y"}


@pytest.mark.parametrize("name", ["suplid", "two_cameras"])
@pytest.mark.parametrize("ours_first", [True, False])
def test_an_include_neither_leaks_arguments_nor_takes_its_parents(monkeypatch, name, ours_first):
    started, table = [], {}
    monkeypatch.setattr(ExecuteProcess, "execute", lambda node, context: started.append(node))
    declared = [DeclareLaunchArgument(key, default_value=value) for key, value in NAV2.items()]
    nav2 = IncludeLaunchDescription(LaunchDescriptionSource(LaunchDescription(declared)))
    ours = including(name, **{"k": 77} if name == "suplid" else {}).entities[0]
    service = LaunchService(noninteractive=True)
    service.include_launch_description(
        LaunchDescription(
            [
                *(DeclareLaunchArgument(key, default_value=v) for key, v in PARENTS.items()),
                *([ours, nav2] if ours_first else [nav2, ours]),
                OpaqueFunction(
                    function=lambda context: table.update(context.launch_configurations)
                ),
            ]
        )
    )
    assert service.run() == 0
    assert {key: value for key, value in table.items() if key != "k"} == NAV2 | PARENTS
    (node,) = started
    assert "robot" not in node.node_name
    files = [Path(file) for file, _ in node._Node__expanded_parameter_arguments or ()]
    given = [section for file in files for section in read_sections(file).values()]
    assert given == ([{"k": 77}] if name == "suplid" else [])
