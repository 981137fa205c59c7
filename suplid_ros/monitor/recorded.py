"""Feed a recording to a Monitor, as the node feeds it a live camera."""

import contextlib
import logging
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.base.threads import ahead, mapped_ahead
from suplid_ros.camera.cuts import CutWatch
from suplid_ros.camera.frame import Frame
from suplid_ros.camera.intake import Intake, Picture
from suplid_ros.camera.sensors import Sensors, odometry_topic
from suplid_ros.monitor.batching import Batches
from suplid_ros.monitor.monitor import Detect, Monitor, detect_now
from suplid_ros.monitor.observation import Observation
from suplid_ros.recordings.frames import RecordedFrame, Recording
from suplid_ros.recordings.photos import Photos
from suplid_ros.recordings.records import CAMERA_INFO, ODOMETRY, TRANSFORMS, Topic
from suplid_ros.settings.stream import StreamSettings

Outcome = Observation | BadFrame  # Or the reason that the frame has none.
log = logging.getLogger(__name__)

OUT_OF_MEMORY = "The machine ran out of memory. Lower input_size or N, or free some."
NOT_DECODED = np.empty((0, 0, 3), np.uint8)


class Read(NamedTuple):
    source: RecordedFrame
    frame: Frame | BadFrame


class Observed(NamedTuple):
    source: RecordedFrame
    outcome: Outcome


class Accepted(NamedTuple):
    source: RecordedFrame
    frame: Frame
    picture: Picture


def observe(recording: Recording, monitor: Monitor) -> Iterator[Observed]:
    problem, placed, settings = "", False, monitor.settings
    batches = Batches(read_frames(recording, settings), monitor.detector.batch)
    for source, frame in batches:
        outcome = update_or_refuse(monitor, frame, batches.detect)
        if isinstance(outcome, Observation) and isinstance(frame, Frame):
            _ = outcome.result.peak  # torch on a writer's thread would slow this one.
            placed |= not outcome.ground.problem
            if frame.calibration or settings.camera_height or settings.focal_length:
                problem = outcome.ground.problem  # Ranges were expected.
        yield Observed(source, outcome)
    if problem and not placed:
        log.warning("There are no ranges for %s. %s", recording.path, problem)


def update_or_refuse(
    monitor: Monitor, frame: Frame | BadFrame, detect: Detect = detect_now
) -> Outcome:
    try:
        return frame if isinstance(frame, BadFrame) else monitor.update(frame, detect)
    except (SuplidError, MemoryError) as error:  # One huge photo need not end the run.
        return BadFrame(str(error) if isinstance(error, SuplidError) else OUT_OF_MEMORY)


def read_frames(
    recording: Recording, settings: StreamSettings, only: Container[int] | None = None
) -> Iterator[Read]:
    """Reading and decoding each run a little ahead, on threads of their own.

    `only` names the indices that are wanted, if not all.
    """

    def decoded(located: tuple[RecordedFrame, Frame]) -> Read:
        source, frame = located
        pixels = source.try_decode(settings.channel_order)
        return Read(
            source, pixels if isinstance(pixels, BadFrame) else replace(frame, pixels=pixels)
        )

    located = ahead(locate_frames(recording, settings))
    frames = mapped_ahead(decoded, (at for at in located if only is None or at[0].index in only))
    return ahead(_with_cuts(frames)) if isinstance(recording, Photos) else frames


def locate_frames(
    recording: Recording, settings: StreamSettings
) -> Iterator[tuple[RecordedFrame, Frame]]:
    """Each frame with its calibration and its poses, and as yet with no pixels."""
    sensors = Sensors()
    for item in recording.read(_sensor_topics(recording, settings)):
        if isinstance(item, RecordedFrame):
            frame = sensors.frame(NOT_DECODED, item.stamp, item.frame_id, settings)
            yield item, replace(frame, received=item.recorded)
        else:
            with contextlib.suppress(BadFrame):  # After a damaged message, the one before holds.
                sensors.add(item.topic, item.parse())


def accepted_frames(
    recording: Recording, settings: StreamSettings, only: Container[int] | None = None
) -> Iterator[Accepted]:
    """The frames that a Monitor would score, with no detector. The others are reported."""
    intake, left_out = Intake(), LeftOut(recording)
    for source, frame in read_frames(recording, settings, only):
        try:
            if isinstance(frame, BadFrame):
                raise frame
            yield Accepted(source, frame, intake.accept(frame, settings))
        except BadFrame as error:
            left_out.add(source, error)
    left_out.warn()


class LeftOut:
    """The frames that a command has gone on without."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self._first, self._count = recording, "", 0

    def add(self, source: RecordedFrame, error: BadFrame) -> None:
        self._first = self._first or f"frame {source.name} of {self._recording.path}: {error}"
        self._count += 1

    def warn(self) -> None:
        if self._count:
            more = f" {self._count - 1} more were left out too." if self._count > 1 else ""
            log.warning("Left out %s%s", self._first, more)
        if self._recording.damage:
            log.warning("%s", self._recording.damage)


def _sensor_topics(recording: Recording, settings: StreamSettings) -> list[Topic]:
    odometry = {t.absolute_name: t for t in recording.companions if t.type == ODOMETRY}
    chosen = odometry_topic(odometry, recording.camera_topic, settings)
    if chosen not in odometry and (odometry or chosen):
        log.warning(
            "%s has odometry on %s, so set odom_topic to one of those unless tf carries it.",
            recording.path,
            ", ".join(odometry) or "no topic",
        )
    return [
        topic
        for topic in recording.companions
        if topic.type in (CAMERA_INFO, TRANSFORMS) or topic == odometry.get(chosen or "")
    ]


def _with_cuts(photos: Iterable[Read]) -> Iterator[Read]:
    """Photos in a folder may have nothing in common."""
    cuts = CutWatch()
    for source, frame in photos:
        if isinstance(frame, Frame):
            frame = replace(frame, is_cut=cuts.is_cut(frame.pixels))
        yield Read(source, frame)
