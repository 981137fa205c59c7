"""Rank the events in many recordings. Each finished recording is kept, so a scan can resume."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import claim, refuse_foreign, write_whole
from suplid_ros.base.progress import Progress, silent
from suplid_ros.base.text import readable_text
from suplid_ros.detection.detector import Detector
from suplid_ros.recordings.opening import find_recordings
from suplid_ros.scan.events import Outcome, ScanSettings
from suplid_ros.scan.finding import find_events
from suplid_ros.scan.gallery import GALLERY, write_gallery
from suplid_ros.scan.ranking import TABLE, rank_events, write_table
from suplid_ros.scan.store import (
    MANIFEST,
    OUTCOME,
    RECORDINGS,
    SOURCES,
    Scan,
    Stored,
    digest,
    load_outcome,
    state_of,
    store_outcome,
)
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import StreamSettings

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
    paths = {_name(path, folder): path.absolute() for path in find_recordings(folder)}
    if not paths:
        raise SuplidError(f"{folder} holds no bag, video or photo. Check the path.")
    manifest = _prepare(output, folder, settings, overwrite)
    states = {name: state_of(path) for name, path in paths.items()}
    keys = {name: digest(name, states[name], manifest, EVENTS_VERSION) for name in paths}
    # Neither a cluster's workers nor a later command share our working directory.
    absolute = replace(settings, detector=settings.detector.changed(**settings.detector.paths()))
    scan = Scan(output, absolute, {keys[name]: (paths[name], states[name]) for name in paths})

    earlier = {name: load_outcome(scan.folder(key)) for name, key in keys.items()}
    outcomes = {name: found for name, found in earlier.items() if found and found.finished}
    jobs = {name: path for name, path in paths.items() if name not in outcomes}
    for outcome in (
        progress(
            _scan(jobs, absolute if ray_address else settings, ray_address), "Scanning", len(jobs)
        )
        if jobs
        else ()
    ):
        outcomes[outcome.recording] = store_outcome(outcome, scan.folder(keys[outcome.recording]))

    stored = [Stored(keys[name], path, outcomes[name]) for name, path in paths.items()]
    ranking = rank_events(stored, scan)
    scan.save()
    write_table(ranking, output)
    write_gallery(ranking, stored, scan, readable_text(folder.resolve().name))
    return [recording.outcome for recording in stored]


def _scan(
    jobs: dict[str, Path], settings: ScanSettings, ray_address: str | None
) -> Iterator[Outcome]:
    if ray_address:
        from suplid_ros.scan.cluster import scan_on_cluster

        return scan_on_cluster(ray_address, jobs, settings)
    detector = Detector(settings.detector)
    return (find_events(path, name, detector, settings) for name, path in jobs.items())


def _prepare(output: Path, folder: Path, settings: ScanSettings, overwrite: bool) -> str:
    """Check that what `output` holds came from a scan like this one. Gives the manifest."""
    files = settings.detector.paths().values()
    manifest = settings.values() | {"files": [state_of(path) for path in files]}
    results = [output / name for name in (MANIFEST, SOURCES, RECORDINGS, TABLE, GALLERY)]
    if not (output / MANIFEST).is_file():
        refuse_foreign(results, "suplid scan")
    claim(results, [folder, *files], overwrite=True)
    has_results = any(output.glob(f"{RECORDINGS}/*/{OUTCOME}"))
    if has_results and not overwrite:
        # Kept as it is, since the recordings' keys follow from it, and marks from those.
        return _agreeing(output, manifest)
    if has_results:
        shutil.rmtree(output / RECORDINGS)
    write_whole(output / MANIFEST, text := json.dumps(manifest, indent=1))
    return text


def _agreeing(output: Path, manifest: dict[str, Any]) -> str:
    """The stored manifest. Settings that its release did not have count as their defaults."""
    with suppress(ValueError, TypeError):
        stored = json.loads((output / MANIFEST).read_bytes())
        if Settings().values() | StreamSettings().values() | stored == manifest:
            return json.dumps(stored, indent=1)
    raise SuplidError(
        f"{output} holds a scan with other settings. Choose another output, or add --overwrite."
    )


def _name(path: Path, folder: Path) -> str:
    name = folder.resolve().name if path == folder else path.relative_to(folder).as_posix()
    return readable_text(name)
