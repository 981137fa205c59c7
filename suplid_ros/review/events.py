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
from suplid_ros.review.summary import PICTURE_SIDE, FrameCounts
from suplid_ros.settings.commands import FrameRange
from suplid_ros.stream.recorded import scored
from suplid_ros.stream.tracking import PATIENCE, Tracker

BEST_FRAMES = 3
PICTURES = 50  # A recording's strongest events get one.


@dataclass
class Outcome:
    """What a scan keeps of one recording."""

    recording: str
    frames: int = 0
    events: list[dict[str, Any]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    complete: bool = False  # Whether every frame that it has was scored.
    pictures: dict[int, bytes] = field(default_factory=dict)  # By event id.


class EventLog:
    def __init__(self, counts: FrameCounts, threshold: float) -> None:
        self._counts, self._threshold, self._tracker = counts, threshold, Tracker()
        self.events: dict[int, dict[str, Any]] = {}
        self.pictures: dict[int, bytes] = {}
        self._open: dict[int, tuple[int, list[float]]] = {}  # When last seen, and the best scores.

    def add(self, frame: Frame, result: Result | BadFrame) -> None:
        self._counts.add(frame, result)
        if isinstance(result, BadFrame):
            return
        now = self._counts.scored
        for region in self._tracker.update(result.regions):
            self._extend(region.id or 0, region, frame, result, now)
        self._open = {id: state for id, state in self._open.items() if now - state[0] <= PATIENCE}
        self.drop_weak_pictures(spare=set(self._open))

    def drop_weak_pictures(self, spare: set[int]) -> None:
        ranked = sorted(
            self.pictures.keys() - spare, key=lambda id: (-self.events[id]["strength"], id)
        )
        for id in ranked[PICTURES:]:
            del self.pictures[id]

    def _extend(self, id: int, region: Region, frame: Frame, result: Result, now: int) -> None:
        event = self.events.setdefault(
            id, {"id": id, "start": frame.seconds, "frames": 0, "on_road": False}
        )
        # Frames that it lacks count as the threshold, so a blip ranks below a lasting sighting.
        _, best = self._open.get(id, (now, [self._threshold] * BEST_FRAMES))
        best = heapq.nlargest(BEST_FRAMES, [*best, region.score])
        self._open[id] = now, best
        event |= {
            "end": frame.seconds,
            "frames": event["frames"] + 1,
            "strength": sum(best) / BEST_FRAMES,
        }
        event["on_road"] |= region.on_road
        if region.score > event.get("score", -float("inf")):
            event |= {
                "score": region.score,
                "peak": frame.seconds,
                "frame": frame.name,
                "stamp": frame.stamp,
            }
            event |= {"box": list(region.box), "area": region.area}
            self.pictures[id] = _boxed(result, region)


def find_events(path: Path, name: str, detector: Detector, frame_range: FrameRange) -> Outcome:
    """Never raises for a bad recording: its outcome says what was wrong."""
    try:
        counts = FrameCounts(open_recording(path, frame_range))
        log = EventLog(counts, detector.settings.threshold)
        with behind(log.add) as add:
            for frame, result in scored(counts.recording, detector):
                add(frame, result)
        counts.require_a_frame()
    except (SuplidError, OSError) as error:
        return Outcome(name, problems=[str(error)])
    log.drop_weak_pictures(spare=set())
    return Outcome(
        name,
        counts.scored,
        list(log.events.values()),
        counts.problems,
        not counts.unscored,
        log.pictures,
    )


def _boxed(result: Result, region: Region) -> bytes:
    """The overlay, with a frame round the one region that this picture is about."""
    small = thumbnail(result.overlay, PICTURE_SIDE)
    x, y, width, height = (round(value * len(small) / result.size[0]) for value in region.box)
    for colour, line in ((BLACK, 4), (WHITE, 2)):
        cv2.rectangle(small, (x - 6, y - 6), (x + width + 6, y + height + 6), colour, line)
    return encode_jpeg(small)
