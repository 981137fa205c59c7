"""Average features and per-pixel values over each superpixel."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.scoring.kernels import has_twin
from suplid_ros.scoring.types import Line, Lines, Pooled


def mean_by_label(planes: Tensor, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each label's mean of C x H x W `planes` (count x C), and its number of pixels."""
    values = torch.cat([planes.flatten(1), torch.ones_like(planes[:1]).flatten(1)])
    index = labels.flatten().long().expand_as(values)
    totals = values.new_zeros(len(values), count).scatter_add_(1, index, values)
    return (totals[:-1] / totals[-1].clamp(min=1)).T, totals[-1]


@has_twin
def pool_grid(features: Tensor, planes: Tensor, labels: Tensor, cell: int, lines: Lines) -> Pooled:
    """`pool` for grid superpixels, which stay within the 3 x 3 cells about their own."""
    rows, columns = labels.shape[0] // cell, labels.shape[1] // cell
    own = torch.arange(rows * columns, device=labels.device)
    corners = ((torch.stack([own // columns, own % columns]) - 1) * cell).clamp(min=0)
    means = _mean_features(features, labels, corners, 3 * cell, lines)
    return Pooled(means, *mean_by_label(planes, labels, len(own)))


def pool(features: Tensor, planes: Tensor, labels: Tensor, count: int, lines: Lines) -> Pooled:
    """Each superpixel's mean of `features` and of `planes`, and its number of pixels.

    `features` is h x w x D. They count as upsampled along `lines` to the size of `labels`.
    """
    index = labels.flatten().long().expand(2, -1)
    pixels = torch.cartesian_prod(*(torch.arange(n, device=labels.device) for n in labels.shape)).T
    corners = pixels.new_zeros(2, count).scatter_reduce_(
        1, index, pixels, "amin", include_self=False
    )
    reach = int((pixels - corners.gather(1, index)).max()) + 1
    means = _mean_features(features, labels, corners, reach, lines)
    return Pooled(means, *mean_by_label(planes, labels, count))


def _mean_features(
    features: Tensor, labels: Tensor, corners: Tensor, reach: int, lines: Lines
) -> Tensor:
    """Mean features of superpixels that lie within `reach` pixels of their 2 x N `corners`.

    Upsampling and averaging are both linear, so the mean is a weighted sum of the few feature
    cells under its superpixel, and the upsampled features are never made.
    """
    (top, fy, tall), (left, fx, wide) = (
        _sources(size, cells, reach, line, labels.device)
        for size, cells, line in zip(labels.shape, features.shape[:2], lines, strict=True)
    )
    count, device = corners.shape[1], labels.device
    first_row, first_column = top[corners[0]], left[corners[1]]
    origins = (torch.arange(count, device=device) * tall - first_row) * wide - first_column
    slots = (F.embedding(labels, origins[:, None])[..., 0] + top[:, None] * wide + left).flatten()
    weights = torch.zeros(count * tall * wide + wide + 1, device=device)
    for down, vertical in ((0, 1 - fy), (wide, fy)):
        for across, horizontal in ((0, 1 - fx), (1, fx)):
            weights[down + across :].scatter_add_(0, slots, vertical.outer(horizontal).flatten())

    height, width, depth = features.shape
    rows = (first_row[:, None] + torch.arange(tall, device=device)).clamp(max=height - 1)
    columns = (first_column[:, None] + torch.arange(wide, device=device)).clamp(max=width - 1)
    cells = (rows[:, :, None] * width + columns[:, None, :]).flatten(1)
    shares = weights[: cells.numel()].view_as(cells)
    table = features.reshape(-1, depth).float()
    shares = shares / shares.sum(1, keepdim=True).clamp(min=0.5)
    return F.embedding_bag(cells, table, per_sample_weights=shares, mode="sum")


def _sources(
    size: int, cells: int, reach: int, line: Line, device: torch.device
) -> tuple[Tensor, Tensor, int]:
    """On one axis: each pixel's feature cell, its share of the next, and the cells in `reach`."""
    source = (torch.arange(size, device=device) * line.scale + line.offset).clamp(0, cells - 1)
    return source.long(), source.frac(), min(math.ceil(reach * line.scale) + 2, cells + 1)
