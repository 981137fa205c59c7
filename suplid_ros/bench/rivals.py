"""The baselines, set up on one frame and checked to give the detector's own results."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.bench import baselines
from suplid_ros.bench.timing import Timed
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.stages import StageRecorder
from suplid_ros.images.pixels import Pixels
from suplid_ros.models.frozen import FrozenModel
from suplid_ros.runtime.transfers import upload
from suplid_ros.scoring.neighbours import Search

TOLERANCE = 0.005


def rivals(detector: Detector, rgb: Pixels, own: StageRecorder) -> Timed:
    """The baselines, once seen to agree with us. `own` has recorded the detector on this frame."""
    model, device, k = detector.model, detector.device, detector.scorer.k
    exact = {
        "guidance": "weighted",
        "confidence": "energy",
        "superpixels": "skimage",
        "refine": 0,
        "outlier_share": 0,
        "far_share": 0,
        "N": 0,
    }
    paper = Detector(detector.settings, **exact, model=model, coreset_file=detector.coreset)
    stored = detector.coreset.rows.first(detector.settings.m)
    rows = F.normalize(stored.embeddings.float()).to(device)
    recorder = StageRecorder(network=own.outputs["network"])
    calibrated = paper.detect(rgb, recorder).scored.score
    prediction, segments = recorder.outputs["network"], recorder.outputs["pooling"]

    def recipe() -> Tensor:
        weighted = rows * stored.weights.to(device)[:, None]
        return baselines.paper_recipe(
            rgb, prediction, rows.shape[1], weighted, k, model.align_corners
        )

    _check("The paper's recipe", recipe(), calibrated * paper.scorer.spread + paper.scorer.median)

    embeddings = segments.embeddings[segments.sizes > 0]
    ours, theirs = Search.by_distance(rows, None, k, "lid"), baselines.faiss_search(rows, k)
    searches: Timed = {
        "lid": lambda: ours(embeddings),
        "lid_topk": lambda: baselines.lid_by_topk(embeddings, rows, k),
    }
    if theirs:
        searches["lid_faiss"] = lambda: theirs(embeddings)
    for name, search in searches.items():
        _check(name, search(), ours(embeddings))

    timed: Timed = {**searches, "paper_scoring": recipe}
    if isinstance(model, FrozenModel):
        network = baselines.stock_backbone(device)
        timed["stock_network"] = lambda: network(upload(rgb, device), paper.settings.input_size)
    return timed


def _check(name: str, theirs: Tensor, ours: Tensor) -> None:
    error = float(
        np.percentile(((theirs - ours).abs() / theirs.abs().clamp(min=1e-3)).cpu().numpy(), 99)
    )
    if not error <= TOLERANCE:
        raise SuplidError(
            f"{name} and our result differ by {error:.2%}, so no time is reported. "
            "Please report this."
        )
