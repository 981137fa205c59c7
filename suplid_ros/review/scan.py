"""Rank the events in many recordings. Each finished recording is kept, so a scan can resume."""

import dataclasses
import hashlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import claim, refuse_foreign, write_whole
from suplid_ros.base.progress import Progress, silent
from suplid_ros.detection.detector import Detector
from suplid_ros.recordings.opening import find_recordings
from suplid_ros.review.events import Event, Outcome, ScanSettings, find_events
from suplid_ros.review.ranking import GALLERY, TABLE, write_ranking

MANIFEST, FINISHED = "scan.json", "recordings"
# Raise this when events change in form or meaning, and older ones are scanned again.
EVENTS_VERSION = 3


def scan_folder(
    folder: Path,
    output: Path,
    settings: ScanSettings,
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
    _prepare(output, folder, settings, overwrite)

    stores = {
        name: output / FINISHED / _digest(name, _state(path), EVENTS_VERSION)
        for name, path in recordings.items()
    }
    outcomes = {
        name: _load(store) for name, store in stores.items() if (store / "outcome.json").exists()
    }
    jobs = {name: path for name, path in recordings.items() if name not in outcomes}
    for outcome in (
        progress(_scan(jobs, settings, ray_address), "Scanning", len(jobs)) if jobs else ()
    ):
        # An unreadable recording is not kept, so the next run tries it again.
        outcomes[outcome.recording] = (
            _store(outcome, stores[outcome.recording]) if outcome.frames else outcome
        )

    ordered = [outcomes[name] for name in recordings]
    write_ranking(ordered, output, folder.resolve().name, settings)
    return ordered


def _scan(
    jobs: dict[str, Path], settings: ScanSettings, ray_address: str | None
) -> Iterator[Outcome]:
    if ray_address:
        from suplid_ros.review.cluster import scan_on_cluster

        return scan_on_cluster(ray_address, jobs, settings)
    detector = Detector(settings.detector)
    return (find_events(path, name, detector, settings) for name, path in jobs.items())


def _prepare(output: Path, folder: Path, settings: ScanSettings, overwrite: bool) -> None:
    """Make sure that whatever `output` holds came from a scan like this one."""
    files = settings.detector.paths().values()
    manifest = settings.values() | {"files": [_state(path) for path in files]}
    results = [output / name for name in (MANIFEST, FINISHED, TABLE, GALLERY)]
    if not (output / MANIFEST).is_file():
        refuse_foreign(results, "suplid scan")
    claim(results, [folder, *files], overwrite=True)
    has_results = any(output.glob(f"{FINISHED}/*/outcome.json"))
    if has_results and not overwrite and not _agrees(output / MANIFEST, manifest):
        raise SuplidError(
            f"{output} holds a scan with other settings. Choose another output, or add --overwrite."
        )
    if overwrite and has_results:
        shutil.rmtree(output / FINISHED)
    write_whole(output / MANIFEST, json.dumps(manifest, indent=1))


def _agrees(stored: Path, manifest: dict[str, Any]) -> bool:
    """Settings that the earlier scan's release did not have are no disagreement."""
    try:
        return manifest | json.loads(stored.read_bytes()) == manifest
    except (ValueError, TypeError):
        return False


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
        if event.id in outcome.pictures:
            write_whole(store / f"{event.id}.jpg", outcome.pictures[event.id])
            event.picture = f"{FINISHED}/{store.name}/{event.id}.jpg"
    outcome = dataclasses.replace(outcome, pictures={})
    # Written last, since it marks the recording as finished.
    write_whole(store / "outcome.json", json.dumps(dataclasses.asdict(outcome)))
    return outcome


def _load(store: Path) -> Outcome:
    stored = json.loads((store / "outcome.json").read_bytes())
    return Outcome(**stored | {"events": [Event(**event) for event in stored["events"]]})
