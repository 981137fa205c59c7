"""From how far a known obstacle was reported, and whether it stayed so."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from suplid_ros.regions.components import Box
from suplid_ros.world.observing import TrackedObject

SAME = 0.1  # The least intersection over union of an object's box with the obstacle's.


class Step(NamedTuple):
    range: float | None  # The true one of a pasted thing, and else the one that was reported.
    is_reported: bool
    is_in_view: bool
    is_within_error: bool | None  # For a sighting of a pasted thing.


@dataclass
class Approach:
    name: str
    is_pasted: bool
    steps: list[Step] = field(default_factory=list)
    ids: set[int] = field(default_factory=set)
    _earlier: dict[int, float | None] = field(default_factory=dict)

    def precede(self, objects: Sequence[TrackedObject]) -> None:
        """For the frames before a mark begins, as other settings may report it sooner."""
        self._earlier = {each.id: self._earlier.get(each.id, each.range) for each in objects}

    def add(self, objects: Sequence[TrackedObject], box: Box | None, truth: float | None) -> None:
        """For every frame of the approach. `box` is where the obstacle shows, if it does."""
        if box:
            self.ids |= {each.id for each in objects if each.box and _is_same(Box(*each.box), box)}
        own = next((each for each in objects if each.id in self.ids), None)
        if own and not self.steps and own.id in self._earlier:
            self.steps.append(Step(self._earlier[own.id], True, True, None))
        distance, is_within = truth or (own.range if own else None), None
        if truth and own and own.seen and own.range and own.range_error:
            is_within = abs(own.range - truth) <= own.range_error
        self.steps.append(Step(distance, own is not None, box is not None, is_within))

    @property
    def title(self) -> str:
        return f"{self.name} ({'pasted' if self.is_pasted else 'marked'})"

    @property
    def first(self) -> float | None:
        return next((step.range for step in self.steps if step.is_reported), None)

    @property
    def steady(self) -> float | None:
        """The range from which it was reported in every frame that showed it."""
        distance = None
        for step in reversed([step for step in self.steps if step.is_in_view]):
            if not step.is_reported:
                break
            distance = step.range
        return distance

    @property
    def is_remembered(self) -> bool | None:
        """Whether it was reported all the while under the picture's edge, if it got there."""
        shown = [number for number, step in enumerate(self.steps) if step.is_in_view]
        after = self.steps[shown[-1] + 1 :] if shown else []
        return all(step.is_reported for step in after) if after else None

    def as_json(self) -> dict[str, Any]:
        judged = [step.is_within_error for step in self.steps if step.is_within_error is not None]
        return {
            "name": self.name,
            "pasted": self.is_pasted,
            "first": self.first and round(self.first, 1),
            "steady": self.steady and round(self.steady, 1),
            "ids": len(self.ids),
            "remembered": self.is_remembered,
            "sightings": len(judged) if self.is_pasted else None,
            "within_range_error": sum(judged) if self.is_pasted else None,
        }


def _is_same(a: Box, b: Box) -> bool:
    shared = a.overlap(b)
    return shared > SAME * (a.width * a.height + b.width * b.height - shared)
