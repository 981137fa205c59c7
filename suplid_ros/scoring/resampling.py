"""Bilinear resizing and Gaussian smoothing of C x H x W planes."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.images.pixels import Size
from suplid_ros.scoring.types import Line, Lines


def resize(planes: Tensor, size: Size, align_corners: bool = False) -> Tensor:
    return F.interpolate(planes[None], size, mode="bilinear", align_corners=align_corners)[0]


def source_lines(size: Size, source_size: Sequence[int], align_corners: bool) -> Lines:
    """Where `resize` reads each pixel of a picture of `size` from."""

    def line(side: int, source: int) -> Line:
        if align_corners:
            return Line((source - 1) / max(side - 1, 1), 0.0)
        return Line(source / side, (source / side - 1) / 2)

    return Lines(line(size[0], source_size[0]), line(size[1], source_size[1]))


def smooth(planes: Tensor) -> Tensor:
    """The 7 x 7 Gaussian of sigma 1 that the SupLID authors apply to every score map."""
    taps = (-0.5 * torch.arange(-3, 4, device=planes.device) ** 2).softmax(0)
    planes = F.pad(
        planes, (3, 3, 3, 3), mode="reflect" if min(planes.shape[1:]) > 3 else "replicate"
    )
    for axis in (1, 2):
        # Shifted sums are several times quicker on a CPU than a one-channel convolution.
        shifts = planes.unfold(axis, len(taps), 1).unbind(-1)
        planes = shifts[0] * taps[0]
        for shifted, tap in zip(shifts[1:], taps[1:], strict=True):
            planes.addcmul_(shifted, tap)
    return planes


def upsampled_argmax(planes: Tensor, size: Size, align_corners: bool) -> Tensor:
    """uint8, `size`: which plane is highest once they are all resized."""
    best = torch.zeros(size, dtype=torch.uint8, device=planes.device)
    top = resize(planes[:1].contiguous(), size, align_corners)[0]
    for index in range(1, len(planes)):  # One at a time, so that memory does not grow with C.
        plane = resize(planes[index : index + 1].contiguous(), size, align_corners)[0]
        best = torch.maximum(best, (plane > top).to(torch.uint8).mul_(index))
        top = torch.maximum(top, plane)
    return best
