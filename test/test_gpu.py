"""The GPU path. All but the first test need a GPU."""

import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from suplid_ros import Detector, SuplidError
from suplid_ros.coreset.taught import Taught
from suplid_ros.detection.result import Mounting
from suplid_ros.detection.stages import Scored
from suplid_ros.models.catalogue import BUNDLED
from suplid_ros.models.frozen import FittedModel
from suplid_ros.runtime.runner import GRAPHS_KEPT
from suplid_ros.scoring.guidance import make_measure

from making import horse, iou

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class NoUploads(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        on_host = [part for part in args if torch.is_tensor(part) and part.is_cpu and part.ndim]
        assert not on_host, f"{function} takes a tensor from the host"
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"guidance": "knn", "confidence": "entropy"},
        {"superpixels": "none"},
        {"guidance": "none", "superpixels": "none"},
    ],
)
def test_a_frame_neither_uploads_nor_reads_back_so_a_graph_can_hold_it(monkeypatch, settings):
    """Tensors on the meta device have no values, so any step that reads one back fails."""
    monkeypatch.setenv("SUPLID_TRITON", "0")
    detector = Detector(device="cpu", **settings)
    detector.embedder.model = FittedModel(BUNDLED / "streets", "", torch.device("meta"))
    rows = torch.empty(900, 128, device="meta")
    detector.scorer._measures = [
        make_measure(detector.settings.guidance, rows, None, None, None, 400)
    ]
    if not detector.embedder.per_pixel:
        examples = detector.coreset.rows.embeddings[:50]
        detector.taught = Taught(replace(detector.coreset, examples=examples), torch.device("meta"))
    for count in (1, 2):
        frames = torch.empty(count, 100, 180, 3, dtype=torch.uint8, device="meta")
        with torch.no_grad(), NoUploads():
            scored = detector.compute_all(frames)
        assert [each.score.shape for each in scored] == [(100, 180)] * count


@needs_gpu
@pytest.mark.parametrize("triton", ["0", "1"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"k": 10, "m": 10},
        {"k": 2000, "N": 40_000},
        {"N": 3},
        {"superpixels": "skimage"},
        {"superpixels": "none"},
    ]
    + [
        {"guidance": name}
        for name in ("weighted", "distance", "knn", "nnguide", "mahalanobis", "none")
    ],
)
def test_the_gpu_agrees_with_the_cpu_eagerly_and_in_a_graph(monkeypatch, triton, settings):
    monkeypatch.setenv("SUPLID_TRITON", triton)
    gpu, cpu = (Detector(device=device, input_size=896, **settings) for device in ("cuda", "cpu"))
    for index in (0, 15, 29):  # Eager, then recorded, then replayed.
        rgb = horse(index, 896)[0]
        assert np.abs(gpu.detect(rgb).score - cpu.detect(rgb).score).mean() < 0.05


@needs_gpu
def test_a_result_outlives_the_next_frame_and_the_cache_is_bounded():
    detector, (rgb, truth) = Detector(), horse(width=896)
    detector.warm_up(rgb.shape[:2])
    first = detector.detect(rgb)
    detector.detect(np.zeros_like(rgb))
    assert iou(first.mask, truth) > 0.6
    for width in range(300, 310):
        detector.warm_up((201, width))
    assert len(detector.runner._graphs) == GRAPHS_KEPT


@needs_gpu
def test_one_detector_runs_while_another_records():
    running, (rgb, truth) = Detector(), horse(width=896)
    recording = threading.Thread(target=Detector(k=200).warm_up, args=(rgb.shape[:2],))
    recording.start()
    while recording.is_alive():
        assert iou(running.detect(rgb).mask, truth) > 0.6


@needs_gpu
def test_running_out_of_memory_is_reported_and_survived():
    detector, rgb = Detector(), horse(width=896)[0]
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2**26) / total)
    try:
        with pytest.raises(SuplidError, match="out of memory"):
            detector.detect(cv2.resize(rgb, (8192, 8192)))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert detector.detect(rgb).regions


@needs_gpu
def test_a_batch_gives_each_frames_own_result_eagerly_and_in_a_graph():
    detector = Detector()
    for first in (0, 10, 20):
        frames = [horse(first + index, 896)[0] for index in range(detector.batch)]
        for rgb, scored in zip(frames, detector.score_all(frames), strict=True):
            assert iou(detector.result(rgb, scored).mask, detector.detect(rgb).mask) > 0.97


@needs_gpu
def test_a_graph_outlives_the_cache_of_position_embeddings():
    detector, rgb = Detector(), horse(width=896)[0]
    detector.warm_up(rgb.shape[:2])
    before = detector.detect(rgb).score
    detector.model.backbone._positions.cache_clear()
    torch.cuda.empty_cache()
    _ = [torch.full((2**20,), torch.nan, device="cuda") for _ in range(64)]
    assert (detector.detect(rgb).score == before).all()


@needs_gpu
def test_the_outputs_made_on_the_gpu_are_those_of_the_cpu():
    gpu, cpu, rgb = Detector(), Detector(device="cpu"), horse(width=896)[0]
    mounting = Mounting(0, np.indices(rgb.shape[:2])[0] > 420)
    theirs = gpu.detect(rgb, mounting=mounting)
    ours = cpu.result(rgb, Scored(*(part.cpu() for part in theirs.scored)), mounting)
    assert (theirs.regions, theirs.peak) == (ours.regions, ours.peak)
    for name in ("mask", "overlay", "heatmap", "classes"):
        assert (getattr(theirs, name) == getattr(ours, name)).mean() > 0.9999
