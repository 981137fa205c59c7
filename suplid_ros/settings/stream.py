"""The settings for following one camera over time."""

from dataclasses import dataclass

from suplid_ros.settings.schema import SettingsGroup, setting


@dataclass(frozen=True)
class StreamSettings(SettingsGroup):
    """Following regions over time, and placing them on the ground."""

    persistence: int = setting(
        1, "Frames that a region must be seen in before it is reported.", (1, 1000)
    )
    ground_frame: str = setting("base_footprint", "A tf frame whose z = 0 is the ground.")
    camera_height: float = setting(
        0.0, "Metres above the ground. 0 takes the pose from tf.", (0, 100)
    )
    camera_pitch: float = setting(
        0.0, "Degrees that the camera looks down, with camera_height.", (-90, 90)
    )
    camera_roll: float = setting(
        0.0, "Degrees that the camera's right side dips, with camera_height.", (-180, 180)
    )
    rectified: bool = setting(
        False, "The images are undistorted already, so camera_info's P applies."
    )
    max_range: float = setting(50.0, "Metres beyond which no obstacle is placed.", (1, 1000))
