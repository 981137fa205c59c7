"""The figures that `suplid eval` reports. docs/evaluation.md says what each means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from suplid_ros.evaluation.approaches import Approach


@dataclass(frozen=True)
class Metrics:
    """Of one variant on one data set. What was not measured is None."""

    # Of a benchmark's pixels.
    ap: float | None = None
    fpr95: float | None = None
    auroc: float | None = None
    best_f1: float | None = None
    best_threshold: float | None = None
    f1: float | None = None
    # Of its connected components.
    siou: float | None = None
    ppv: float | None = None
    mean_f1: float | None = None
    # Of its obstacles, as counts.
    large: float | None = None
    large_found: float | None = None
    small: float | None = None
    small_found: float | None = None
    # Of normal scenes.
    miou: float | None = None
    on_road_frames: float | None = None
    on_road_per_1000: float | None = None
    regions_per_1000: float | None = None
    flagged_frames: float | None = None
    # Of drives.
    minutes: float | None = None
    kilometres: float | None = None
    false_objects: float | None = None
    false_per_minute: float | None = None
    false_per_kilometre: float | None = None
    approaches: list[Approach] | None = None  # Of several seeds, the first's.

    frames: float | None = None
    untuned: "Metrics | None" = None  # Without the frames that were tuned on.
    spread: "Metrics | None" = None  # The standard deviation over seeds.

    def __or__(self, other: "Metrics") -> "Metrics":
        """What either has measured."""
        return Metrics(**self._measured() | other._measured())

    def as_json(self) -> dict[str, Any]:
        figures = {
            name: value.as_json() if isinstance(value, Metrics) else value
            for name, value in self._measured().items()
        }
        if self.approaches:
            figures["approaches"] = [each.as_json() for each in self.approaches]
        return figures

    @staticmethod
    def combined(entries: Sequence["Metrics"], function: Callable[[list[float]], Any]) -> "Metrics":
        """`function` of each figure that all the entries have."""
        figures: dict[str, Any] = {}
        for name, value in entries[0]._measured().items():
            column = [getattr(entry, name) for entry in entries]
            if None not in column and name != "approaches":
                nested = isinstance(value, Metrics)
                figures[name] = (
                    Metrics.combined(column, function) if nested else float(function(column))
                )
        return Metrics(**figures)

    def _measured(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}
