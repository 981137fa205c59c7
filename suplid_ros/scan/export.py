"""The events that a user marked as real, as a COCO data set."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import claim, move_in, refuse_foreign
from suplid_ros.base.progress import Progress, silent
from suplid_ros.base.scratch import PARTIAL, Scratch
from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.pixels import Size, size_of
from suplid_ros.images.turning import turned, turned_size
from suplid_ros.monitor.recorded import Accepted, accepted_frames
from suplid_ros.recordings.opening import open_recording
from suplid_ros.regions.components import Box
from suplid_ros.regions.runs import mask_of, runs_of
from suplid_ros.scan.event_images import MASKS
from suplid_ros.scan.marks import REAL, Marked, Marks
from suplid_ros.scan.store import state_of

# The layout of CVAT's "COCO 1.0".
IMAGES, ANNOTATIONS = Path("images/default"), Path("annotations/instances_default.json")
RESULTS = ("images", "annotations")
INFO = {"description": "Road anomalies. The masks are model-labelled, by suplid_ros."}
CATEGORY = {"id": 1, "name": "anomaly", "supercategory": ""}


def export_coco(
    marks: Marks, output: Path, overwrite: bool = False, progress: Progress = silent
) -> dict[str, Any]:
    """Each real event's best frame, upright, with every real event in it. Returns the data set."""
    real, results = marks.require(REAL), [output / name for name in RESULTS]
    if not _is_ours(output / ANNOTATIONS):
        refuse_foreign(results, "suplid export")
    scans = {part.scan.output: part.scan for part in real}
    sources = [path for scan in scans.values() for path, _ in scan.recordings.values()]
    claim(results, [*marks.files, *sources], overwrite)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    with Scratch(output, PARTIAL) as draft:
        for folder in (IMAGES, ANNOTATIONS.parent):
            (draft / folder).mkdir(parents=True)
        for part in progress(real, "Exporting", len(real)):
            masks = json.loads((part.scan.folder(part.key) / MASKS).read_bytes())
            ids = set(map(str, part.ids))
            for frame, _, picture in _best_frames(part):
                rgb = turned(picture.rgb, picture.turns)
                image = _image(len(images) + 1, part, frame.name, size_of(rgb))
                images.append(image | {"seconds": frame.seconds})
                (draft / IMAGES / image["file_name"]).write_bytes(encode_jpeg(rgb, quality=95))
                for id in sorted(ids & masks[str(frame.index)].keys()):
                    numbers = {"id": len(annotations) + 1, "image_id": image["id"]}
                    annotations.append(numbers | _shape(masks[str(frame.index)][id], size_of(rgb)))
        data = {
            "info": INFO,
            "licenses": [],
            "categories": [CATEGORY],
            "images": images,
            "annotations": annotations,
        }
        (draft / ANNOTATIONS).write_text(json.dumps(data))
        move_in(draft, output, RESULTS)
    return data


def _is_ours(annotations: Path) -> bool:
    try:
        return bool(json.loads(annotations.read_bytes())["info"] == INFO)
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _best_frames(part: Marked) -> Iterator[Accepted]:
    path, state = part.scan.recordings[part.key]
    if state_of(path) != state:
        raise SuplidError(f"{path} has changed or gone since it was scanned. Scan it again.")
    ids, settings = set(part.ids), part.scan.settings
    peaks = {event.index: event.peak for event in part.outcome.events if event.id in ids}
    frame_range = settings.frame_range.changed(
        start=min(peaks.values()), end=max(peaks.values()) + 1, stride=1
    )
    for accepted in accepted_frames(
        open_recording(path, frame_range), settings.stream.changed(frozen_after=0.0), set(peaks)
    ):
        yield accepted
        del peaks[accepted.source.index]
        if not peaks:
            return
    raise SuplidError(f"Frame {min(peaks)} of {path} can no longer be read. Scan it again.")


def _image(id: int, part: Marked, frame: str, size: Size) -> dict[str, Any]:
    name = re.sub(r"[^A-Za-z0-9]+", "_", f"{part.outcome.recording} {frame}")[-100:]
    return {
        "id": id,
        "file_name": f"{id:06d}_{name}.jpg",
        "height": size[0],
        "width": size[1],
        "recording": part.outcome.recording,
    }


def _shape(stored: dict[str, Any], size: Size) -> dict[str, Any]:
    box, turns = Box(*stored["box"]), stored["turns"]
    sent = np.zeros(turned_size(size, turns), bool)
    sent[box.window] = mask_of(stored["runs"], (box.height, box.width))
    mask = turned(sent, turns)
    return {
        "category_id": CATEGORY["id"],
        "bbox": list(cv2.boundingRect(mask.view(np.uint8))),
        "area": int(mask.sum()),
        "iscrowd": 0,
        "segmentation": {"size": list(size), "counts": runs_of(mask)},
    }
