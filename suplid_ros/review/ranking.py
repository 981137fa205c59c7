"""A scan's events in order: the table of them all, and the gallery of the strongest."""

from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from suplid_ros.base.files import replacing, write_whole
from suplid_ros.review.events import Event, Outcome, ScanSettings
from suplid_ros.review.pages import render

TABLE, GALLERY = "events.parquet", "index.html"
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
        "range": pa.float64(),
    }
)


class Ranked(NamedTuple):
    rank: int
    recording: str
    event: Event


def write_ranking(
    outcomes: list[Outcome], output: Path, title: str, settings: ScanSettings
) -> None:
    found = [(outcome.recording, event) for outcome in outcomes for event in outcome.events]
    found.sort(key=lambda pair: -pair[1].strength)
    ranking = [Ranked(rank, *pair) for rank, pair in enumerate(found, 1)]
    rows = [
        vars(event) | {"rank": rank, "recording": recording, "strength": event.strength}
        for rank, recording, event in ranking
    ]
    with replacing(output / TABLE) as draft, draft.open("wb") as file:
        pq.write_table(pa.Table.from_pylist(rows, SCHEMA), file)
    page = render(
        "gallery.html",
        title=title,
        outcomes=outcomes,
        events=[ranked for ranked in ranking if ranked.event.picture][:GALLERY_EVENTS],
        total=len(ranking),
        settings=settings.values(),
    )
    write_whole(output / GALLERY, page)
