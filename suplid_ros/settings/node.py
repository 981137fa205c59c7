"""The settings that only the node has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from suplid_ros.settings.detector import Settings
from suplid_ros.settings.schema import SettingsGroup, setting
from suplid_ros.settings.stream import StreamSettings


@dataclass(frozen=True)
class NodeSettings(SettingsGroup):
    """What the node adds."""

    image_transport: str = setting(
        "auto",
        "`auto` takes the first of these that the camera has.",
        choices=("auto", "raw", "compressed", "foxglove", "ffmpeg"),
    )
    reliability: str = setting(
        "auto",
        "Of the subscription. `auto` is reliable while every publisher is.",
        choices=("auto", "reliable", "best_effort"),
    )
    autostart: bool = setting(True, "Configure and activate at start.", live=False)
    max_rate: float = setting(0.0, "Most frames scored in a second. 0 is no limit.", (0, 1000))
    late_after: float = setting(
        0.2, "Seconds from arrival to output that make a frame late.", (0.001, 3600)
    )
    input_timeout: float = setting(
        2.0, "Seconds without a frame that count as an error.", (0.1, 3600)
    )
    obstacle_height: float = setting(0.3, "Metres by which obstacle points are raised.", (0, 10))


@dataclass(frozen=True)
class Parameters:
    """All that the node takes."""

    detector: Settings = field(default_factory=Settings)
    stream: StreamSettings = field(default_factory=StreamSettings)
    node: NodeSettings = field(default_factory=NodeSettings)

    @staticmethod
    def pick(values: Mapping[str, Any]) -> "Parameters":
        return Parameters(
            Settings.pick(values), StreamSettings.pick(values), NodeSettings.pick(values)
        )

    def values(self) -> dict[str, Any]:
        return self.detector.values() | self.stream.values() | self.node.values()


PARAMETERS = [*Settings.rows(), *StreamSettings.rows(), *NodeSettings.rows()]
