"""Fast DDS settings for large frames, which its default 512 KiB of shared memory cannot hold."""

import shutil
from collections.abc import Mapping
from pathlib import Path

PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
SHARED_MEMORY_NEEDED = 256 << 20  # A segment each for the node, the replayer and RViz.
USERS_OWN = (PROFILE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")


def config_folder() -> Path:
    """Our config files: in the source tree, or else under the prefix that we were installed in."""
    parents = Path(__file__).resolve().parents
    places = [parents[2] / "config", *(p / "share" / "suplid_ros" / "config" for p in parents)]
    return next((place for place in places if (place / "fastdds.xml").is_file()), places[0])


def large_frame_environment(config: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to add. None if the user has set up Fast DDS already."""
    if (
        any(environment.get(name) for name in USERS_OWN)
        or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()
    ):
        return {}
    if shutil.disk_usage("/dev/shm").free < SHARED_MEMORY_NEEDED:
        return {}  # As in a container's default 64 MB, where the segments would not fit.
    # ROS adds its loopback transport to a profile's, so an open one there would defeat it.
    confined = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    local = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        confined and not environment.get("ROS_STATIC_PEERS")
    )
    return {PROFILE: str(config / ("fastdds_loopback.xml" if local else "fastdds.xml"))}
