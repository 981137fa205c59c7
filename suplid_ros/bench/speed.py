"""Time each stage of the detector and the whole, beside the baselines, in one run."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import torch

from suplid_ros.base.progress import Progress, silent
from suplid_ros.bench.report import Report
from suplid_ros.bench.rivals import rivals
from suplid_ros.bench.timing import Timed, Timing, device_name, measure
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.stages import StageRecorder
from suplid_ros.images.pixels import Pixels
from suplid_ros.recordings.drive import FRAMES, draw_frame
from suplid_ros.runtime.transfers import upload
from suplid_ros.scoring import kernels


@torch.no_grad()
def bench(
    detector: Detector,
    sizes: Sequence[tuple[int, int]],
    seconds: float,
    with_baselines: bool,
    progress: Progress = silent,
) -> Report:
    """`sizes` are (width, height). Each timing gets about `seconds`."""
    device, model = detector.device, detector.model
    timings: dict[str, dict[str, Timing]] = {}
    for width, height in progress(sizes, "Timing", len(sizes)):
        rgb = cv2.resize(draw_frame(FRAMES - 1)[0], (width, height), interpolation=cv2.INTER_CUBIC)
        recordable = detector.embedder.graphable
        found = {
            name: measure(stage, device, seconds, recordable)
            for name, stage in _stages(detector, rgb).items()
        }
        detector.warm_up((height, width))
        for name, output in (("frame", "mask"), ("frame_overlay", "overlay")):
            found[name] = measure(partial(_detect, detector, rgb, output), device, seconds)
        if with_baselines:
            found |= {
                name: measure(rival, device, seconds)
                for name, rival in rivals(detector, rgb).items()
            }
        timings[f"{width}x{height}"] = found
        detector.runner.free_memory()

    return Report(
        device_name(device), model.name, kernels.run_on(device), detector.settings, timings
    )


def _detect(detector: Detector, rgb: Pixels, output: str) -> Any:
    return getattr(detector.detect(rgb), output)


def _stages(detector: Detector, rgb: Pixels) -> Timed:
    """Each of the detector's own stages, on this frame, and then all but the network."""
    frame, recorder = upload(rgb, detector.device), StageRecorder()
    detector.compute(frame, recorder)
    stages, settings = recorder.stages, detector.settings
    networks = {name: output for name, output in recorder.outputs.items() if "network" in name}
    idle = {
        "slic": settings.superpixels == "none",
        "outliers": not settings.outlier_share,
        "refinement": not settings.refine,
    }
    busy = {
        name: stage for name, stage in stages.items() if not idle.get(name.removeprefix("far_"))
    }
    return busy | {
        "slic_and_pooling": lambda: (stages["slic"](), stages["pooling"]()),
        "scoring": lambda: detector.compute(frame, StageRecorder(**networks)),
    }
