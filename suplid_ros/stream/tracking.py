"""Follow regions from frame to frame."""

import dataclasses
import itertools
from dataclasses import dataclass

import numpy as np

from suplid_ros.regions.components import Box, Region

PATIENCE = 2  # Frames that a region may go unseen and still keep its id.
REACH = 1.0  # How far a region's centre may move between frames, in its own long sides.


@dataclass
class Track:
    id: int
    box: Box
    seen: int = 0
    missed: int = 0


class Tracker:
    """Gives each region the id of the nearest box of the frames before, nearest pairs first."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = itertools.count(1)

    def forget(self) -> None:
        """Start afresh, as when a bag loops. Ids are never used again."""
        self._tracks = []

    def update(self, regions: list[Region], persistence: int = 1) -> list[Region]:
        """The regions, with ids, that have now been seen in at least `persistence` frames."""
        matches = self._match([region.box for region in regions])
        for track in self._tracks:
            track.missed += 1
        reported = []
        for index, region in enumerate(regions):
            if index not in matches:
                matches[index] = Track(next(self._ids), region.box)
                self._tracks.append(matches[index])
            track = matches[index]
            track.box, track.seen, track.missed = region.box, track.seen + 1, 0
            if track.seen >= persistence:
                reported.append(dataclasses.replace(region, id=track.id))
        self._tracks = [track for track in self._tracks if track.missed <= PATIENCE]
        return reported

    def _match(self, boxes: list[Box]) -> dict[int, Track]:
        if not boxes or not self._tracks:
            return {}
        new, old = np.array(boxes)[:, None], np.array([track.box for track in self._tracks])[None]
        moved = np.linalg.norm(
            new[..., :2] - old[..., :2] + (new[..., 2:] - old[..., 2:]) / 2, axis=2
        )
        near = np.argwhere(moved <= REACH * np.maximum(new[..., 2:], old[..., 2:]).max(2))
        # A change of size counts too, so that a speck does not take over its neighbour's id.
        cost = moved + np.linalg.norm(new[..., 2:] - old[..., 2:], axis=2) / 2
        matches: dict[int, Track] = {}
        taken = set()
        for box, track in near[cost[tuple(near.T)].argsort(kind="stable")].tolist():
            if box not in matches and track not in taken:
                matches[box] = self._tracks[track]
                taken.add(track)
        return matches
