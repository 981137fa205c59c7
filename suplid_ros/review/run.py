"""Score one recording into a folder of masks, overlays and a report."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.base.files import claim, refuse_foreign
from suplid_ros.base.progress import Progress, silent
from suplid_ros.base.threads import behind
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.result import Result
from suplid_ros.detection.topics import IMAGE_TOPICS, image_fields
from suplid_ros.images.codecs import encode_jpeg, encode_png
from suplid_ros.recordings.bags.records import Topic
from suplid_ros.recordings.bags.writer import writing_bag
from suplid_ros.recordings.frames import Frame, Recording
from suplid_ros.recordings.photos import Photos
from suplid_ros.recordings.videos import writing_video
from suplid_ros.review.pages import report_page
from suplid_ros.review.summary import Summary
from suplid_ros.settings.detector import Settings
from suplid_ros.stream.recorded import scored
from suplid_ros.stream.tracking import Tracker

INDEX = "frames.jsonl"
RESULTS = ("masks", "overlays", "overlay.mp4", "suplid.mcap", "report.html", INDEX)


def run_recording(
    recording: Recording,
    output: Path,
    settings: Settings,
    overwrite: bool = False,
    overlays: bool = True,
    bag_topics: Sequence[str] = (),
    progress: Progress = silent,
) -> Summary:
    """Results move into `output` once they are whole. After Ctrl-C they cover the frames so far."""
    if unknown := set(bag_topics) - set(IMAGE_TOPICS):
        raise SuplidError(
            f"The node has no image topic {min(unknown)!r}. Choose from: {', '.join(IMAGE_TOPICS)}."
        )
    inputs = [
        recording.path,
        *(Path(name) for name in (settings.ignore_mask, settings.coreset_file) if name),
    ]
    results = [output / name for name in RESULTS]
    # Without our index beside it, a masks/ folder is someone else's work, whatever the flags say.
    if not (output / INDEX).exists():
        refuse_foreign(results, "suplid run")
    claim(results, inputs, overwrite)
    detector, summary = Detector(**settings.values()), Summary(recording)

    with tempfile.TemporaryDirectory(dir=output, prefix=".partial-") as name:
        draft = Path(name)
        with ExitStack() as stack:
            write = stack.enter_context(
                behind(FrameWriter(stack, draft, summary, overlays, bag_topics).write)
            )
            try:
                for frame, result in progress(
                    scored(recording, detector), "Scoring", recording.expected_frames
                ):
                    write(frame, result)
            except KeyboardInterrupt:
                if overwrite or not summary.scored:  # Part of a run must not replace a whole one.
                    raise
                summary.stopped_early = True
        summary.require_a_frame()
        (draft / "report.html").write_bytes(report_page(summary, detector))
        _move_in(draft, output)
    if summary.stopped_early:
        raise KeyboardInterrupt
    return summary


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
        self._tracker = Tracker()
        self._index = stack.enter_context((folder / INDEX).open("w", encoding="utf-8"))
        self._video = (
            stack.enter_context(writing_video(folder / "overlay.mp4"))
            if overlays and not photos
            else None
        )
        self._bag = stack.enter_context(writing_bag(folder / "suplid.mcap")) if bag_topics else None
        for name in ("masks", "overlays") if self._stills else ("masks",):
            (folder / name).mkdir()

    def write(self, frame: Frame, result: Result | BadFrame) -> None:
        line: dict[str, Any] = {
            "frame": frame.index,
            "name": frame.name,
            "seconds": frame.seconds,
            "stamp": frame.stamp,
        }
        if isinstance(result, BadFrame):
            # No mask and no regions, so it cannot pass for a clear road.
            line["error"] = str(result)
        else:
            regions = [region.as_json() for region in self._tracker.update(result.regions)]
            line |= {
                "mask": f"masks/{frame.name}.png",
                "score": round(result.peak, 3),
                "regions": regions,
            }
            self._write_pictures(frame, result)
        self._index.write(json.dumps(line) + "\n")
        self._summary.add(frame, result)

    def _write_pictures(self, frame: Frame, result: Result) -> None:
        (self._folder / "masks" / f"{frame.name}.png").write_bytes(encode_png(result.mask_image))
        if self._stills:
            (self._folder / "overlays" / f"{frame.name}.jpg").write_bytes(
                encode_jpeg(result.overlay)
            )
        if self._video:
            self._video.add(result.overlay, frame.seconds)
        if self._bag:
            for topic in self._bag_topics:
                self._bag.add(
                    Topic(f"/suplid/{topic}", IMAGE_TOPICS[topic]),
                    frame,
                    *image_fields(topic, result),
                )


def _move_in(draft: Path, output: Path) -> None:
    for name in RESULTS:
        if (output / name).exists():
            shutil.move(output / name, draft / f"earlier-{name}")  # Deleted with the draft.
        if (draft / name).exists():
            (draft / name).rename(output / name)
