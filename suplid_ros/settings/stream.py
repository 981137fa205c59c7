"""The settings for following one camera over time."""

from dataclasses import dataclass

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.schema import SettingsGroup, setting


@dataclass(frozen=True)
class StreamSettings(SettingsGroup):
    """Reading a camera's frames, placing things on the ground, and following them over time."""

    bit_depth: int = setting(
        0, "Bits in use in a 16-bit frame, from 8 up. 0 works it out from the frames.", (0, 16)
    )
    channel_order: str = setting(
        "unknown",
        "Of frames whose encoding does not say, such as `8UC3`. They are refused while `unknown`.",
        choices=("unknown", "bgr", "rgb"),
    )
    frozen_after: float = setting(
        1.0,
        "Seconds of identical frames that mean a frozen camera. 0 is never, for a simulator.",
        (0, 3600),
    )
    learn_body: bool = setting(
        True, "Learn which pixels show the vehicle itself, and never flag them."
    )
    persistence: int = setting(
        1, "Frames that a region must be seen in before it is reported.", (1, 1000)
    )
    road_users: bool = setting(True, "Report people, riders and vehicles on the road as objects.")
    memory: float = setting(
        60.0, "Seconds for which a standing obstacle is reported while out of sight.", (0, 86400)
    )
    odom_frame: str = setting("odom", "A tf frame that is fixed to the ground, and never jumps.")
    odom_topic: str = setting(
        "", "Odometry to use where tf has none. Empty is the only such topic, or else `odom`."
    )
    ground_frame: str = setting("base_footprint", "A tf frame whose z = 0 is the ground.")
    camera_height: float = setting(
        0.0, "Metres above the ground. 0 takes the pose from tf.", (0, 100)
    )
    camera_pitch: float = setting(
        0.0, "Degrees that the camera looks down, with camera_height.", (-90, 90)
    )
    camera_roll: float = setting(
        0.0,
        "Degrees that the camera's right side dips. Frames are turned upright to suit.",
        (-180, 180),
    )
    focal_length: float = setting(
        0.0, "In pixels, for a camera with no camera_info. 0 takes camera_info.", (0, 100_000)
    )
    rectified: bool = setting(
        False, "The images are undistorted already, so camera_info's P applies."
    )
    max_range: float = setting(50.0, "Metres beyond which no obstacle is placed.", (1, 1000))
    clear_from: float = setting(
        8.0,
        "Metres from which `~/clearing` vouches for the ground. Keep it equal to Nav2's "
        "`raytrace_min_range`.",
        (0.1, 1000),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.bit_depth < 8:
            raise SuplidError(f"bit_depth must be 0, or from 8 to 16, not {self.bit_depth}.")


# Those that say how to read a frame, which commands that follow no region need too.
READING = ("bit_depth", "channel_order", "camera_roll", "ground_frame", "frozen_after")
