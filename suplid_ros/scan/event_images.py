"""The pictures and masks that a scan keeps for a recording's events."""

import bisect
import json
from collections.abc import Iterable

from suplid_ros.detection.result import Result
from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.pixels import Pixels, size_of, thumbnail
from suplid_ros.images.turning import turned
from suplid_ros.recordings.frames import RecordedFrame
from suplid_ros.regions.components import Region
from suplid_ros.regions.runs import runs_of
from suplid_ros.scan.events import Event

MASKS = "masks.json"
FRAME_SIDE, CONTEXT_SIDE, CROP_SIDE = 640, 320, 224
CROP_MARGIN, SMALLEST_CROP = 1.4, 64
CONTEXT_FRAMES, CONTEXT_SECONDS = 2, 0.4  # Before and after an event's best frame, this far apart.


def crop_file(id: int) -> str:
    return f"crop{id}.jpg"


def frame_file(index: int) -> str:
    return f"frame{index}.jpg"


def context_file(index: int) -> str:
    return f"near{index}.jpg"


class EventImages:
    """Events share the pictures of whole frames, so it grows no faster than the recording."""

    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}
        self._best: dict[int, int] = {}  # Each event's best frame.
        self._users: dict[int, set[int]] = {}  # And the other way round.
        self._masks: dict[int, dict[int, object]] = {}  # By frame, then by event.
        self._context: list[tuple[float, int, int]] = []  # Seconds, index and scene.
        self._unused: list[int] = []  # Context frames since the last sighting.

    def add_context(
        self, frame: RecordedFrame, result: Result, scene: int, is_eventful: bool
    ) -> None:
        """For every frame. Of a quiet stretch, only the two ends are kept."""
        if is_eventful:
            self._unused = []
        if self._context:
            seconds, _, last_scene = self._context[-1]
            if scene == last_scene and 0 <= frame.seconds - seconds < CONTEXT_SECONDS:
                return
        self._context.append((frame.seconds, frame.index, scene))
        self._files[context_file(frame.index)] = encode_jpeg(
            thumbnail(result.rgb, CONTEXT_SIDE), 75
        )
        self._unused.append(frame.index)
        if len(self._unused) > 2 * CONTEXT_FRAMES + 1:
            del self._files[context_file(self._unused.pop(CONTEXT_FRAMES + 1))]
            del self._context[-CONTEXT_FRAMES - 1]

    def add_best(
        self, id: int, frame: RecordedFrame, result: Result, regions: dict[int, Region]
    ) -> None:
        """This is that event's best frame so far. `regions` are all the events' in it."""
        self._files[crop_file(id)] = encode_jpeg(_close_crop(result.rgb, regions[id]))
        if frame.index not in self._users:
            self._files[frame_file(frame.index)] = encode_jpeg(
                thumbnail(result.overlay, FRAME_SIDE)
            )
            self._masks[frame.index] = {
                own: {"box": region.box, "runs": runs_of(region.pixels), "turns": region.turns}
                for own, region in regions.items()
            }
        self._users.setdefault(frame.index, set()).add(id)
        earlier, self._best[id] = self._best.get(id), frame.index
        if earlier is not None:
            self._users[earlier].remove(id)
            if not self._users[earlier]:
                del self._users[earlier], self._masks[earlier], self._files[frame_file(earlier)]

    def finish(self, events: Iterable[Event], scenes: dict[int, int]) -> dict[str, bytes]:
        """Gives each event its frames before and after, from its own scene. Returns the files."""
        indices = [index for _, index, _ in self._context]
        unwanted = set(indices)
        for event in events:
            start, end = (
                find(indices, event.index) for find in (bisect.bisect_left, bisect.bisect)
            )
            event.before, event.after = (
                [index for _, index, scene in near if scene == scenes[event.id]]
                for near in (
                    self._context[max(start - CONTEXT_FRAMES, 0) : start],
                    self._context[end : end + CONTEXT_FRAMES],
                )
            )
            unwanted.difference_update(event.before, event.after)
        for index in unwanted:
            del self._files[context_file(index)]
        return self._files | {MASKS: json.dumps(self._masks).encode()}


def _close_crop(rgb: Pixels, region: Region) -> Pixels:
    """A square about the region, upright and with nothing drawn on it."""
    side = round(max(CROP_MARGIN * max(region.box[2:]), SMALLEST_CROP))
    square = region.box.square_around(side, size_of(rgb))
    return turned(thumbnail(rgb[square.window], CROP_SIDE), region.turns)
