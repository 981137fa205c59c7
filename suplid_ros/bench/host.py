"""Time all that is not the network or scoring: through the API, `suplid run` and the node."""

import copy
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from suplid_ros.bench.stream import monitor_step, world_step
from suplid_ros.bench.timing import Timing, measure, timing_of
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.stages import Scored
from suplid_ros.images.pixels import Pixels, Size, size_of
from suplid_ros.recordings.opening import open_recording
from suplid_ros.recordings.video_writer import writing_video
from suplid_ros.run.results import run_recording
from suplid_ros.runtime.transfers import upload
from suplid_ros.settings.stream import StreamSettings

BUSY = 3, 10  # Rows and columns of regions in a busy frame.
FRAMES_A_SECOND = 120  # In the video for `run`, for each second that a timing is given.


def host_timings(
    detector: Detector, rgb: Pixels, scored: Scored, seconds: float, with_node: bool
) -> dict[str, Timing]:
    """`scored` is the detector's for this frame. Each row is for an empty and a busy one."""
    device, timings = detector.device, {"copy": measure(rgb.copy, detector.device, seconds)}
    timings["world_20_objects"] = measure(world_step(), device, seconds)
    for name, instant in instant_detectors(detector, scored).items():
        for output in ("mask", "overlay"):
            timings[f"host_{output}_{name}"] = measure(
                partial(read_result, instant, rgb, output), device, seconds
            )
        timings[f"host_objects_{name}"] = measure(monitor_step(instant, rgb), device, seconds)
        timings[f"host_run_{name}"] = time_run(instant, rgb, seconds)
        if with_node:
            timings |= node_timings(f"host_node_{{}}_{name}", instant, rgb, seconds)
    return timings


def read_result(detector: Detector, rgb: Pixels, output: str) -> Any:
    return getattr(detector.detect(rgb), output)


def instant_detectors(detector: Detector, scored: Scored) -> dict[str, Detector]:
    """Copies that take no time to score, and always find nothing, or always 30 regions."""
    _, edge, _ = levels = detector.flagging.levels
    bumps = upload(_bumps(size_of(scored.score)), detector.device)
    empty = scored.score.clamp(max=edge - 0.1)
    busy = empty.maximum(edge + bumps * (levels.threshold - edge + 1))
    return {
        name: _always(detector, scored._replace(score=score))
        for name, score in (("empty", empty), ("busy", busy))
    }


def time_run(detector: Detector, rgb: Pixels, seconds: float) -> Timing:
    """For each frame of an H.264 video that pans, with the masks and the overlay video written."""
    count = max(2, round(FRAMES_A_SECOND * seconds))
    with tempfile.TemporaryDirectory() as name:
        video, output = Path(name) / "drive.mp4", Path(name) / "results"
        with writing_video(video) as writer:
            for index in range(count):
                writer.add(np.roll(rgb, 3 * index, 1), index / 30)

        def run() -> None:
            run_recording(
                open_recording(video),
                output,
                detector.settings,
                StreamSettings(),
                overwrite=True,
                make_detector=lambda _: detector,
            )

        return measure(run, detector.device, seconds).each_of(count)


def node_timings(row: str, detector: Detector, rgb: Pixels, seconds: float) -> dict[str, Timing]:
    """From the camera to each output, over DDS. `row` has a {} for the output's name."""
    from suplid_ros.bench.node import time_node

    trips = time_node(detector, rgb, 2 * seconds)
    return {row.format(output): timing_of(t, detector.device) for output, t in trips.items()}


def _always(detector: Detector, scored: Scored) -> Detector:
    def score_all(frames: Sequence[Pixels], *_: Any) -> list[Scored]:
        return [scored] * len(frames)

    instant = copy.copy(detector)
    vars(instant).update(score_all=score_all, warm_up=lambda size: None)
    return instant


def _bumps(size: Size) -> Pixels:
    """1 on each of 30 ovals of mixed sizes in the frame's lower half, and far below 0 elsewhere."""
    random, canvas = np.random.default_rng(0), np.full(size, -1000, np.float32)
    tall, wide = size[0] / 2 / BUSY[0], size[1] / BUSY[1]
    for row, column in np.ndindex(BUSY):
        centre = (column + 0.5) * wide, size[0] / 2 + (row + 0.5) * tall
        sides = min(tall, wide) * random.uniform(0.2, 0.8, 2)
        cv2.ellipse(canvas, (centre, sides.tolist(), random.uniform(0, 180)), (1,), -1)
    return canvas
