"""The HTML pages of `suplid run` and `suplid scan`."""

import base64
from typing import Any

import jinja2

from suplid_ros.recordings.photos import Photos
from suplid_ros.review.chart import score_chart
from suplid_ros.review.summary import Summary
from suplid_ros.stream.monitor import Monitor


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def render(template: str, **values: Any) -> bytes:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {"clock": clock, "base64": lambda data: base64.b64encode(data).decode()}
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages.get_template(template).render(values).encode(errors="backslashreplace")


def report_page(summary: Summary, monitor: Monitor) -> bytes:
    detector = monitor.detector
    in_use = {"model": detector.model.name, "device": detector.device}
    return render(
        "report.html",
        summary=summary,
        title=summary.recording.path.resolve().name,
        timed=not isinstance(summary.recording, Photos),
        chart=score_chart(summary, detector.settings.threshold),
        settings=detector.settings.values() | in_use | monitor.settings.values(),
    )
