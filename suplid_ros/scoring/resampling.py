"""Bilinear resizing and Gaussian smoothing of C x H x W planes."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.images.pixels import Size
from suplid_ros.scoring.types import Line, Lines

RESIZED_AT_ONCE = {False: 2**20, True: 2**26}  # Values, on a CPU and on a GPU.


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
    """uint8, `size`: which plane is highest once they are all resized. The first wins a tie."""
    count, height, _ = planes.shape
    wide = resize(planes.contiguous(), (height, size[1]), align_corners)
    down = resize(torch.eye(height, device=planes.device)[None], (size[0], height), align_corners)
    # torch's argmax is slow on a CPU, so the top plane's rank is found as a maximum.
    ranks = torch.arange(count, 0, -1, dtype=planes.dtype, device=planes.device)[:, None, None]
    bands = []
    for rows in down[0].split(max(1, RESIZED_AT_ONCE[planes.is_cuda] // (count * size[1]))):
        band = rows.expand(count, -1, -1) @ wide
        bands.append(torch.eq(band, band.amax(0), out=band).mul_(ranks).amax(0).byte())
    return count - torch.cat(bands)


def tile_maxima(plane: Tensor, side: int) -> Tensor:
    """The highest value in each square of that side. Those at the far edges may be smaller."""
    # An axis at a time is many times quicker on a CPU than max_pool2d.
    for axis in (0, 1):
        whole, rest = plane.tensor_split([plane.shape[axis] // side * side], axis)
        plane = whole.unflatten(axis, (whole.shape[axis] // side, side)).amax(axis + 1)
        if rest.numel():
            plane = torch.cat([plane, rest.amax(axis, keepdim=True)], axis)
    return plane


def any_above(plane: Tensor, level: float, size: Size) -> Tensor:
    """bool, of a smaller `size`: whether any pixel that a place overlaps is above `level`."""
    # As adaptive_max_pool2d, which takes milliseconds on a CPU.
    above = (plane > level).view(torch.uint8)
    for small in size:
        side, places = len(above), torch.arange(small, device=plane.device)
        first, last = places * side // small, ((places + 1) * side - 1) // small
        rows = (first + torch.arange(side // small + 2, device=plane.device)[:, None]).minimum(last)
        above = above.index_select(0, rows.flatten()).unflatten(0, rows.shape).amax(0)
        above = above.T.contiguous()
    return above.view(torch.bool)
