"""What `suplid run` writes for each frame."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

import numpy as np

from suplid_ros.base.errors import BadFrame
from suplid_ros.base.threads import HELPERS, behind
from suplid_ros.images.codecs import encode_jpeg, encode_png
from suplid_ros.images.fields import Fields
from suplid_ros.images.pixels import Size
from suplid_ros.monitor.observation import Observation
from suplid_ros.outputs import autoware, vision
from suplid_ros.outputs.table import OUTPUTS, Options
from suplid_ros.recordings.bags.writer import writing_bag
from suplid_ros.recordings.frames import RecordedFrame
from suplid_ros.recordings.photos import Photos
from suplid_ros.recordings.records import Topic, register, typestore
from suplid_ros.recordings.video_writer import writing_video
from suplid_ros.run.summary import Summary
from suplid_ros.world.observing import TrackedObject

INDEX = "frames.jsonl"
METRES = ("range", "range_error", "x", "y", "width", "height", "vx", "vy")
Messages = dict[str, Fields | None]


class FrameWriter:
    def __init__(
        self,
        stack: ExitStack,
        folder: Path,
        summary: Summary,
        overlays: bool,
        bag_topics: Sequence[str],
        options: Options,
    ) -> None:
        self._folder, self._summary = folder, summary
        self._bag_topics = {name: OUTPUTS[name] for name in bag_topics}
        self._options = options
        photos = isinstance(summary.recording, Photos)
        self._stills = overlays and photos
        self._index = stack.enter_context((folder / INDEX).open("w", encoding="utf-8"))
        self._bag = stack.enter_context(writing_bag(folder / "suplid.mcap")) if bag_topics else None
        for name in ("masks", "overlays") if self._stills else ("masks",):
            (folder / name).mkdir()
        # Each job has threads of its own, so that none sets the pace. They end in reverse order.
        self._jobs = [stack.enter_context(behind(self._write_files, HELPERS))]
        if overlays and not photos:
            self._video = stack.enter_context(writing_video(folder / "overlay.mp4"))
            self._jobs.append(stack.enter_context(behind(self._add_to_video)))
        if bag_topics:
            register(typestore(), vision.DEFINITIONS | autoware.DEFINITIONS)
            self._to_bag = stack.enter_context(behind(self._add_to_bag))
        self._record = stack.enter_context(behind(self._write_all))

    def write(self, frame: RecordedFrame, outcome: Observation | BadFrame) -> None:
        """Call this on the thread that scores. A Ctrl-C there leaves no frame half written."""
        messages = {}
        if isinstance(outcome, Observation):
            # Made here, since torch on a second thread would slow this one.
            messages = {
                name: None if output.is_overlay else output.fields(outcome, self._options)
                for name, output in self._bag_topics.items()
            }
            self._bag_topics = {n: o for n, o in self._bag_topics.items() if not o.is_latched}
        self._record(frame, outcome, messages)

    def _write_all(
        self, frame: RecordedFrame, outcome: Observation | BadFrame, messages: Messages
    ) -> None:
        self._index.write(json.dumps(_line(frame, outcome)) + "\n")
        if isinstance(outcome, Observation):
            for job in self._jobs:
                job(frame, outcome)
            if messages:
                self._to_bag(frame, outcome, messages)
        self._summary.add(frame, outcome)

    def _write_files(self, frame: RecordedFrame, observation: Observation) -> None:
        result = observation.result
        mask = _empty_mask(result.size) if result.is_empty else encode_png(result.mask_image)
        (self._folder / _mask_file(frame)).write_bytes(mask)
        if self._stills:
            overlay = self._folder / "overlays" / f"{frame.name}.jpg"
            overlay.write_bytes(encode_jpeg(observation.overlay))

    def _add_to_video(self, frame: RecordedFrame, observation: Observation) -> None:
        self._video.add(observation.overlay, frame.seconds)

    def _add_to_bag(self, frame: RecordedFrame, seen: Observation, messages: Messages) -> None:
        assert self._bag
        for name, made in messages.items():
            output = OUTPUTS[name]
            if fields := output.fields(seen, self._options) if output.is_overlay else made:
                topic = Topic(f"/suplid/{name}", output.type)
                self._bag.add(topic, frame.clock, fields, output.is_latched)


@lru_cache(2)
def _empty_mask(size: Size) -> bytes:
    return encode_png(np.zeros(size, np.uint8))


def _mask_file(frame: RecordedFrame) -> str:
    return f"masks/{frame.name}.png"


def _line(frame: RecordedFrame, outcome: Observation | BadFrame) -> dict[str, object]:
    """The frame's line of frames.jsonl, which docs/recordings.md describes."""
    line = {
        "frame": frame.index,
        "name": frame.name,
        "seconds": frame.seconds,
        "stamp": frame.stamp,
    }
    if isinstance(outcome, BadFrame):
        return line | {"error": str(outcome)}  # With no regions, it cannot pass for a clear road.
    regions = [
        {
            "id": sighting.id,
            "box": sighting.region.box,
            "area": sighting.region.area,
            "score": round(sighting.region.score, 3),
            "on_road": sighting.region.on_road,
            "range": None if sighting.range is None else round(sighting.range, 2),
        }
        for sighting in outcome.regions
    ]
    return line | {
        "mask": _mask_file(frame),
        "score": round(outcome.result.peak, 3),
        "regions": regions,
        "objects": [_object(each) for each in outcome.objects],
    }


def _object(each: TrackedObject) -> dict[str, object]:
    metres = {name: getattr(each, name) for name in METRES}
    return {
        "id": each.id,
        "class": each.class_name,
        **{name: value and round(value, 2) for name, value in metres.items()},
        "seen": each.seen,
        "confidence": round(each.confidence, 2),
        "box": each.box,
    }
