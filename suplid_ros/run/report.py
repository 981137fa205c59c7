"""The page that `suplid run` writes."""

from suplid_ros.base.pages import render
from suplid_ros.monitor.monitor import Monitor
from suplid_ros.recordings.photos import Photos
from suplid_ros.run.chart import score_chart
from suplid_ros.run.obstacle_marks import KIND, VERSION
from suplid_ros.run.summary import Summary


def report_page(summary: Summary, monitor: Monitor) -> bytes:
    detector, recording = monitor.detector, summary.recording
    in_use = {"model": detector.model.name, "device": detector.device}
    obstacles = {approach.id: approach.boxes for approach in summary.approaches.shown}
    return render(
        "run/report.html",
        summary=summary,
        title=recording.name,
        timed=not isinstance(recording, Photos),
        chart=score_chart(summary, detector.settings.threshold),
        settings=detector.settings.values() | in_use | monitor.settings.values(),
        data={
            "kind": KIND,
            "version": VERSION,
            "recording": recording.name,
            "obstacles": obstacles,
        },
    )
