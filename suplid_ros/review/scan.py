"""Rank the events in many recordings. Each finished recording is kept, so a scan can resume."""

import dataclasses
import hashlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import claim, refuse_foreign, replacing, write_whole
from suplid_ros.base.progress import Progress, silent
from suplid_ros.detection.detector import Detector
from suplid_ros.recordings.opening import find_recordings
from suplid_ros.review.events import Outcome, find_events
from suplid_ros.review.pages import render
from suplid_ros.settings.commands import FrameRange
from suplid_ros.settings.detector import Settings

MANIFEST, FINISHED, TABLE, GALLERY = "scan.json", "recordings", "events.parquet", "index.html"
GALLERY_EVENTS = 500
SCHEMA = pa.schema(
    {
        "rank": pa.int64(),
        "recording": pa.string(),
        "strength": pa.float64(),
        "score": pa.float64(),
        "on_road": pa.bool_(),
        "start": pa.float64(),
        "end": pa.float64(),
        "frames": pa.int64(),
        "peak": pa.float64(),
        "frame": pa.string(),
        "stamp": pa.int64(),
        "box": pa.list_(pa.int64()),
        "area": pa.int64(),
        "picture": pa.string(),
    }
)


def scan_folder(
    folder: Path,
    output: Path,
    settings: Settings,
    frame_range: FrameRange,
    ray_address: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Outcome]:
    if not folder.is_dir():
        raise SuplidError(
            f"{folder} is not a folder. Check the path, or use `suplid run` for one recording."
        )
    recordings = {_name(path, folder): path for path in find_recordings(folder)}
    if not recordings:
        raise SuplidError(f"{folder} holds no bag, video or photo. Check the path.")
    _prepare(output, folder, settings, frame_range, overwrite)

    stores = {
        name: output / FINISHED / _digest(name, _state(path)) for name, path in recordings.items()
    }
    outcomes = {
        name: _load(store) for name, store in stores.items() if (store / "outcome.json").exists()
    }
    jobs = {name: path for name, path in recordings.items() if name not in outcomes}
    for outcome in (
        progress(_scan(jobs, settings, frame_range, ray_address), "Scanning", len(jobs))
        if jobs
        else ()
    ):
        # An unreadable recording is not kept, so the next run tries it again.
        outcomes[outcome.recording] = (
            _store(outcome, stores[outcome.recording]) if outcome.frames else outcome
        )

    ordered = [outcomes[name] for name in recordings]
    _write_ranking(ordered, output, folder, settings)
    return ordered


def _scan(
    jobs: dict[str, Path], settings: Settings, frame_range: FrameRange, ray_address: str | None
) -> Iterator[Outcome]:
    if ray_address:
        from suplid_ros.review.cluster import scan_on_cluster

        return scan_on_cluster(ray_address, jobs, settings, frame_range)
    detector = Detector(**settings.values())
    return (find_events(path, name, detector, frame_range) for name, path in jobs.items())


def _prepare(
    output: Path, folder: Path, settings: Settings, frame_range: FrameRange, overwrite: bool
) -> None:
    """Make sure that whatever `output` holds came from a scan like this one."""
    files = [
        Path(name) for name in (settings.coreset_file, settings.model, settings.ignore_mask) if name
    ]
    manifest = (
        settings.values()
        | frame_range.values()
        | {"files": [_state(path) for path in files if path.exists()]}
    )
    text = json.dumps(manifest, indent=1)
    results = [output / name for name in (MANIFEST, FINISHED, TABLE, GALLERY)]
    if not (output / MANIFEST).is_file():
        refuse_foreign(results, "suplid scan")
    claim(results, [folder], overwrite=True)
    has_results = any(output.glob(f"{FINISHED}/*/outcome.json"))
    if has_results and not overwrite and (output / MANIFEST).read_text() != text:
        raise SuplidError(
            f"{output} holds a scan with other settings. Choose another output, or add --overwrite."
        )
    if overwrite and has_results:
        shutil.rmtree(output / FINISHED)
    write_whole(output / MANIFEST, text)


def _name(path: Path, folder: Path) -> str:
    name = folder.resolve().name if path == folder else path.relative_to(folder).as_posix()
    return name.encode(errors="backslashreplace").decode()


def _state(path: Path) -> str:
    """Changes when a recording does, so that one that has grown is scanned again."""
    files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    return _digest(*((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files))


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _store(outcome: Outcome, store: Path) -> Outcome:
    store.mkdir(parents=True, exist_ok=True)
    for event in outcome.events:
        if event["id"] in outcome.pictures:
            write_whole(store / f"{event['id']}.jpg", outcome.pictures[event["id"]])
            event["picture"] = f"{FINISHED}/{store.name}/{event['id']}.jpg"
    outcome = dataclasses.replace(outcome, pictures={})
    write_whole(
        store / "outcome.json", json.dumps(dataclasses.asdict(outcome))
    )  # Last: it marks the end.
    return outcome


def _load(store: Path) -> Outcome:
    return Outcome(**json.loads((store / "outcome.json").read_bytes()))


def _write_ranking(outcomes: list[Outcome], output: Path, folder: Path, settings: Settings) -> None:
    events: list[dict[str, Any]] = [
        event | {"recording": outcome.recording} for outcome in outcomes for event in outcome.events
    ]
    events.sort(key=lambda event: -event["strength"])
    events = [event | {"rank": rank} for rank, event in enumerate(events, 1)]
    with replacing(output / TABLE) as draft, draft.open("wb") as file:
        pq.write_table(pa.Table.from_pylist(events, SCHEMA), file)
    shown = [event for event in events if "picture" in event][:GALLERY_EVENTS]
    values = {
        "title": folder.resolve().name,
        "outcomes": outcomes,
        "events": shown,
        "total": len(events),
    }
    write_whole(output / GALLERY, render("gallery.html", settings=settings.values(), **values))
