"""Find one recording's events."""

from collections import Counter
from pathlib import Path

from suplid_ros.base.errors import BadFrame, explained
from suplid_ros.base.text import readable_text
from suplid_ros.base.threads import behind
from suplid_ros.camera.cuts import is_sequence
from suplid_ros.coreset.spacing import spacing_of
from suplid_ros.detection.detector import Detector
from suplid_ros.monitor.monitor import Monitor
from suplid_ros.monitor.observation import Observation
from suplid_ros.monitor.recorded import observe
from suplid_ros.recordings.frames import RecordedFrame, Recording
from suplid_ros.recordings.opening import open_recording
from suplid_ros.recordings.photos import Photos
from suplid_ros.run.summary import FrameCounts
from suplid_ros.scan.embeddings import EMBEDDINGS, EXAMPLES, Embeddings, packed
from suplid_ros.scan.event_images import EventImages
from suplid_ros.scan.events import BEST_FRAMES, Event, Outcome, ScanSettings
from suplid_ros.settings.commands import FrameRange


class EventLog:
    def __init__(self, counts: FrameCounts, detector: Detector) -> None:
        self._counts, self._threshold = counts, detector.settings.threshold
        self._fingerprint, self._spacing = detector.model.fingerprint, spacing_of(detector.coreset)
        self._events: dict[int, Event] = {}
        self._embeddings: dict[int, Embeddings] = {}
        self._by_track: dict[int, int] = {}
        self._images = EventImages()
        # A scene is a run of frames that follow each other. An unrelated photo is one of its own.
        self._scene = 0
        self._scene_lengths: Counter[int] = Counter()
        self._scenes: dict[int, int] = {}  # By event.

    def add(self, frame: RecordedFrame, outcome: Observation | BadFrame) -> None:
        self._counts.add(frame, outcome)
        if isinstance(outcome, BadFrame):
            return
        self._scene += outcome.picture.is_new_camera
        self._scene_lengths[self._scene] += 1
        result, regions, at_best = outcome.result, {}, []
        for sighting in outcome.sightings:
            event = self._event_of(sighting.id, Embeddings.of(result, sighting.region), frame)
            regions[event.id] = sighting.region
            if event.extend(frame, sighting):
                event.size = list(result.size[::-1])
                at_best.append(event.id)
        for id in at_best:
            self._images.add_best(id, frame, result, regions)
        self._images.add_context(frame, result, self._scene, is_eventful=bool(regions))

    def outcome(self, name: str, failure: str) -> Outcome:
        # After a failure, the newest event may lack its pictures.
        events = [event for event in self._events.values() if event.size]
        for event in events:
            is_alone = self._scene_lengths[self._scenes[event.id]] == 1
            event.is_still = is_alone and isinstance(self._counts.recording, Photos)
        embeddings = {
            event.id: self._embeddings[event.id].thinned(self._spacing) for event in events
        }
        return Outcome(
            name,
            self._counts.scored,
            events,
            [readable_text(problem) for problem in [*self._counts.problems, failure] if problem],
            complete=not (self._counts.unscored or failure),
            finished=not failure,
            fingerprint=self._fingerprint,
            spacing=self._spacing,
            files=self._images.finish(events, self._scenes) | {EMBEDDINGS: packed(embeddings)}
            if events
            else {},
        )

    def _event_of(self, track: int, seen: Embeddings, frame: RecordedFrame) -> Event:
        id = self._by_track.get(track)
        # Marks teach, so one event must never hold two kinds of thing, even if a track does.
        if id is None or self._embeddings[id].is_unlike(seen, self._spacing):
            id = self._by_track[track] = len(self._events) + 1
            self._events[id] = Event(id, frame.seconds, [self._threshold] * BEST_FRAMES)
            self._scenes[id] = self._scene
        else:
            seen = self._embeddings[id].joined(seen)
        is_large = len(seen.examples) > 2 * EXAMPLES
        self._embeddings[id] = seen.thinned(self._spacing) if is_large else seen
        return self._events[id]


def find_events(path: Path, name: str, detector: Detector, settings: ScanSettings) -> Outcome:
    """Whatever the recording does, this returns: the outcome says what went wrong."""
    counts = None
    try:
        counts = FrameCounts(_opened(path, settings.frame_range))
        log = EventLog(counts, detector)
        monitor = Monitor(detector, settings.stream)
        with behind(log.add) as add:
            for frame, outcome in observe(counts.recording, monitor):
                add(frame, outcome)
        counts.require_a_frame()
    except Exception as error:
        if not (counts and counts.scored):
            return Outcome(name, problems=[readable_text(explained(error))])
        return log.outcome(name, f"It could not be read to its end. {explained(error)}")
    return log.outcome(name, "")


def _opened(path: Path, frame_range: FrameRange) -> Recording:
    recording = open_recording(path, frame_range)
    # A stride passes over frames that show what their neighbours do. Unrelated stills do not.
    if (
        isinstance(recording, Photos)
        and frame_range.stride > 1
        and not is_sequence(recording.files)
    ):
        return open_recording(path, frame_range.changed(stride=1))
    return recording
