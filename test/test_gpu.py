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
    with torch.no_grad(), NoUploads():
        score, *_ = detector.compute(torch.empty(100, 180, 3, dtype=torch.uint8, device="meta"))
    assert score.shape == (100, 180)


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
