"""Fast DDS settings for large frames, which its default 512 KiB of shared memory cannot hold."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

OLD_PROFILE, NEW_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
BEFORE_RENAMING = ("humble", "iron", "jazzy")  # These do not know the new name.
SHARED_MEMORY_NEEDED = 256 << 20  # A segment each for the node, the replayer and RViz.
USERS_OWN = (OLD_PROFILE, NEW_PROFILE, "FASTDDS_BUILTIN_TRANSPORTS")
USERS_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def profile_variables(environment: Mapping[str, str]) -> tuple[str, ...]:
    """That which this distribution reads, or both if it is not known."""
    if not (distribution := environment.get("ROS_DISTRO")):
        return OLD_PROFILE, NEW_PROFILE
    return (OLD_PROFILE if distribution in BEFORE_RENAMING else NEW_PROFILE,)


def config_folder() -> Path:
    """Our config files: in the source tree, or else under the prefix that we were installed in."""
    parents = Path(__file__).resolve().parents
    places = [parents[2] / "config", *(p / "share" / "suplid_ros" / "config" for p in parents)]
    return next((place for place in places if (place / "fastdds.xml").is_file()), places[0])


def users_setup(environment: Mapping[str, str]) -> str:
    """The variable or the file by which the user has set up Fast DDS, if there is one."""
    given = [*filter(environment.get, USERS_OWN), *filter(os.path.exists, USERS_FILES)]
    return given[0] if given else ""


def large_frame_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to add. None if the user has set up Fast DDS already."""
    if users_setup(environment):
        return {}
    if shutil.disk_usage("/dev/shm").free < SHARED_MEMORY_NEEDED:
        return {}  # As in a container's default 64 MB, where the segments would not fit.
    # ROS adds its loopback transport to a profile's, so an open one there would defeat it.
    confined = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    local = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        confined and not environment.get("ROS_STATIC_PEERS")
    )
    profile = config_folder() / ("fastdds_loopback.xml" if local else "fastdds.xml")
    return dict.fromkeys(profile_variables(environment), str(profile))
