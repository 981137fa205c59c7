"""Each unknown object's way towards the vehicle, for the report's plan views and its marks."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.pixels import thumbnail
from suplid_ros.monitor.observation import Observation
from suplid_ros.recordings.frames import RecordedFrame
from suplid_ros.regions.components import Box
from suplid_ros.world.observing import UNKNOWN, TrackedObject

MOST_SHOWN = 200
MOST_STEPS = 200  # Kept of one approach. A longer one is thinned.
PICTURE_SIDE, CLOSE_UP = 360, 3  # The picture shows this many of the object's long sides.
GROWTH = 1.5  # It is taken again when the object's box has this many times the area.
PLAN_WIDTH, PLAN_HEIGHT = 150, 200


class Step(NamedTuple):
    seconds: float
    stamp: int
    object: TrackedObject


class Dot(NamedTuple):
    x: float
    y: float
    seen: bool


class Plan(NamedTuple):
    """From above, with the camera at (0, 0) and what it faces upward, in an SVG's units."""

    dots: list[Dot]
    rings: list[tuple[float, int]]  # Each one's radius, and its metres.


@dataclass
class Approach:
    id: int
    steps: list[Step] = field(default_factory=list)
    places: list[complex] = field(default_factory=list)  # From under the camera, with geometry.
    jpeg: bytes = b""
    sightings: int = 0
    _area: float = 0.0
    _frames: int = 0
    _stride: int = 1

    def add(self, step: Step, observation: Observation) -> None:
        each = step.object
        self.sightings += each.seen
        if len(self.steps) > 1 and (self._frames - 1) % self._stride:  # It stood in as the newest.
            del self.steps[-1], self.places[len(self.steps) :]
        self.steps.append(step._replace(object=each._replace(outline=None)))
        if each.x is not None and each.y is not None:
            self.places.append(observation.ground.mount.inverse().of(complex(each.x, each.y)))
        self._frames += 1
        if len(self.steps) > MOST_STEPS:
            self.steps, self.places, self._stride = (
                self.steps[::2],
                self.places[::2],
                2 * self._stride,
            )
        if each.box and each.box[2] * each.box[3] > GROWTH * self._area:
            self._area, self.jpeg = (
                each.box[2] * each.box[3],
                _close_up(Box(*each.box), observation),
            )

    @property
    def ranges(self) -> list[float]:
        return [abs(place) for place in self.places]

    @property
    def boxes(self) -> list[list[object]]:
        """For the marks file. A stamp is text, since JavaScript would round it."""
        return [[str(stamp), *each.box] for _, stamp, each in self.steps if each.box]

    @property
    def plan(self) -> Plan:
        reach = max(
            max(place.real, abs(place.imag) * PLAN_HEIGHT / PLAN_WIDTH * 2) for place in self.places
        )
        spacing = 10 if reach > 12 else 2
        reach = spacing * max(math.ceil(reach / spacing), 1)
        scale = PLAN_HEIGHT / reach
        steps = (step for step in self.steps if step.object.x is not None)
        dots = [
            Dot(round(-scale * place.imag, 1), round(-scale * place.real, 1), step.object.seen)
            for place, step in zip(self.places, steps, strict=False)
        ]
        every = spacing * math.ceil(reach / spacing / 6)
        return Plan(dots, [(round(scale * at, 1), at) for at in range(every, reach + 1, every)])


class Approaches:
    def __init__(self) -> None:
        self.count = 0
        self._kept: dict[int, Approach] = {}

    @property
    def shown(self) -> list[Approach]:
        """In order of time. Of too many, those that were seen longest."""
        return [approach for approach in self._kept.values() if approach.jpeg]

    def add(self, source: RecordedFrame, observation: Observation) -> None:
        unknown = [each for each in observation.objects if each.class_name == UNKNOWN]
        for each in unknown:
            if each.id not in self._kept:
                self._kept[each.id] = Approach(each.id)
                self.count += 1
            self._kept[each.id].add(Step(source.seconds, source.stamp, each), observation)
        over = self._kept.keys() - {each.id for each in unknown}
        for id in sorted(over, key=lambda id: self._kept[id].sightings)[
            : max(len(self._kept) - MOST_SHOWN, 0)
        ]:
            del self._kept[id]


def _close_up(box: Box, observation: Observation) -> bytes:
    size = observation.result.size
    window = box.square_around(max(CLOSE_UP * max(box[2:]), max(size) // 4), size)
    return encode_jpeg(thumbnail(observation.overlay[window.window], PICTURE_SIDE))
