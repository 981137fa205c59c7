"""A scan's output folder: what it was made from, and a folder for each recording."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suplid_ros.base.files import write_whole
from suplid_ros.scan.events import Event, Outcome, ScanSettings
from suplid_ros.settings.commands import FrameRange
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import StreamSettings

MANIFEST, SOURCES, RECORDINGS, OUTCOME = "scan.json", "sources.json", "recordings", "outcome.json"


@dataclass(frozen=True)
class Stored:
    """One recording of a scan."""

    key: str  # Its folder's name, which changes with the recording and with the settings.
    path: Path
    outcome: Outcome


@dataclass(frozen=True)
class Scan:
    """What the commands that take a scan's marks need to know of it."""

    output: Path
    settings: ScanSettings  # With absolute paths.
    recordings: dict[str, tuple[Path, str]]  # By key: its path, and its state when it was scanned.

    @property
    def model_settings(self) -> dict[str, str]:
        return {
            name: getattr(self.settings.detector, name)
            for name in ("model", "backbone", "coreset_file")
        }

    def folder(self, key: str) -> Path:
        return self.output / RECORDINGS / key

    def save(self) -> None:
        recordings = {key: [str(path), state] for key, (path, state) in self.recordings.items()}
        sources = {"settings": self.settings.values(), "recordings": recordings}
        write_whole(self.output / SOURCES, json.dumps(sources, indent=1))

    @staticmethod
    def load(output: Path) -> "Scan":
        sources = json.loads((output / SOURCES).read_bytes())
        values = sources["settings"]
        return Scan(
            output,
            ScanSettings(
                Settings.pick(values), StreamSettings.pick(values), FrameRange.pick(values)
            ),
            {key: (Path(path), state) for key, (path, state) in sources["recordings"].items()},
        )


def state_of(path: Path) -> str:
    """Changes when a recording does, so that one that has grown is scanned again."""
    try:
        files = sorted(f for f in path.iterdir() if f.is_file()) if path.is_dir() else [path]
        return digest(
            *((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)
        )
    except OSError:  # Reading it will then fail, and say why.
        return ""


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def store_outcome(outcome: Outcome, folder: Path) -> Outcome:
    """Returns it without the files, which are now on disk."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / OUTCOME).unlink(missing_ok=True)
    for name, content in outcome.files.items():
        (folder / name).write_bytes(content)
    outcome = dataclasses.replace(outcome, files={})
    # Written last, since it vouches for the rest.
    fields = vars(outcome) | {"events": [vars(event) for event in outcome.events]}
    write_whole(folder / OUTCOME, json.dumps(fields))
    return outcome


def load_outcome(folder: Path) -> Outcome | None:
    if not (folder / OUTCOME).exists():
        return None
    stored = json.loads((folder / OUTCOME).read_bytes())
    return Outcome(**stored | {"events": [Event(**event) for event in stored["events"]]})
