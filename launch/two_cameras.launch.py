"""An example: two cameras share one model in one process, each in its own namespace."""

import os

from launch import LaunchDescription
from launch_ros.actions import Node

from suplid_ros.ros.launching import Values, own_scope, params_files
from suplid_ros.ros.transport import large_frame_environment
from suplid_ros.settings.schema import Setting

CAMERAS = [
    Setting(name, f"/{name}/image_raw", f"The {name} camera's topic.") for name in ("front", "rear")
]
PARAMS_FILE = Setting(
    "params_file", "", "`/**` applies to both nodes; `/front/suplid` and `/rear/suplid` to one."
)


def generate_launch_description() -> LaunchDescription:
    return own_scope([*CAMERAS, PARAMS_FILE], start)


def start(given: Values) -> list[Node]:
    detector = Node(
        package="suplid_ros",
        executable="suplid_node",
        arguments=["--cameras", *(camera.name for camera in CAMERAS)],
        remappings=[(f"/{row.name}/image", given.get(row.name, row.default)) for row in CAMERAS],
        parameters=params_files(given.get("params_file", "")),
        additional_env=large_frame_environment(os.environ),
        output="screen",
    )
    return [detector]
