"""The marks that a user saves from a scan's page. docs/mining.md describes the file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.saved import reading_saved
from suplid_ros.coreset.file import Coreset
from suplid_ros.coreset.taught import NO_EMBEDDINGS
from suplid_ros.images.pixels import Pixels
from suplid_ros.scan.embeddings import read_examples
from suplid_ros.scan.events import Outcome
from suplid_ros.scan.store import SOURCES, Scan, load_outcome

KIND, VERSION = "suplid marks", 1
NORMAL, REAL = "normal", "real"


class Marked(NamedTuple):
    """One recording's events that have one mark."""

    scan: Scan
    key: str
    outcome: Outcome
    ids: list[int]


@dataclass(frozen=True)
class Marks:
    files: Sequence[Path]
    by_mark: dict[str, list[Marked]]

    @staticmethod
    def read(files: Sequence[Path]) -> "Marks":
        """Where two files mark one event, the later one holds."""
        marks: dict[tuple[Path, str], dict[int, str]] = {}
        recordings: dict[tuple[Path, str], tuple[Scan, Outcome]] = {}
        for file in files:
            output, entries = _parse(file)
            scan = _scan_of(file, output, {key for key, _, _ in entries})
            for key, mark, ids in entries:
                outcome = load_outcome(scan.folder(key))
                if not (outcome and {event.id for event in outcome.events} >= set(ids)):
                    raise _stale(file, scan.output)
                recordings[scan.output, key] = scan, outcome
                marks.setdefault((scan.output, key), {}).update(dict.fromkeys(ids, mark))
        by_mark: dict[str, list[Marked]] = {NORMAL: [], REAL: []}
        for (output, key), (scan, outcome) in recordings.items():
            for mark, parts in by_mark.items():
                if ids := [id for id, own in marks[output, key].items() if own == mark]:
                    parts.append(Marked(scan, key, outcome, ids))
        return Marks(files, by_mark)

    def require(self, mark: str) -> list[Marked]:
        if not self.by_mark[mark]:
            raise SuplidError(
                f"No event is marked as {mark} in {', '.join(map(str, self.files))}. "
                "Mark some in the scan's page, and save again."
            )
        return self.by_mark[mark]

    def examples(self, mark: str, coreset: Coreset) -> Pixels:
        """The embeddings of those events' superpixels, which must suit that coreset."""
        parts = [coreset.examples.numpy()[:0]]
        for scan, key, outcome, ids in self.by_mark[mark]:
            if outcome.fingerprint != coreset.fingerprint:
                raise SuplidError(
                    f"The scan in {scan.output} used another model than {coreset.model}. "
                    "Leave out --model and --coreset-file, or scan again with this one."
                )
            parts.append(read_examples(scan.folder(key), ids, outcome.spacing))
            if not parts[-1].shape[1]:
                raise SuplidError(f"{NO_EMBEDDINGS} Then scan again.")
        return np.concatenate(parts)


def _parse(file: Path) -> tuple[Path, list[tuple[str, str, list[int]]]]:
    """The scan's folder, and each recording's key with a mark and the ids that have it."""
    problem = f"{file} is not a file of marks. Use `Save marks` in a scan's page."
    with reading_saved(file, KIND, VERSION, problem) as content:
        return Path(content["scan"]), [
            (key, mark, [int(id) for id in ids])
            for mark in (NORMAL, REAL)
            for key, ids in content[mark].items()
        ]


def _scan_of(file: Path, output: Path, keys: set[str]) -> Scan:
    """The scan that the marks lie in, or else the one that they name."""
    scans = [Scan.load(place) for place in (file.parent, output) if (place / SOURCES).is_file()]
    if not scans:
        raise SuplidError(
            f"{file} is for a scan in {output}, which is not there. "
            "Put the file in that scan's folder."
        )
    for scan in scans:
        if keys <= scan.recordings.keys():
            return scan
    raise _stale(file, scans[-1].output)


def _stale(file: Path, output: Path) -> SuplidError:
    return SuplidError(
        f"{file} marks events that {output} no longer holds, as a recording or the settings have "
        "changed since. Open its page, and save the marks again."
    )
