"""What is remembered of a recording as it streams past."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.pixels import thumbnail
from suplid_ros.monitor.observation import Observation
from suplid_ros.recordings.frames import RecordedFrame, Recording
from suplid_ros.run.approaches import Approaches

MOMENTS, QUIET_MOMENTS = 24, 3
PICTURE_SIDE = 720


class Finding(IntEnum):
    NOTHING = 0
    OFF_ROAD = 1
    ON_ROAD = 2


@dataclass
class Moment:
    name: str
    seconds: float
    score: float
    finding: Finding
    ids: frozenset[int]  # Of its regions.
    range: float | None  # To the nearest of them.
    jpeg: bytes = b""


class FrameCounts:
    """Counts the frames, and says what went wrong with them."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.scored = self.unscored = self.flagged = 0
        self.stopped_early = False
        self._first_failure = ""

    def add(self, frame: RecordedFrame, outcome: Observation | BadFrame) -> None:
        if isinstance(outcome, BadFrame):
            self.unscored += 1
            self._first_failure = self._first_failure or f"Frame {frame.name}: {outcome}"
        else:
            self.scored += 1
            self.flagged += bool(outcome.regions)

    def require_a_frame(self) -> None:
        if not self.scored:
            reason = self._first_failure or self.recording.damage or "It has none in that range."
            raise SuplidError(f"No frame of {self.recording.path} could be scored. {reason}")

    @property
    def problems(self) -> list[str]:
        problems = [
            self.unscored and f"{self.unscored} frames could not be scored. {self._first_failure}",
            self.recording.damage,
            self.stopped_early and "The run stopped before the end of the recording.",
        ]
        return [problem for problem in problems if isinstance(problem, str)]


class Summary(FrameCounts):
    """Also keeps each frame's peak score, and pictures of the strangest frames."""

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self.seconds, self.peaks = array("d"), array("f")  # NaN where a frame was not scored.
        self.findings = array("B")
        self.approaches = Approaches()
        self._kept: list[Moment] = []

    @property
    def moments(self) -> list[Moment]:
        """Every flagged frame that was kept, or else a few of the others. The best is first."""
        return [moment for moment in self._kept if moment.finding] or self._kept

    def add(self, frame: RecordedFrame, outcome: Observation | BadFrame) -> None:
        super().add(frame, outcome)
        self.seconds.append(frame.seconds)
        if isinstance(outcome, BadFrame):
            self.peaks.append(float("nan"))
            self.findings.append(Finding.NOTHING)
            return
        self.approaches.add(frame, outcome)
        sightings = outcome.regions
        on_road = any(sighting.region.on_road for sighting in sightings)
        finding = Finding.ON_ROAD if on_road else Finding(bool(sightings))
        self.peaks.append(outcome.result.peak)
        self.findings.append(finding)
        moment = Moment(
            frame.name,
            frame.seconds,
            outcome.result.peak,
            finding,
            frozenset(sighting.id for sighting in sightings),
            nearest(sighting.range for sighting in sightings),
        )
        self._kept = _worth_keeping([*self._kept, moment])
        if any(kept is moment for kept in self._kept):
            moment.jpeg = encode_jpeg(thumbnail(outcome.overlay, PICTURE_SIDE))


def _worth_keeping(moments: list[Moment]) -> list[Moment]:
    """One too many gives way: the weakest that shows no region that a better one does not."""
    moments = sorted(moments, key=lambda moment: (-moment.finding, -moment.score))
    if sum(not moment.finding for moment in moments) > QUIET_MOMENTS:
        return moments[:-1]
    if len(moments) > MOMENTS:
        shown: set[int] = set()
        least = len(moments) - 1
        for index, moment in enumerate(moments):
            least = index if moment.ids <= shown else least
            shown |= moment.ids
        del moments[least]
    return moments


def nearest(ranges: Iterable[float | None]) -> float | None:
    return min((metres for metres in ranges if metres is not None), default=None)
