"""The real obstacles that a user marks in a report. docs/evaluation.md describes the file."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from suplid_ros.base.saved import reading_saved
from suplid_ros.base.stamps import SECOND
from suplid_ros.regions.components import Box

KIND, VERSION = "suplid obstacles", 1
SLACK = SECOND // 10  # A frame this near a mark's first or last sighting still shows it there.


class MarkedObstacle(NamedTuple):
    recording: str
    name: str
    stamps: list[int]  # In order.
    boxes: list[Box]

    def box_at(self, stamp: int) -> Box | None:
        """Between its sightings too, so that another stride or setting still meets it."""
        first, last = self.stamps[0], self.stamps[-1]
        if not first - SLACK <= stamp <= last + SLACK:
            return None
        times = [each - first for each in self.stamps]
        sides: Any = zip(*self.boxes, strict=True)
        return Box(*(round(np.interp(stamp - first, times, side)) for side in sides))


def read_obstacles(file: Path) -> list[MarkedObstacle]:
    problem = f"{file} is not a file of obstacles. Use `Save obstacles` in a run's report.html."
    with reading_saved(file, KIND, VERSION, problem) as content:
        return [_obstacle(str(content["recording"]), each) for each in content["obstacles"]]


def _obstacle(recording: str, stored: Any) -> MarkedObstacle:
    rows = sorted((int(stamp), Box(*map(int, box))) for stamp, *box in stored["sightings"])
    stamps, boxes = zip(*rows, strict=True)
    return MarkedObstacle(recording, f"#{int(stored['id'])}", list(stamps), list(boxes))
