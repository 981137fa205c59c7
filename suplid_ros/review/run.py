"""Score one recording into a folder of masks, overlays and a report."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import claim, move_in, refuse_foreign
from suplid_ros.base.progress import Progress, silent
from suplid_ros.base.scratch import PARTIAL, Scratch
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.topics import IMAGE_TOPICS
from suplid_ros.images.codecs import encode_mask
from suplid_ros.recordings.frames import Recording
from suplid_ros.review.frame_writer import INDEX, FrameWriter
from suplid_ros.review.pages import report_page
from suplid_ros.review.summary import Summary
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.stream.recorded import monitor_for, observe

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
) -> Summary:
    """Results move into `output` once they are whole. After Ctrl-C they cover the frames so far."""
    if unknown := set(bag_topics) - set(IMAGE_TOPICS):
        raise SuplidError(
            f"The node has no image topic {min(unknown)!r}. Choose from: {', '.join(IMAGE_TOPICS)}."
        )
    results = [output / name for name in RESULTS]
    # Without our index beside it, a masks/ folder is someone else's work, whatever the flags say.
    if not (output / INDEX).exists():
        refuse_foreign(results, "suplid run")
    claim(results, [recording.path, *settings.paths().values()], overwrite)
    monitor, summary = monitor_for(recording, make_detector(settings), stream), Summary(recording)

    with Scratch(output, PARTIAL) as draft:
        with ExitStack() as stack:
            write = FrameWriter(stack, draft, summary, overlays, bag_topics).write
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
