"""A scan's events in order and in groups, and the table of them all."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from suplid_ros.base.files import replacing
from suplid_ros.base.interpreter import hidden_module
from suplid_ros.scan.embeddings import read_kinds
from suplid_ros.scan.event_images import crop_file, frame_file
from suplid_ros.scan.events import Event
from suplid_ros.scan.grouping import group
from suplid_ros.scan.store import RECORDINGS, Scan, Stored

TABLE = "events.parquet"
REPEAT = 0.5  # A group ranks as if this much weaker for each one above it from the same moment.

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
        "range": pa.float64(),
        "group": pa.int64(),
        "crop": pa.string(),
    }
)


class Ranked(NamedTuple):
    recording: Stored
    event: Event
    group: int  # From 1, in the order of the page's cards.
    likeness: float  # Its cosine with its group's first event.


def rank_events(recordings: list[Stored], scan: Scan) -> list[Ranked]:
    """Those on the road first, and then the strongest."""
    recordings = [recording for recording in recordings if recording.outcome.events]
    found = [(recording, event) for recording in recordings for event in recording.outcome.events]
    if not found:
        return []
    order = np.lexsort(np.array([(-event.strength, -event.on_road) for _, event in found]).T)
    found = [found[index] for index in order]
    kinds = np.concatenate([read_kinds(scan.folder(own.key)) for own in recordings])[order]
    groups = group(kinds, recordings[0].outcome.spacing)
    leads = np.unique(groups, return_index=True)[1]
    numbers = _numbered([found[lead] for lead in leads])[groups]
    likenesses = np.einsum("ij,ij->i", kinds, kinds[leads[groups]], dtype=np.float32)
    return [
        Ranked(*pair, number, likeness)
        for pair, number, likeness in zip(found, numbers.tolist(), likenesses.tolist(), strict=True)
    ]


def _numbered(leads: list[tuple[Stored, Event]]) -> np.ndarray:
    """Each group's place, given its first event. One busy moment must not fill the top."""
    shown: Counter[tuple[str, int]] = Counter()
    keys = []
    for recording, event in leads:
        moment = recording.key, event.index if event.is_still else -1 - int(event.peak)
        keys.append((REPEAT * shown[moment] - event.strength, -event.on_road))
        shown[moment] += 1
    return np.lexsort(np.array(keys).T).argsort() + 1


def write_table(ranking: list[Ranked], output: Path) -> None:
    rows = [
        vars(event)
        | {
            "rank": rank,
            "recording": recording.outcome.recording,
            "strength": event.strength,
            "group": number,
            "picture": f"{RECORDINGS}/{recording.key}/{frame_file(event.index)}",
            "crop": f"{RECORDINGS}/{recording.key}/{crop_file(event.id)}",
        }
        for rank, (recording, event, number, _) in enumerate(ranking, 1)
    ]
    # pyarrow imports any pandas that it finds, and one built for another NumPy would crash it.
    with hidden_module("pandas"), replacing(output / TABLE) as draft, draft.open("wb") as file:
        pq.write_table(pa.Table.from_pylist(rows, SCHEMA), file)
