"""What is remembered of a recording as it streams past."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.pixels import thumbnail
from suplid_ros.recordings.frames import Frame, Recording
from suplid_ros.recordings.photos import Photos
from suplid_ros.stream.observation import Observation

MOMENTS = 12
MOMENT_SECONDS = 2.0  # Frames nearer than this count as one moment.
PICTURE_SIDE = 720


@dataclass(frozen=True)
class Moment:
    name: str
    seconds: float
    score: float
    regions: int
    range: float | None  # To the nearest of them.
    jpeg: bytes


class FrameCounts:
    """Counts the frames, and says what went wrong with them."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.scored = self.unscored = self.flagged = 0
        self.stopped_early = False
        self._first_failure = ""

    def add(self, frame: Frame, outcome: Observation | BadFrame) -> None:
        if isinstance(outcome, BadFrame):
            self.unscored += 1
            self._first_failure = self._first_failure or f"Frame {frame.name}: {outcome}"
        else:
            self.scored += 1
            self.flagged += bool(outcome.sightings)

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
    """Also keeps each frame's peak score, and pictures of the strangest moments."""

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self.seconds, self.peaks = array("d"), array("f")  # NaN where a frame was not scored.
        self.moments: list[Moment] = []
        self._apart = 0 if isinstance(recording, Photos) else MOMENT_SECONDS

    def add(self, frame: Frame, outcome: Observation | BadFrame) -> None:
        super().add(frame, outcome)
        self.seconds.append(frame.seconds)
        self.peaks.append(float("nan") if isinstance(outcome, BadFrame) else outcome.result.peak)
        if isinstance(outcome, Observation):
            self._consider(frame, outcome)

    def _consider(self, frame: Frame, observation: Observation) -> None:
        """Keep the frame if it beats the moments close to it, or else the weakest of them all."""
        result = observation.result
        close = [
            moment for moment in self.moments if abs(moment.seconds - frame.seconds) < self._apart
        ]
        rivals = close or self.moments[MOMENTS - 1 :]
        if all(result.peak > rival.score for rival in rivals):
            moment = Moment(
                frame.name,
                frame.seconds,
                result.peak,
                len(observation.sightings),
                nearest(sighting.range for sighting in observation.sightings),
                encode_jpeg(thumbnail(result.overlay, PICTURE_SIDE)),
            )
            kept = [other for other in self.moments if other not in rivals]
            self.moments = sorted([*kept, moment], key=lambda other: -other.score)


def nearest(ranges: Iterable[float | None]) -> float | None:
    return min((metres for metres in ranges if metres is not None), default=None)
