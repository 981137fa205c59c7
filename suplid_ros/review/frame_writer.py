"""What `suplid run` writes for each frame."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

import numpy as np

from suplid_ros.base.errors import BadFrame
from suplid_ros.base.threads import HELPERS, behind
from suplid_ros.detection.result import Result
from suplid_ros.detection.topics import IMAGE_TOPICS
from suplid_ros.images.codecs import encode_jpeg, encode_png
from suplid_ros.images.pixels import Size
from suplid_ros.recordings.bags.writer import writing_bag
from suplid_ros.recordings.frames import Frame
from suplid_ros.recordings.photos import Photos
from suplid_ros.recordings.records import Topic
from suplid_ros.recordings.video_writer import writing_video
from suplid_ros.review.summary import Summary
from suplid_ros.stream.observation import Observation

INDEX = "frames.jsonl"


class FrameWriter:
    def __init__(
        self,
        stack: ExitStack,
        folder: Path,
        summary: Summary,
        overlays: bool,
        bag_topics: Sequence[str],
    ) -> None:
        self._folder, self._summary = folder, summary
        self._bag_topics = {name: IMAGE_TOPICS[name] for name in bag_topics}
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
            self._jobs.append(stack.enter_context(behind(self._add_to_bag)))
        self._record = stack.enter_context(behind(self._write_all))

    def write(self, frame: Frame, outcome: Observation | BadFrame) -> None:
        """Call this on the thread that scores. A Ctrl-C there leaves no frame half written."""
        if isinstance(outcome, Observation):
            for topic in self._bag_topics.values():
                if not topic.is_overlay:  # torch on a second thread would slow this one.
                    topic.picture(outcome.result)
        self._record(frame, outcome)

    def _write_all(self, frame: Frame, outcome: Observation | BadFrame) -> None:
        self._index.write(json.dumps(_line(frame, outcome)) + "\n")
        if isinstance(outcome, Observation):
            for job in self._jobs:
                job(frame, outcome.result)
        self._summary.add(frame, outcome)

    def _write_files(self, frame: Frame, result: Result) -> None:
        mask = _empty_mask(result.size) if result.is_empty else encode_png(result.mask_image)
        (self._folder / _mask_file(frame)).write_bytes(mask)
        if self._stills:
            overlay = self._folder / "overlays" / f"{frame.name}.jpg"
            overlay.write_bytes(encode_jpeg(result.overlay))

    def _add_to_video(self, frame: Frame, result: Result) -> None:
        self._video.add(result.overlay, frame.seconds)

    def _add_to_bag(self, frame: Frame, result: Result) -> None:
        assert self._bag
        for name, topic in self._bag_topics.items():
            self._bag.add(Topic(f"/suplid/{name}", topic.type), frame, topic.body(result))


@lru_cache(2)
def _empty_mask(size: Size) -> bytes:
    return encode_png(np.zeros(size, np.uint8))


def _mask_file(frame: Frame) -> str:
    return f"masks/{frame.name}.png"


def _line(frame: Frame, outcome: Observation | BadFrame) -> dict[str, object]:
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
        for sighting in outcome.sightings
    ]
    return line | {
        "mask": _mask_file(frame),
        "score": round(outcome.result.peak, 3),
        "regions": regions,
    }
