"""Events: one thing, followed over the frames of a recording."""

import heapq
from dataclasses import dataclass, field
from typing import Any

from suplid_ros.base.text import readable_text
from suplid_ros.monitor.observation import Sighting
from suplid_ros.recordings.frames import RecordedFrame
from suplid_ros.run.summary import nearest
from suplid_ros.settings.commands import FrameRange
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import StreamSettings

BEST_FRAMES = 3


@dataclass(frozen=True)
class ScanSettings:
    """All that shapes a recording's events."""

    detector: Settings
    stream: StreamSettings
    frame_range: FrameRange

    def values(self) -> dict[str, Any]:
        return self.detector.values() | self.stream.values() | self.frame_range.values()


@dataclass
class Event:
    """The fields from `on_road` on describe its best frame: on the road if any is, and highest."""

    id: int
    start: float
    best_scores: list[float]
    end: float = 0.0
    frames: int = 0
    range: float | None = None  # The nearest that it came.
    on_road: bool = False
    score: float = -float("inf")
    peak: float = 0.0
    index: int = 0
    frame: str = ""
    stamp: int = 0
    box: list[int] = field(default_factory=list)
    size: list[int] = field(default_factory=list)  # The frame's width and height.
    area: int = 0
    before: list[int] = field(default_factory=list)  # The indices of the frames shown around it.
    after: list[int] = field(default_factory=list)
    is_still: bool = False  # Whether it is in a photo that belongs to no sequence.

    @property
    def strength(self) -> float:
        """The mean of its best scores, with the threshold standing in for frames that it lacks.

        So a blip ranks below a lasting sighting. A still cannot last, and keeps its score.
        """
        return self.score if self.is_still else sum(self.best_scores) / BEST_FRAMES

    def extend(self, frame: RecordedFrame, sighting: Sighting) -> bool:
        """Returns whether this is its best frame so far."""
        region = sighting.region
        self.end, self.frames = frame.seconds, self.frames + 1
        self.best_scores = heapq.nlargest(BEST_FRAMES, [*self.best_scores, region.score])
        self.range = nearest([self.range, sighting.range])
        if (region.on_road, region.score) <= (self.on_road, self.score):
            return False
        self.on_road, self.score = region.on_road, region.score
        self.box, self.area = list(region.box), region.area
        self.peak, self.index, self.stamp = frame.seconds, frame.index, frame.stamp
        self.frame = readable_text(frame.name)
        return True


@dataclass
class Outcome:
    """What a scan keeps of one recording."""

    recording: str
    frames: int = 0
    events: list[Event] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    complete: bool = False  # Whether every frame that it has was scored.
    finished: bool = False  # Whether it was read to its end. If not, the next scan tries again.
    fingerprint: str = ""  # The model's, and the coreset's spacing, for the events' embeddings.
    spacing: float = 1.0
    files: dict[str, bytes] = field(default_factory=dict)  # By name, until they are stored.
