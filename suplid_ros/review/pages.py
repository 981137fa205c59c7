"""The HTML pages of `suplid run` and `suplid scan`."""

import base64
from typing import Any

import jinja2
import numpy as np

from suplid_ros.detection.detector import Detector
from suplid_ros.recordings.photos import Photos
from suplid_ros.review.summary import Summary

CHART_WIDTH, CHART_HEIGHT = 1000, 180


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def render(template: str, **values: Any) -> bytes:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {"clock": clock, "base64": lambda data: base64.b64encode(data).decode()}
    return pages.get_template(template).render(values).encode(errors="replace")


def report_page(summary: Summary, detector: Detector) -> bytes:
    return render(
        "report.html",
        summary=summary,
        title=summary.recording.path.resolve().name,
        timed=not isinstance(summary.recording, Photos),
        chart=_chart(summary, detector.settings.threshold),
        settings=detector.settings.values()
        | {"model": detector.model.name, "device": detector.device},
    )


def _chart(summary: Summary, threshold: float) -> dict[str, Any]:
    """Bars of the highest score in each slice of time, so that no peak is lost in a long drive."""
    seconds, peaks = np.array(summary.seconds), np.array(summary.peaks)
    step = float(np.median(np.diff(seconds))) if len(seconds) > 1 else 0
    start, span = seconds.min(), np.ptp(seconds) + (step if step > 0 else 1)
    width = max(2.0, CHART_WIDTH * step / span if step > 0 else CHART_WIDTH / len(seconds))
    slices = ((seconds - start) / span * CHART_WIDTH / width).round().astype(int)
    highest = np.full(slices.max() + 1, -np.inf)
    np.fmax.at(highest, slices, peaks)
    top = 1.1 * max(highest.max(), threshold, 1)

    def y(score: float) -> float:
        return round(CHART_HEIGHT * (1 - max(score, 0) / top), 1)

    return {
        "width": width,
        "bars": [
            (round(i * width, 1), y(score), score > threshold)
            for i, score in enumerate(highest)
            if score > -np.inf
        ],
        "gaps": [round(i * width, 1) for i in np.unique(slices[np.isnan(peaks)])],
        "threshold": y(threshold),
        "levels": [(y(level), level) for level in range(0, int(top) + 1, 1 + int(top) // 6)],
        "ticks": [(share * CHART_WIDTH, start + share * span) for share in np.linspace(0, 1, 6)],
        "marks": [
            ((moment.seconds - start) / span * CHART_WIDTH + width / 2, y(moment.score))
            for moment in summary.moments
        ],
    }
