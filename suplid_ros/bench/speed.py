"""Time each stage of the detector and the whole, beside the baselines, in one run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress, silent
from suplid_ros.bench import baselines
from suplid_ros.bench.report import HEADLINE_SIZE
from suplid_ros.bench.timing import device_name, measure
from suplid_ros.detection.detector import Detector
from suplid_ros.images.pixels import Pixels
from suplid_ros.models.frozen import FrozenModel
from suplid_ros.recordings.drive import FRAMES, draw_frame
from suplid_ros.runtime.transfers import upload
from suplid_ros.scoring import kernels
from suplid_ros.scoring.neighbours import Search
from suplid_ros.scoring.refinement import refine
from suplid_ros.scoring.superpixels import grid_superpixels, superpixel_count

TOLERANCE = 0.005
Timed = dict[str, Callable[[], Any]]


@torch.no_grad()
def bench(
    detector: Detector,
    sizes: Sequence[tuple[int, int]],
    seconds: float,
    with_baselines: bool,
    progress: Progress = silent,
) -> dict[str, Any]:
    """`sizes` are (width, height). Each timing gets about `seconds`."""
    device, model = detector.device, detector.model
    timings: dict[str, dict[str, Any]] = {}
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
                for name, rival in _rivals(detector, rgb).items()
            }
        timings[f"{width}x{height}"] = found
        detector.runner.free_memory()

    report = {"device": device_name(device), "model": model.name, "triton": kernels.run_on(device)}
    headline = timings.get(HEADLINE_SIZE, {})
    for name, ours, theirs in (
        ("scoring", "scoring", "paper_scoring"),
        ("frame", "frame", "stock_frame"),
    ):
        if theirs in headline:
            report[f"{name}_speedup"] = headline[theirs]["median_ms"] / headline[ours]["median_ms"]
    return report | {"settings": detector.settings.values(), "sizes": timings}


def _detect(detector: Detector, rgb: Pixels, output: str) -> Any:
    return getattr(detector.detect(rgb), output)


def _stages(detector: Detector, rgb: Pixels) -> Timed:
    embedder, settings, size = detector.embedder, detector.settings, (rgb.shape[0], rgb.shape[1])
    frame = upload(rgb, detector.device)
    prediction = embedder.predict(frame)
    parts = embedder.embed(frame, prediction)
    scores = detector.scorer(parts.embeddings, parts.confidences[:, 0])
    stages: Timed = {
        "network": lambda: embedder.predict(frame),
        "slic": lambda: grid_superpixels(frame, superpixel_count(size, settings.N)),
        "slic_and_pooling": lambda: embedder.embed(frame, prediction),
        "guidance": lambda: detector.scorer(parts.embeddings, parts.confidences[:, 0]),
        "refinement": lambda: refine(scores, *parts.traits, settings.refine),
        "painting": lambda: embedder.paint(scores, parts, size),
        "scoring": lambda: detector.score(embedder.embed(frame, prediction), size),
    }
    idle = {"slic": settings.superpixels != "grid", "refinement": not settings.refine}
    return {name: stage for name, stage in stages.items() if not idle.get(name)}


def _rivals(detector: Detector, rgb: Pixels) -> Timed:
    """The baselines, once they have been seen to agree with us."""
    model, device, k = detector.model, detector.device, detector.scorer.k
    exact = {
        "guidance": "weighted",
        "confidence": "energy",
        "superpixels": "skimage",
        "refine": 0,
        "N": 0,
    }
    paper = Detector(
        **detector.settings.values() | exact | {"model": model, "coreset_file": detector.coreset}
    )
    stored = detector.coreset.rows.first(detector.settings.m)
    rows = F.normalize(stored.embeddings.float()).to(device)
    frame = upload(rgb, device)
    prediction = paper.embedder.predict(frame)

    def recipe() -> Tensor:
        weighted = rows * stored.weights.to(device)[:, None]
        return baselines.paper_recipe(
            rgb, prediction, rows.shape[1], weighted, k, model.align_corners
        )

    parts = paper.embedder.embed(frame, prediction)
    calibrated = paper.score(parts, (rgb.shape[0], rgb.shape[1]))
    _check("The paper's recipe", recipe(), calibrated * paper.scorer.spread + paper.scorer.median)

    embeddings = parts.embeddings[parts.sizes > 0]
    ours, theirs = Search.by_distance(rows, None, k, "lid"), baselines.faiss_search(rows, k)
    searches: Timed = {
        "lid": lambda: ours(embeddings),
        "lid_topk": lambda: baselines.lid_by_topk(embeddings, rows, k),
    }
    if theirs:
        searches["lid_faiss"] = lambda: theirs(embeddings)
    for name, search in searches.items():
        _check(name, search(), ours(embeddings))

    rivals: Timed = {**searches, "paper_scoring": recipe}
    if isinstance(model, FrozenModel):
        network = baselines.stock_backbone(device)
        rivals["stock_frame"] = lambda: (
            network(upload(rgb, device), paper.settings.input_size),
            (recipe() > 0).cpu(),
        )
    return rivals


def _check(name: str, theirs: Tensor, ours: Tensor) -> None:
    error = float(
        np.percentile(((theirs - ours).abs() / theirs.abs().clamp(min=1e-3)).cpu().numpy(), 99)
    )
    if not error <= TOLERANCE:
        raise SuplidError(
            f"{name} and our result differ by {error:.2%}, so no time is reported. "
            "Please report this."
        )
