"""Find one recording's events: regions followed over time."""

import heapq
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.base.threads import behind
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.result import Result
from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.pixels import thumbnail
from suplid_ros.recordings.frames import Frame
from suplid_ros.recordings.opening import open_recording
from suplid_ros.regions.components import Region
from suplid_ros.regions.overlay import BLACK, WHITE
from suplid_ros.review.summary import PICTURE_SIDE, FrameCounts, nearest
from suplid_ros.settings.commands import FrameRange
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.stream.monitor import Monitor
from suplid_ros.stream.observation import Observation, Sighting
from suplid_ros.stream.recorded import observe
from suplid_ros.stream.tracking import LONGEST_GAP

BEST_FRAMES = 3
PICTURES = 50  # A recording's strongest events get one.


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
    """The fields from `score` to `area` describe its best frame."""

    id: int
    start: float
    best_scores: list[float]
    end: float = 0.0
    frames: int = 0
    on_road: bool = False
    range: float | None = None  # The nearest that it came.
    score: float = -float("inf")
    peak: float = 0.0
    frame: str = ""
    stamp: int = 0
    box: list[int] = field(default_factory=list)
    area: int = 0
    picture: str | None = None  # Its file, within the scan's output.

    @property
    def strength(self) -> float:
        """The mean of its best scores, with the threshold standing in for frames that it lacks.

        So a blip ranks below a lasting sighting.
        """
        return sum(self.best_scores) / BEST_FRAMES

    def extend(self, frame: Frame, sighting: Sighting) -> bool:
        """Returns whether this is its best frame so far."""
        region = sighting.region
        self.end, self.frames = frame.seconds, self.frames + 1
        self.best_scores = heapq.nlargest(BEST_FRAMES, [*self.best_scores, region.score])
        self.on_road |= region.on_road
        self.range = nearest([self.range, sighting.range])
        if region.score <= self.score:
            return False
        self.score, self.box, self.area = region.score, list(region.box), region.area
        self.peak, self.frame, self.stamp = frame.seconds, frame.name, frame.stamp
        return True


@dataclass
class Outcome:
    """What a scan keeps of one recording."""

    recording: str
    frames: int = 0
    events: list[Event] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    complete: bool = False  # Whether every frame that it has was scored.
    pictures: dict[int, bytes] = field(default_factory=dict)  # By event id.


class EventLog:
    def __init__(self, counts: FrameCounts, threshold: float) -> None:
        self._counts, self._threshold = counts, threshold
        self.events: dict[int, Event] = {}
        self.pictures: dict[int, bytes] = {}
        self._last_seen: dict[int, int] = {}  # Of the events that may yet go on.

    def add(self, frame: Frame, outcome: Observation | BadFrame) -> None:
        self._counts.add(frame, outcome)
        if isinstance(outcome, BadFrame):
            return
        for sighting in outcome.sightings:
            new = Event(sighting.id, frame.seconds, [self._threshold] * BEST_FRAMES)
            if self.events.setdefault(sighting.id, new).extend(frame, sighting):
                self.pictures[sighting.id] = _boxed(outcome.result, sighting.region)
            self._last_seen[sighting.id] = outcome.time
        oldest = outcome.time - LONGEST_GAP
        self._last_seen = {id: time for id, time in self._last_seen.items() if time >= oldest}
        self.drop_weak_pictures(spare=set(self._last_seen))

    def drop_weak_pictures(self, spare: set[int]) -> None:
        ranked = sorted(
            self.pictures.keys() - spare, key=lambda id: (-self.events[id].strength, id)
        )
        for id in ranked[PICTURES:]:
            del self.pictures[id]


def find_events(path: Path, name: str, detector: Detector, settings: ScanSettings) -> Outcome:
    """Never raises for a bad recording: its outcome says what was wrong."""
    try:
        counts = FrameCounts(open_recording(path, settings.frame_range))
        log = EventLog(counts, detector.settings.threshold)
        with behind(log.add) as add:
            for frame, outcome in observe(counts.recording, Monitor(detector, settings.stream)):
                add(frame, outcome)
        counts.require_a_frame()
    except (SuplidError, OSError) as error:
        return Outcome(name, problems=[str(error)])
    log.drop_weak_pictures(spare=set())
    return Outcome(
        name,
        frames=counts.scored,
        events=list(log.events.values()),
        problems=counts.problems,
        complete=not counts.unscored,
        pictures=log.pictures,
    )


def _boxed(result: Result, region: Region) -> bytes:
    """The overlay, with a frame round the one region that this picture is about."""
    small = thumbnail(result.overlay, PICTURE_SIDE)
    x, y, width, height = (round(value * len(small) / result.size[0]) for value in region.box)
    for colour, line in ((BLACK, 4), (WHITE, 2)):
        cv2.rectangle(small, (x - 6, y - 6), (x + width + 6, y + height + 6), colour, line)
    return encode_jpeg(small)
