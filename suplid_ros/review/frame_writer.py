"""What `suplid run` writes for each frame."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from suplid_ros.base.errors import BadFrame
from suplid_ros.detection.result import Result
from suplid_ros.detection.topics import IMAGE_TOPICS
from suplid_ros.images.codecs import encode_jpeg, encode_mask
from suplid_ros.recordings.bags.writer import writing_bag
from suplid_ros.recordings.frames import Frame
from suplid_ros.recordings.photos import Photos
from suplid_ros.recordings.records import Topic
from suplid_ros.recordings.videos import writing_video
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
        self._folder, self._summary, self._bag_topics = folder, summary, bag_topics
        photos = isinstance(summary.recording, Photos)
        self._stills = overlays and photos
        self._index = stack.enter_context((folder / INDEX).open("w", encoding="utf-8"))
        self._video = (
            stack.enter_context(writing_video(folder / "overlay.mp4"))
            if overlays and not photos
            else None
        )
        self._bag = stack.enter_context(writing_bag(folder / "suplid.mcap")) if bag_topics else None
        for name in ("masks", "overlays") if self._stills else ("masks",):
            (folder / name).mkdir()

    def write(self, frame: Frame, outcome: Observation | BadFrame) -> None:
        self._index.write(json.dumps(_line(frame, outcome)) + "\n")
        if isinstance(outcome, Observation):
            self._write_pictures(frame, outcome.result)
        self._summary.add(frame, outcome)

    def _write_pictures(self, frame: Frame, result: Result) -> None:
        (self._folder / _mask_file(frame)).write_bytes(encode_mask(result.mask))
        if self._stills:
            (self._folder / "overlays" / f"{frame.name}.jpg").write_bytes(
                encode_jpeg(result.overlay)
            )
        if self._video:
            self._video.add(result.overlay, frame.seconds)
        if self._bag:
            for name in self._bag_topics:
                topic = IMAGE_TOPICS[name]
                self._bag.add(Topic(f"/suplid/{name}", topic.type), frame, topic.body(result))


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
