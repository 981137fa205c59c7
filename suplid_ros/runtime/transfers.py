"""Move pixels between NumPy and a torch device."""

import numpy as np
import torch
from torch import Tensor

from suplid_ros.images.pixels import Pixels


def upload(rgb: Pixels, device: torch.device) -> Tensor:
    # torch takes neither read-only arrays nor negative strides, such as those of bgr[..., ::-1].
    return torch.from_numpy(np.require(rgb, requirements=["C", "W"])).to(device)


def download(tensor: Tensor) -> Pixels:
    if not tensor.is_cuda:
        return tensor.numpy()
    # Into pinned memory the copy is several times quicker, and torch reuses such blocks.
    return torch.empty_like(tensor, device="cpu", pin_memory=True).copy_(tensor).numpy()
