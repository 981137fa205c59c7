"""The launch arguments that are not parameters of the node."""

from dataclasses import dataclass

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.schema import SettingsGroup, setting


@dataclass(frozen=True)
class LaunchSettings(SettingsGroup):
    """What to start beside the node."""

    image: str = setting(
        "", "The camera's topic, live or in the bag. Else `image`, or a bag's one camera."
    )
    bag: str = setting(
        "", "A bag, video or folder of photos to play, once an output has a listener."
    )
    start: float = setting(0.0, "Seconds into the bag to start at.", (0, 10**7))
    end: float = setting(0.0, "Seconds into the bag to stop before. 0 is its end.", (0, 10**7))
    loop: bool = setting(False, "Play the bag again and again.")
    demo: bool = setting(False, "Play the built-in drive, in a loop.")
    rviz: bool = setting(False, "Open RViz with the overlay, heatmap and markers.")
    fixed_frame: str = setting("", "RViz's fixed frame. Empty is ground_frame.")
    params_file: str = setting("", "A YAML file of parameters. Launch arguments override it.")
    namespace: str = setting("", "For every node that this starts.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.demo and self.bag:
            raise SuplidError("Give bag:= or demo:=true, not both.")
