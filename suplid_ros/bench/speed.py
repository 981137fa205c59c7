"""Time each stage of the detector and the whole, beside the baselines, in one run."""

import logging
from collections.abc import Container, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import torch
from torch import Tensor

from suplid_ros.base.interpreter import has_ros
from suplid_ros.base.progress import Progress, silent
from suplid_ros.bench.host import host_timings, node_timings, read_result, time_run
from suplid_ros.bench.report import Report
from suplid_ros.bench.rivals import rivals
from suplid_ros.bench.stream import monitor_step
from suplid_ros.bench.timing import Timed, Timing, device_name, measure
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.stages import StageRecorder
from suplid_ros.images.pixels import Pixels, size_of
from suplid_ros.recordings.drive import FRAMES, draw_frame
from suplid_ros.runtime.transfers import upload
from suplid_ros.scoring import kernels


class Plan(NamedTuple):
    sizes: Sequence[tuple[int, int]]  # Width, then height.
    seconds: float  # For each timing.
    baselines_at: Container[tuple[int, int]]
    with_node: bool


@torch.no_grad()
def bench(detector: Detector, plan: Plan, progress: Progress = silent) -> Report:
    if plan.with_node and not has_ros():
        logging.getLogger(__name__).info("No ROS is sourced, so the node is not timed.")
        plan = plan._replace(with_node=False)
    timings: dict[str, dict[str, Timing]] = {}
    for size in progress(plan.sizes, "Timing", len(plan.sizes)):
        rgb = cv2.resize(draw_frame(FRAMES - 1)[0], size, interpolation=cv2.INTER_CUBIC)
        timings[f"{size[0]}x{size[1]}"] = _time_frame(
            detector, rgb, plan, size in plan.baselines_at
        )
        detector.runner.free_memory()
    device = detector.device
    return Report(
        device_name(device), detector.model.name, kernels.run_on(device), detector.settings, timings
    )


def _time_frame(detector: Detector, rgb: Pixels, plan: Plan, baselines: bool) -> dict[str, Timing]:
    device, seconds, recorder = detector.device, plan.seconds, StageRecorder()
    frame = upload(rgb, device)
    scored = detector.compute(frame, recorder)
    found = {
        name: measure(stage, device, seconds, detector.embedder.graphable)
        for name, stage in _stages(detector, frame, recorder).items()
    }
    detector.warm_up(size_of(rgb))
    found["frame"] = measure(partial(read_result, detector, rgb, "mask"), device, seconds)
    if device.type == "cuda":  # On a CPU these would all be the network's time over again.
        found |= _on_a_gpu(detector, rgb, plan)
    found |= host_timings(detector, rgb, scored, seconds, plan.with_node)
    for name, rival in rivals(detector, rgb, recorder).items() if baselines else ():
        found[name] = measure(rival, device, seconds)
    return found


def _on_a_gpu(detector: Detector, rgb: Pixels, plan: Plan) -> dict[str, Timing]:
    device, seconds = detector.device, plan.seconds
    whole = partial(detector.compute, upload(rgb, device))
    found = {
        "graph": measure(whole, device, seconds, detector.embedder.graphable),
        "frame_overlay": measure(partial(read_result, detector, rgb, "overlay"), device, seconds),
        "frame_objects": measure(monitor_step(detector, rgb), device, seconds),
        "run": time_run(detector, rgb, 4 * seconds),
    }
    if plan.with_node:
        found |= node_timings("camera_to_{}", detector, rgb, seconds)
    return found


def _stages(detector: Detector, frame: Tensor, recorder: StageRecorder) -> Timed:
    """Each of the stages that was recorded, and then all but the network."""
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
