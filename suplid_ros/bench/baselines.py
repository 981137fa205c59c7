"""What the benchmark races against: the paper's recipe, and stock libraries."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from skimage.segmentation import slic
from torch import Tensor

from suplid_ros.images.pixels import Pixels
from suplid_ros.models.base import Normaliser, Prediction
from suplid_ros.models.dinov2 import PATCH
from suplid_ros.scoring.neighbours import lid
from suplid_ros.scoring.resampling import resize, smooth

ROWS_AT_ONCE, CHANNELS_AT_ONCE = 16384, 64  # Only so that a 4K frame fits in memory.


def paper_recipe(
    rgb: Pixels,
    prediction: Prediction,
    depth: int,
    weighted_rows: Tensor,
    k: int,
    align_corners: bool,
) -> Tensor:
    """SupLID written plainly: scikit-image's SLIC, full-size features, `cdist` and a sort."""
    size = rgb.shape[0], rgb.shape[1]
    cut = slic(
        rgb / rgb.max(),
        rgb[..., 0].size // 200,
        compactness=1,
        sigma=3,
        start_label=0,
        enforce_connectivity=False,
    )
    labels = torch.from_numpy(cut).to(weighted_rows.device).flatten()
    sizes = labels.bincount().clamp(min=1)

    def mean(planes: Tensor) -> Tensor:
        return (
            planes.new_zeros(len(sizes), len(planes)).index_add_(0, labels, planes.flatten(1).T)
            / sizes[:, None]
        )

    features = prediction.features[..., :depth].permute(2, 0, 1).float()
    embeddings = torch.cat(
        [mean(resize(part, size, align_corners)) for part in features.split(CHANNELS_AT_ONCE)], 1
    )
    confidence = mean(resize(prediction.logits, size, align_corners).logsumexp(0, keepdim=True))[
        :, 0
    ]
    parts = F.normalize(embeddings).split(ROWS_AT_ONCE)
    radii = torch.cat(
        [torch.cdist(part, weighted_rows).sort().values[:, 1 : k + 1] for part in parts]
    )
    guidance = -k / (radii / radii[:, -1:]).log().sum(1)
    return smooth((-guidance * confidence.clamp(min=1e-6))[labels].view(1, *size))[0]


def lid_by_topk(embeddings: Tensor, rows: Tensor, k: int) -> Tensor:
    cosines = torch.cat(
        [(part @ rows.T).topk(k, sorted=False).values for part in embeddings.split(ROWS_AT_ONCE)]
    )
    return lid((2 - 2 * cosines).clamp(min=1e-6))


def faiss_search(rows: Tensor, k: int) -> Callable[[Tensor], Tensor] | None:
    """LID by faiss's exact index, if there is a faiss for this device."""
    try:
        import faiss
    except ImportError:
        return None
    index: Any = faiss.IndexFlatIP(rows.shape[1])
    if rows.is_cuda:
        if not faiss.get_num_gpus():
            return None
        index = faiss.index_cpu_to_all_gpus(index, ngpu=1)
    index.add(rows.cpu().numpy())

    def search(embeddings: Tensor) -> Tensor:
        cosines = index.search(np.ascontiguousarray(embeddings.cpu()), k)[0]
        return lid((2 - 2 * torch.from_numpy(cosines)).clamp(min=1e-6)).to(rows.device)

    return search


def stock_dinov2() -> Any:
    """transformers' DINOv2 small in float32. Its weights are random, which costs the same."""
    from transformers import Dinov2Config, Dinov2Model

    return Dinov2Model(
        Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518, patch_size=PATCH)
    )


def stock_backbone(device: torch.device) -> Callable[[Tensor, int], object]:
    network, normalise = stock_dinov2().eval().to(device), Normaliser(device)
    return lambda rgb, input_size: network(normalise(rgb, input_size, PATCH))
