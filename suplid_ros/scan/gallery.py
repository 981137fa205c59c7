"""A scan's page. Its script draws the cards from the data that is put into it here."""

from typing import Any

from suplid_ros.base.files import write_whole
from suplid_ros.base.pages import render
from suplid_ros.base.text import shell_word
from suplid_ros.scan.event_images import context_file, crop_file, frame_file
from suplid_ros.scan.events import ScanSettings
from suplid_ros.scan.marks import KIND, VERSION
from suplid_ros.scan.ranking import Ranked
from suplid_ros.scan.store import RECORDINGS, Scan, Stored
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import StreamSettings

GALLERY = "index.html"
COLUMNS = (
    "recording", "id", "group", "likeness", "onRoad", "score", "start", "end", "frames", "range",
    "peak", "index", "name", "isStill", "box", "before", "after",
)  # fmt: skip


def write_gallery(ranking: list[Ranked], recordings: list[Stored], scan: Scan, title: str) -> None:
    numbers = {recording.key: number for number, recording in enumerate(recordings)}
    data = {
        "marksFile": {"kind": KIND, "version": VERSION, "scan": str(scan.output.resolve())},
        # The names of a recording's pictures, with 0 for the number.
        "files": {"crop": crop_file(0), "frame": frame_file(0), "context": context_file(0)},
        "recordings": [
            {
                "key": recording.key,
                "name": recording.outcome.recording,
                "folder": f"{RECORDINGS}/{recording.key}/",
                "bag": shell_word(f"bag:={recording.path}"),
            }
            for recording in recordings
        ],
        "arguments": _launch_arguments(scan.settings),
        "columns": COLUMNS,
        "events": [_row(ranked, numbers[ranked.recording.key]) for ranked in ranking],
    }
    page = render(
        "scan/gallery.html",
        title=title,
        outcomes=[recording.outcome for recording in recordings],
        data=data,
        settings=scan.settings.values(),
    )
    write_whole(scan.output / GALLERY, page)


def _row(ranked: Ranked, recording: int) -> list[Any]:
    event = ranked.event
    return [
        recording,
        event.id,
        ranked.group,
        round(ranked.likeness, 2),
        int(event.on_road),
        round(event.score, 2),
        round(event.start, 2),
        round(event.end, 2),
        event.frames,
        event.range and round(event.range, 1),
        round(event.peak, 2),
        event.index,
        event.frame,
        int(event.is_still),
        [
            round(100 * value / side, 1)
            for value, side in zip(event.box, event.size * 2, strict=True)
        ],
        event.before,
        event.after,
    ]


def _launch_arguments(settings: ScanSettings) -> list[str]:
    """What makes the node see a recording as the scan did."""
    defaults = Settings().values() | StreamSettings().values()
    values = settings.values() | {"device": defaults["device"]}
    changed = {name: values[name] for name in defaults if values[name] != defaults[name]}
    if settings.frame_range.topic:
        changed["image"] = settings.frame_range.topic
    return [shell_word(f"{name}:={value}") for name, value in changed.items()]
