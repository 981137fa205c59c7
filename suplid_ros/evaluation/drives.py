"""Measure on recordings, through a Monitor as users run it: false objects, and approaches."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.base.progress import Progress, silent
from suplid_ros.camera.frame import Frame
from suplid_ros.detection.detector import Detector
from suplid_ros.evaluation.approaches import Approach
from suplid_ros.evaluation.metrics import Metrics
from suplid_ros.evaluation.normal import Alarms
from suplid_ros.evaluation.pasting import Placement, Thing, camera_place, paste, placements, view_of
from suplid_ros.evaluation.sharing import SharedStages
from suplid_ros.geometry.transforms import Pose
from suplid_ros.images.depth import BitDepth
from suplid_ros.monitor.monitor import Monitor, detect_now
from suplid_ros.monitor.observation import Observation
from suplid_ros.monitor.recorded import LeftOut, Read, locate_frames, read_frames, update_or_refuse
from suplid_ros.recordings.frames import RecordedFrame, Recording
from suplid_ros.run.obstacle_marks import MarkedObstacle
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.world.observing import UNKNOWN

LEAD = 1.1  # An approach starts at this many times max_range.


@dataclass(frozen=True)
class Drives:
    """Recordings in which every unknown object is false, unless it is marked or pasted."""

    recordings: list[Recording]
    stream: StreamSettings
    marked: Sequence[MarkedObstacle] = ()
    things: Sequence[Thing] = ()
    speed: float = 0.0  # Straight ahead, in m/s, for recordings with no odometry.


@dataclass
class Tally:
    """Of one detector."""

    alarms: Alarms = field(default_factory=Alarms)
    seconds: float = 0.0
    metres: float | None = 0.0  # None once the vehicle has driven with no odometry.
    false_objects: int = 0
    approaches: list[Approach] = field(default_factory=list)

    def metrics(self) -> Metrics:
        minutes, kilometres = self.seconds / 60, self.metres and self.metres / 1000
        return self.alarms.metrics() | Metrics(
            minutes=minutes,
            kilometres=kilometres,
            false_objects=self.false_objects,
            false_per_minute=self.false_objects / minutes if minutes else None,
            false_per_kilometre=self.false_objects / kilometres if kilometres else None,
            approaches=self.approaches or None,
        )


def evaluate_drives(
    name: str, drives: Drives, detectors: Sequence[Detector], progress: Progress = silent
) -> list[Metrics]:
    # Planned first, so that a drive that cannot be pasted on is refused before the long part.
    plans = [list(_plan(recording, drives)) for recording in drives.recordings if drives.things]
    tallies = [Tally() for _ in detectors]
    for recording in drives.recordings:
        _as_recorded(recording, drives, detectors, tallies, progress)
    if not tallies[0].alarms.frames:
        raise SuplidError(f"{name} has no readable frame in that range. Check --start and --end.")
    for recording, passes in zip(drives.recordings, plans, strict=False):
        for placed in passes:
            _pasted(recording, placed, drives, detectors, tallies, progress)
    return [tally.metrics() for tally in tallies]


def _as_recorded(
    recording: Recording,
    drives: Drives,
    detectors: Sequence[Detector],
    tallies: list[Tally],
    progress: Progress,
) -> None:
    monitors, left_out = [Monitor(each, drives.stream) for each in detectors], LeftOut(recording)
    marked = [each for each in drives.marked if each.recording == recording.name]
    approaches = [[Approach(f"{m.recording} {m.name}", False) for m in marked] for _ in detectors]
    unknown: list[set[int]] = [set() for _ in detectors]
    last: float | None = None  # The seconds of the frame before, if that was scored.
    for source, frame in progress(
        _frames(recording, drives), recording.name, recording.expected_frames
    ):
        observations = _observe(monitors, frame)
        if isinstance(observations, BadFrame):  # It must not count as a quiet frame.
            left_out.add(source, observations)
            last = None
            continue
        for seen, tally, ids, own in zip(observations, tallies, unknown, approaches, strict=True):
            tally.alarms.add(seen.result)
            ids |= {each.id for each in seen.objects if each.class_name == UNKNOWN}
            if last is not None and not seen.picture.is_cut:
                tally.seconds += source.seconds - last
                driven = abs(seen.ground.motion.position) if seen.ground.has_odometry else None
                tally.metres = (
                    None if tally.metres is None or driven is None else tally.metres + driven
                )
            for mark, approach in zip(marked, own, strict=True):
                _follow_mark(mark, approach, seen)
        last = source.seconds
    left_out.warn()
    for tally, ids, own in zip(tallies, unknown, approaches, strict=True):
        tally.false_objects += len(ids.difference(*(approach.ids for approach in own)))
        tally.approaches += own


def _follow_mark(mark: MarkedObstacle, approach: Approach, seen: Observation) -> None:
    """An object that is found to be the marked one counts from when it was first reported."""
    if box := mark.box_at(seen.stamp):
        approach.add(seen.objects, box, None)
    elif seen.stamp < mark.stamps[0]:
        approach.precede(seen.objects)


def _pasted(
    recording: Recording,
    placed: list[Placement],
    drives: Drives,
    detectors: Sequence[Detector],
    tallies: list[Tally],
    progress: Progress,
) -> None:
    monitors, depth = [Monitor(each, drives.stream) for each in detectors], BitDepth()
    approaches = [[Approach(each.thing.name, True) for each in placed] for _ in detectors]
    numbers = {index: number for number, each in enumerate(placed) for index in each.frames}
    label = f"{recording.name}, pasted"
    for source, frame in progress(_frames(recording, drives, numbers), label, None):
        if isinstance(frame, BadFrame) or frame.odometry is None:
            continue
        frame = replace(frame, pixels=depth.to_eight_bits(frame.pixels, drives.stream.bit_depth))
        number = numbers[source.index]
        pixels, distance, box = paste(frame, placed[number], drives.stream)
        observations = _observe(monitors, replace(frame, pixels=pixels))
        for at, own in enumerate(approaches):
            objects = () if isinstance(observations, BadFrame) else observations[at].objects
            own[number].add(objects, box, distance)
    for tally, own in zip(tallies, approaches, strict=True):
        tally.approaches += own


def _plan(recording: Recording, drives: Drives) -> Iterator[list[Placement]]:
    frames = _at_speed(locate_frames(recording, drives.stream), drives.speed)
    way = [
        (source.index, camera_place(frame).position)
        for source, frame in frames
        if isinstance(frame, Frame) and frame.odometry
    ]
    if not way:
        raise SuplidError(
            f"{recording.path} has no odometry to paste by. If it goes straight, give --speed."
        )
    # Raises now if there is no geometry to paste by.
    for _, frame in _frames(recording, drives):
        if isinstance(frame, Frame) and frame.odometry:
            view_of(frame, drives.stream)
            break
    return placements(way, drives.things, LEAD * drives.stream.max_range)


def _frames(
    recording: Recording, drives: Drives, only: Container[int] | None = None
) -> Iterator[Read]:
    return _at_speed(read_frames(recording, drives.stream, only), drives.speed)


def _at_speed(
    frames: Iterable[tuple[RecordedFrame, Frame | BadFrame]], speed: float
) -> Iterator[Read]:
    for source, frame in frames:
        if speed and isinstance(frame, Frame):
            frame = replace(frame, odometry=Pose.planar(speed * source.seconds, 0))
        yield Read(source, frame)


def _observe(monitors: list[Monitor], frame: Frame | BadFrame) -> list[Observation] | BadFrame:
    detect = SharedStages().detect if len(monitors) > 1 else detect_now
    outcomes = [update_or_refuse(monitor, frame, detect) for monitor in monitors]
    observations = [each for each in outcomes if isinstance(each, Observation)]
    return next((each for each in outcomes if isinstance(each, BadFrame)), observations)
