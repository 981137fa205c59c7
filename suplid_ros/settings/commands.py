"""The settings that only some commands have."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.schema import SettingsGroup, setting

SELECTIONS = ("lid", "random", "energy", "diverse")


@dataclass(frozen=True)
class BuildSettings(SettingsGroup):
    """How a coreset or a head is made."""

    selection: str = setting(
        "auto",
        "Which rows a class keeps. `auto` is `lid` for the paper's scoring, else `diverse`.",
        choices=("auto", *SELECTIONS),
    )
    frames: int = setting(
        0,
        "Most frames to use. 0 is 20 for the paper's scoring, 60 for teaching, "
        "2,000 with outliers, else 400.",
        (0, 10**6),
    )
    hold_out: str = setting(
        "", "Leave out frames whose file names match this, such as `Seq05VD*` or `a*|b*`."
    )
    seed: int = setting(0, "For every random choice.", (0, 2**31 - 1))
    terms: str = setting("", "The data's licence, to be kept in the files.")

    def provenance(self, inputs: Iterable[Path], frames: int) -> dict[str, Any]:
        """What a file keeps about its making. Folders go by name alone, as files get shared."""
        return self.values() | {"data": [path.resolve().name for path in inputs], "frames": frames}


@dataclass(frozen=True)
class TeachSettings(SettingsGroup):
    """What is learnt from recordings."""

    from_scratch: bool = setting(False, "Use no head and none of the bundled rows.")
    learn_obstacles: bool = setting(
        False, "Also learn what looks like an obstacle on the road in only a few frames."
    )


@dataclass(frozen=True)
class FitSettings(SettingsGroup):
    """What a head is trained on."""

    drawn_things: bool = setting(
        False, "Paste drawn debris, cones, drums and barricades as outliers."
    )
    views: int = setting(
        0, "Pictures to make from the frames. 0 is 2,000 with outliers, else 2 a frame.", (0, 10**5)
    )
    cache: str = setting(
        "",
        "A folder to keep the backbone's features in, 5 MB a view, so that a second run is quick.",
        is_path=True,
    )


@dataclass(frozen=True)
class FrameRange(SettingsGroup):
    """The part of a recording to read."""

    topic: str = setting("", "A bag's camera topic. Empty is its one colour camera.")
    start: float = setting(0.0, "Seconds after the first frame to start at.", (0, 10**7))
    end: float = setting(
        0.0, "Seconds after the first frame to stop before. 0 is the end.", (0, 10**7)
    )
    stride: int = setting(1, "Take one frame in this many.", (1, 10**6))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.is_over(self.start):
            raise SuplidError(f"end ({self.end}) must come after start ({self.start}).")

    def holds(self, index: int, seconds: float) -> bool:
        return seconds >= self.start and index % self.stride == 0

    def is_over(self, seconds: float) -> bool:
        return 0 < self.end <= seconds


@dataclass(frozen=True)
class PlaybackSettings(SettingsGroup):
    """How a recording is played."""

    rate: float = setting(1.0, "Speed, as a multiple of the recording's own.", (0.001, 1000))
    wait_for: str = setting("", "Start once the node of this name subscribes. Empty is any node.")
    listener: str = setting(
        "none",
        "Then wait until someone listens to that node: to `any` output, or to its `overlay`.",
        choices=("none", "any", "overlay"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.listener != "none" and not self.wait_for:
            raise SuplidError("listener needs the node's name. Add --wait-for suplid.")


@dataclass(frozen=True)
class MeasureSettings(SettingsGroup):
    """How much to measure."""

    seeds: int = setting(1, "Coresets to draw from --train, for a mean and a spread.", (1, 100))
    speed: float = setting(
        0.0, "Metres a second, straight ahead, for drives that have no odometry.", (0, 100)
    )
    seconds: float = setting(
        0.3, "Time given to each timing. More gives steadier figures.", (0, 600)
    )
