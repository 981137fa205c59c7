"""Move pixels between NumPy and a torch device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from suplid_ros.images.pixels import Pixels


def upload(rgb: Pixels, device: torch.device) -> Tensor:
    # torch takes neither read-only arrays nor negative strides, such as those of bgr[..., ::-1].
    return torch.from_numpy(np.require(rgb, requirements=["C", "W"])).to(device)


def upload_all(frames: Sequence[Pixels], device: torch.device) -> Tensor:
    """Frames of one size, as a stack."""
    return upload(frames[0][None] if len(frames) == 1 else np.stack(frames), device)


def download(tensor: Tensor) -> Pixels:
    if not tensor.is_cuda:
        return tensor.numpy()
    # Into pinned memory the copy is several times quicker, and torch reuses such blocks.
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True).copy_(tensor).numpy()
