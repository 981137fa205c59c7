"""Checks of ROS and of DDS. None of them starts a node or sends anything."""

import importlib
import os
import shutil
from importlib.metadata import distributions
from pathlib import Path

from suplid_ros.base.interpreter import has_ros, missing_libraries
from suplid_ros.doctor.finding import Finding, fault
from suplid_ros.ros import transport

NEEDED = (
    "rclpy.node",
    "sensor_msgs.msg",
    "diagnostic_msgs.msg",
    "std_srvs.srv",
    "visualization_msgs.msg",
)
OPTIONAL = ("tf2_msgs", "vision_msgs", "foxglove_msgs", "ffmpeg_image_transport_msgs")
SOURCE = "For the node, source it, as in `source /opt/ros/jazzy/setup.bash`."


def ros() -> Finding:
    distribution = os.environ.get("ROS_DISTRO")
    has_wheels = any(distributions(name="ros-wheels-bootstrapper"))
    if distribution and has_wheels:
        return fault(
            f"{distribution}, but this Python also has the unofficial ROS wheels, which clash",
            "Run `make install`, and activate .venv.",
        )
    if not distribution and not has_ros():
        return Finding("None is sourced. All but the node, replay and demo work without", SOURCE)
    for name in NEEDED:
        try:
            importlib.import_module(name)
        except ImportError as error:
            return fault(
                f"{name} does not load: {str(error).splitlines()[0]}",
                "Run rosdep, and make the venv with the Python that ROS was built for.",
            )
    text = distribution or ("The unofficial wheels" if has_wheels else "Of no named distribution")
    missing = missing_libraries(OPTIONAL)
    return Finding(f"{text}, without {', '.join(missing)}" if missing else text)


def profile() -> Finding:
    if not _is_fast_dds():
        return Finding(f"None, as the middleware is {os.environ['RMW_IMPLEMENTATION']}")
    read = transport.profile_variables(os.environ)
    for name in filter(os.environ.get, (transport.OLD_PROFILE, transport.NEW_PROFILE)):
        if not Path(os.environ[name]).is_file():
            return fault(
                f"{name} names {os.environ[name]}, which is no file", "Correct or unset it."
            )
        if not any(map(os.environ.get, read)):
            return Finding(f"{name} is not this distribution's variable", f"Set {read[0]} instead.")
    if own := transport.users_setup(os.environ):
        return Finding(f"Your own: {own} {os.environ.get(own, '')}".strip())
    if not (ours := transport.large_frame_environment(os.environ)):
        return Finding("None, for lack of shared memory")
    return Finding(
        "Ours, for what the launch file starts",
        f"For large frames, give the camera's driver {read[0]}={ours[read[0]]}",
    )


def shared_memory() -> Finding:
    free = shutil.disk_usage("/dev/shm").free
    text = f"{free >> 20} MiB free in /dev/shm"
    if free < transport.SHARED_MEMORY_NEEDED and _is_fast_dds():
        return Finding(
            f"{text}, so large frames may be lost",
            "Give a container --shm-size=1g, or run `fastdds shm clean`.",
        )
    return Finding(text)


def _is_fast_dds() -> bool:
    return "fast" in (os.environ.get("RMW_IMPLEMENTATION") or "fast")
