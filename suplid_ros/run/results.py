"""Score one recording into a folder of masks, overlays and a report."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import claim, move_in, refuse_foreign
from suplid_ros.base.progress import Progress, silent
from suplid_ros.base.scratch import PARTIAL, Scratch
from suplid_ros.detection.detector import Detector
from suplid_ros.images.codecs import encode_jpeg, encode_mask
from suplid_ros.monitor.monitor import Monitor
from suplid_ros.monitor.recorded import observe
from suplid_ros.outputs.table import OUTPUTS, Options
from suplid_ros.recordings.frames import Recording
from suplid_ros.run.frame_writer import INDEX, FrameWriter
from suplid_ros.run.report import report_page
from suplid_ros.run.summary import Summary
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.node import NodeSettings
from suplid_ros.settings.stream import StreamSettings

BODY = "body.png"
RESULTS = ("masks", "overlays", "overlay.mp4", "suplid.mcap", "report.html", BODY, INDEX)


def run_recording(
    recording: Recording,
    output: Path,
    settings: Settings,
    stream: StreamSettings,
    overwrite: bool = False,
    overlays: bool = True,
    bag_topics: Sequence[str] = (),
    progress: Progress = silent,
    make_detector: Callable[[Settings], Detector] = Detector,
    obstacle_height: float = NodeSettings.obstacle_height,
) -> Summary:
    """Results move into `output` once they are whole. After Ctrl-C they cover the frames so far."""
    if unknown := set(bag_topics) - set(OUTPUTS):
        raise SuplidError(
            f"The node has no topic {min(unknown)!r}. Choose from: {', '.join(OUTPUTS)}."
        )
    results = [output / name for name in RESULTS]
    # Without our index beside it, a masks/ folder is someone else's work, whatever the flags say.
    if not (output / INDEX).exists():
        refuse_foreign(results, "suplid run")
    claim(results, [recording.path, *settings.paths().values()], overwrite)
    monitor, summary = Monitor(make_detector(settings), stream), Summary(recording)

    with Scratch(output, PARTIAL) as draft:
        with ExitStack() as stack:
            options = Options(obstacle_height, encode_jpeg, monitor.detector.class_names)
            write = FrameWriter(stack, draft, summary, overlays, bag_topics, options).write
            try:
                observed = observe(recording, monitor)
                for frame, outcome in progress(observed, "Scoring", recording.expected_frames):
                    write(frame, outcome)
            except KeyboardInterrupt:
                # Part of a run must not replace earlier results.
                if not summary.scored or any(path.exists() for path in results):
                    raise
                summary.stopped_early = True
        summary.require_a_frame()
        (draft / "report.html").write_bytes(report_page(summary, monitor))
        if monitor.learnt_mask is not None:
            (draft / BODY).write_bytes(encode_mask(monitor.learnt_mask))
        move_in(draft, output, RESULTS)
    if summary.stopped_early:
        raise KeyboardInterrupt
    return summary
