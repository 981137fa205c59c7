"""The report's timeline of scores, as coordinates for an SVG."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suplid_ros.run.summary import Summary

CHART_WIDTH, CHART_HEIGHT = 1000, 180
MARK_SIZE = 19


class Bar(NamedTuple):
    x: float
    y: float
    finding: int  # The gravest in its slice of time.


class Label(NamedTuple):
    at: float
    value: float


class Mark(NamedTuple):
    number: int
    x: float
    y: float


@dataclass(frozen=True)
class Chart:
    width: float  # Of a bar.
    bars: list[Bar]
    gaps: list[float]  # Where frames could not be scored.
    threshold: float
    levels: list[Label]  # Scores, up the side.
    ticks: list[Label]  # Seconds, along the bottom.
    marks: list[Mark]  # The moments that have pictures.


def score_chart(summary: Summary, threshold: float) -> Chart:
    """Bars of the highest score in each slice of time, so that no peak is lost in a long drive."""
    seconds, peaks = np.array(summary.seconds), np.array(summary.peaks)
    step = float(np.median(np.diff(seconds))) if len(seconds) > 1 else 0
    start, span = seconds.min(), np.ptp(seconds) + (step if step > 0 else 1)
    width = max(2.0, CHART_WIDTH * step / span if step > 0 else CHART_WIDTH / len(seconds))
    slices = ((seconds - start) / span * CHART_WIDTH / width).round().astype(int)
    highest = np.full(slices.max() + 1, -np.inf)
    np.fmax.at(highest, slices, peaks)
    gravest = np.zeros(len(highest), np.uint8)
    np.maximum.at(gravest, slices, np.array(summary.findings))
    top = 1.1 * max(highest.max(), threshold, 1)

    def y(score: float) -> float:
        return round(CHART_HEIGHT * (1 - max(score, 0) / top), 1)

    return Chart(
        width=width,
        bars=[
            Bar(round(i * width, 1), y(score), int(gravest[i]))
            for i, score in enumerate(highest)
            if score > -np.inf
        ],
        gaps=[round(i * width, 1) for i in np.unique(slices[np.isnan(peaks)])],
        threshold=y(threshold),
        levels=[Label(y(level), level) for level in range(0, int(top) + 1, 1 + int(top) // 6)],
        ticks=[Label(share * CHART_WIDTH, start + share * span) for share in np.linspace(0, 1, 6)],
        marks=_apart(
            Mark(number, (moment.seconds - start) / span * CHART_WIDTH + width / 2, y(moment.score))
            for number, moment in enumerate(summary.moments, 1)
        ),
    )


def _apart(marks: Iterable[Mark]) -> list[Mark]:
    """Less those that would be written over an earlier one."""
    kept: list[Mark] = []
    for mark in marks:
        if all(max(abs(mark.x - other.x), abs(mark.y - other.y)) > MARK_SIZE for other in kept):
            kept.append(mark)
    return kept
