"""Start the SupLID node and, on request, a replayed recording and RViz."""

import os
from typing import Any

from launch import LaunchDescription
from launch.actions import Shutdown
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from suplid_ros.images.topic_names import raw_topic
from suplid_ros.ros.launching import Values, own_scope, params_files
from suplid_ros.ros.transport import config_folder, large_frame_environment
from suplid_ros.settings.commands import PlaybackSettings
from suplid_ros.settings.launch import LaunchSettings
from suplid_ros.settings.node import PARAMETERS
from suplid_ros.settings.schema import Setting
from suplid_ros.settings.stream import StreamSettings

RVIZ_CONFIG = config_folder() / "suplid.rviz"
RATE = next(row for row in PlaybackSettings.rows() if row.name == "rate")
SIM_TIME = Setting("use_sim_time", False, "Follow /clock. True while playing a bag.")
FORWARDED = [SIM_TIME, *PARAMETERS]
ARGUMENTS = [*LaunchSettings.rows(), RATE, *FORWARDED]


def generate_launch_description() -> LaunchDescription:
    return own_scope(ARGUMENTS, start)


def start(given: Values) -> list[Node]:
    options = LaunchSettings.pick(given)
    parameters = {row.name: given[row.name] for row in FORWARDED if row.name in given}

    nodes = []
    if options.demo or options.bag:
        parameters = {"use_sim_time": True, **parameters, "image_transport": "auto"}
        nodes.append(replayer(options, PlaybackSettings.pick(given).rate))
    if options.rviz:
        nodes.append(viewer(options, parameters))
    return [detector(options, parameters), *nodes]


def detector(options: LaunchSettings, parameters: Values) -> Node:
    given = {name: verbatim(value) for name, value in parameters.items()}
    return node(
        options,
        package="suplid_ros",
        executable="suplid_node",
        name="suplid",
        parameters=[*params_files(options.params_file), given],
        on_exit=Shutdown(reason="the node stopped"),
    )


def replayer(options: LaunchSettings, rate: float) -> Node:
    path = "demo" if options.demo else os.path.abspath(os.path.expanduser(options.bag))
    flags = [f"--rate={rate}", f"--topic={options.image}", "--wait-for=suplid"]
    flags += [f"--start={options.start}", f"--end={options.end}"]
    # RViz takes seconds to start, and another listener should not make it miss the first frames.
    flags += ["--listener=overlay" if options.rviz else "--listener=any"]
    flags += ["--loop"] if options.loop or options.demo else []
    return node(
        options,
        package="suplid_ros",
        executable="suplid",
        arguments=["replay", path, *flags],
        on_exit=lambda event, _: Shutdown(reason="the replay failed") if event.returncode else None,
    )


def viewer(options: LaunchSettings, parameters: Values) -> Node:
    frame = options.fixed_frame or StreamSettings.pick(parameters).ground_frame
    return node(
        options,
        package="rviz2",
        executable="rviz2",
        arguments=["--display-config", str(RVIZ_CONFIG), "--fixed-frame", frame],
        parameters=[{"use_sim_time": parameters.get("use_sim_time", False)}],
    )


def node(options: LaunchSettings, **details: Any) -> Node:
    # The replayer may send a bag's topic in another transport than it was recorded in.
    image = raw_topic(options.image) if options.bag else options.image
    return Node(
        # With no namespace at all, launch files our arguments under /**, where a YAML's own
        # section for the node would override them.
        namespace=options.namespace,
        remappings=[("image", image)] if image else None,
        additional_env=large_frame_environment(os.environ),
        output="screen",
        **details,
    )


def verbatim(value: Any) -> Any:
    """launch_ros would read text as YAML, and so turn a file named `2024` into a number."""
    is_text = isinstance(value, str)
    return ParameterValue(TextSubstitution(text=value), value_type=str) if is_text else value
