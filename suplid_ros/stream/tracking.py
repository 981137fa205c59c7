"""Follow regions from frame to frame."""

import itertools
from dataclasses import dataclass

import numpy as np

from suplid_ros.base.stamps import SECOND
from suplid_ros.regions.components import Box, Region

# A track ends once frames have lacked it for this long, so one missed frame never ends it.
LONGEST_ABSENCE = SECOND // 5
# It also ends if it was last seen this long ago, however few frames were looked at meanwhile.
LONGEST_GAP = 3 * SECOND
REACH = 1.0  # How far a region's centre may move between frames, in its own long sides.


@dataclass
class Track:
    id: int
    box: Box
    last_seen: int
    sightings: int = 0
    absent_since: int | None = None  # The first frame that lacked it, since it was last seen.


class Tracker:
    """Gives each region the id of the nearest box of the frames before, nearest pairs first."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = itertools.count(1)
        self._last_time: int | None = None

    def forget(self) -> None:
        """Start afresh, as when a bag loops. Ids are never used again."""
        self._tracks, self._last_time = [], None

    def update(self, regions: list[Region], time: int, persistence: int = 1) -> dict[int, Region]:
        """By id, the regions that have now been seen in at least `persistence` frames."""
        # Frames this far apart cannot confirm each other. Waiting for that would hide everything.
        isolated = self._last_time is not None and time - self._last_time > LONGEST_GAP
        self._last_time = time
        self._tracks = [track for track in self._tracks if time - track.last_seen <= LONGEST_GAP]
        matches = self._match([region.box for region in regions])
        for track in self._tracks:
            track.absent_since = time if track.absent_since is None else track.absent_since
        reported = {}
        for index, region in enumerate(regions):
            if index not in matches:
                matches[index] = Track(next(self._ids), region.box, time, isolated * persistence)
                self._tracks.append(matches[index])
            track = matches[index]
            track.box, track.last_seen, track.absent_since = region.box, time, None
            track.sightings += 1
            if track.sightings >= persistence:
                reported[track.id] = region
        self._tracks = [
            track
            for track in self._tracks
            if track.absent_since is None or time - track.absent_since < LONGEST_ABSENCE
        ]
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
