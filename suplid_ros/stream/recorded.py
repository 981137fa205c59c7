"""Feed a recording to a Monitor, as the node feeds it a live camera."""

import contextlib
import logging
from collections.abc import Callable, Container, Iterator
from functools import partial
from itertools import chain, groupby, islice
from typing import NamedTuple, TypeVar

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.base.threads import ahead, mapped_ahead
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.stages import Scored
from suplid_ros.images.pixels import Pixels
from suplid_ros.images.topic_names import TF_STATIC
from suplid_ros.images.turning import turned
from suplid_ros.recordings.frames import Frame, Recording
from suplid_ros.recordings.photos import Photos
from suplid_ros.recordings.records import CAMERA_INFO, TRANSFORMS
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.stream.geometry import CameraGeometry, Rig
from suplid_ros.stream.intake import Clock, Intake, Times
from suplid_ros.stream.monitor import Monitor, Taken
from suplid_ros.stream.observation import Observation

T = TypeVar("T")
Outcome = Observation | BadFrame  # Or the reason that the frame has none.
log = logging.getLogger(__name__)

OUT_OF_MEMORY = "The machine ran out of memory. Lower input_size or N, or free some."


class Observed(NamedTuple):
    frame: Frame
    outcome: Outcome


class Upright(NamedTuple):
    frame: Frame
    rgb: Pixels
    turns: int  # Those that made it so.


class Located(NamedTuple):
    frame: Frame
    geometry: CameraGeometry


class Waiting(NamedTuple):
    located: Located
    taken: Taken | BadFrame


def monitor_for(recording: Recording, detector: Detector, settings: StreamSettings) -> Monitor:
    return Monitor(detector, settings, stills=isinstance(recording, Photos))


def observe(recording: Recording, monitor: Monitor) -> Iterator[Observed]:
    """Reading, decoding and judging the frames each run a little ahead, on threads of their own."""
    problem, placed = "", False
    taken = ahead(_take(monitor, *item) for item in _decoded(recording, monitor.settings))
    batches = _batches(taken, monitor.detector.batch)
    for (frame, geometry), outcome in chain.from_iterable(_seen(monitor, each) for each in batches):
        if isinstance(outcome, Observation):
            placed |= outcome.view is not None
            if geometry.calibration or monitor.settings.camera_height:  # So ranges were expected.
                problem = outcome.ground_problem
        yield Observed(frame, outcome)
    if problem and not placed:
        log.warning("There are no ranges for %s. %s", recording.path, problem)


def upright_frames(
    recording: Recording, settings: StreamSettings, only: Container[int] | None = None
) -> Iterator[Upright]:
    """The frames that a Monitor would score, as its model would see them. Others are reported.

    `only` names the indices that are wanted, if not all.
    """
    clock, intake, failures = Clock(), Intake(), []
    for (frame, geometry), pixels in _decoded(recording, settings, only):
        clock.advance(Times(frame.stamp, frame.recorded))
        try:
            if isinstance(pixels, BadFrame):
                raise pixels
            picture = intake.take(pixels, clock.time, geometry, settings)
        except BadFrame as error:
            failures.append(f"frame {frame.name} of {recording.path}: {error}")
            continue
        yield Upright(frame, turned(picture.rgb, picture.turns), picture.turns)
    if failures:
        more = f" {len(failures) - 1} more were left out too." if len(failures) > 1 else ""
        log.warning("Left out %s%s", failures[0], more)
    if recording.damage:
        log.warning("%s", recording.damage)


def _decoded(
    recording: Recording, settings: StreamSettings, only: Container[int] | None = None
) -> Iterator[tuple[Located, Pixels | BadFrame]]:
    wanted = (
        item
        for item in ahead(_located(recording, settings))
        if only is None or item.frame.index in only
    )
    return mapped_ahead(lambda item: (item, item.frame.try_decode(settings.channel_order)), wanted)


def _located(recording: Recording, settings: StreamSettings) -> Iterator[Located]:
    infos = [topic for topic in recording.companions if topic.type == CAMERA_INFO]
    # /tf is often most of a bag's messages, so it is read only if it will be used.
    needs_tf = not settings.camera_height
    transforms = [topic for topic in recording.companions if needs_tf and topic.type == TRANSFORMS]
    rig = Rig()
    for item in recording.read(infos + transforms):
        if isinstance(item, Frame):
            yield Located(item, rig.geometry(item.frame_id, item.stamp, settings.ground_frame))
            continue
        with contextlib.suppress(BadFrame):  # After a damaged message, the one before it holds.
            if item.topic.type == CAMERA_INFO:
                rig.add_camera_info(item.parse())
            else:
                rig.add_transforms(item.parse(), static=item.topic.absolute_name == TF_STATIC)


def _take(monitor: Monitor, located: Located, pixels: Pixels | BadFrame) -> Waiting:
    frame, geometry = located
    if isinstance(pixels, BadFrame):
        return Waiting(located, pixels)
    take = partial(monitor.take, pixels, frame.stamp, geometry, frame.recorded)
    return Waiting(located, _attempt(take))


def _batches(frames: Iterator[Waiting], most: int) -> Iterator[list[Waiting]]:
    """Runs of frames that can be scored together, or of frames that cannot be scored at all."""

    def form(frame: Waiting) -> object:
        taken = frame.taken
        return (taken.picture.rgb.shape, taken.picture.turns) if isinstance(taken, Taken) else None

    for _, alike in groupby(frames, form):
        while batch := list(islice(alike, most)):
            yield batch


def _seen(monitor: Monitor, batch: list[Waiting]) -> Iterator[tuple[Located, Outcome]]:
    pictures = [taken.picture for _, taken in batch if isinstance(taken, Taken)]
    if not pictures:
        yield from ((located, taken) for located, taken in batch if isinstance(taken, BadFrame))
        return
    frames = [picture.rgb for picture in pictures]
    scored = _attempt(partial(monitor.detector.score_all, frames, pictures[0].turns))
    for index, (located, taken) in enumerate(batch):
        assert isinstance(taken, Taken)
        if not isinstance(scored, BadFrame):
            yield located, _attempt(partial(_see, monitor, taken, scored[index]))
        elif len(batch) > 1:  # There may be memory enough for one at a time.
            yield from _seen(monitor, [batch[index]])
        else:
            yield located, scored


def _see(monitor: Monitor, taken: Taken, scored: Scored) -> Observation:
    observation = monitor.see(taken, scored)
    # Read here, since torch on a second thread starts a second OpenMP team, which slows both.
    _ = observation.sightings, observation.result.peak
    return observation


def _attempt(step: Callable[[], T]) -> T | BadFrame:
    try:
        return step()
    except (SuplidError, MemoryError) as error:  # One huge photo need not end the run.
        return BadFrame(str(error) if isinstance(error, SuplidError) else OUT_OF_MEMORY)
