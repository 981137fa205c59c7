"""The settings that only the node has."""

from dataclasses import dataclass

from suplid_ros.settings.schema import SettingsGroup, setting


@dataclass(frozen=True)
class NodeSettings(SettingsGroup):
    """What the node adds."""

    image_transport: str = setting(
        "auto",
        "`auto` takes raw images if the camera has them, else compressed.",
        choices=("auto", "raw", "compressed"),
    )
    reliability: str = setting(
        "auto",
        "Of the subscription. `auto` is reliable while every publisher is.",
        choices=("auto", "reliable", "best_effort"),
    )
    autostart: bool = setting(True, "Configure and activate at start.", live=False)
    max_rate: float = setting(0.0, "Most frames scored in a second. 0 is no limit.", (0, 1000))
    persistence: int = setting(
        1, "Frames that a region must be seen in before it is reported.", (1, 1000)
    )
    late_after: float = setting(
        0.2, "Seconds from arrival to output that make a frame late.", (0.001, 3600)
    )
    input_timeout: float = setting(
        2.0, "Seconds without a frame that count as an error.", (0.1, 3600)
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
    obstacle_height: float = setting(0.3, "Metres by which obstacle points are raised.", (0, 10))
    max_range: float = setting(50.0, "Metres beyond which no obstacle is placed.", (1, 1000))
