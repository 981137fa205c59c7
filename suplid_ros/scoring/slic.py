"""Grid SLIC: each pixel chooses among the centres of the nine nearest grid cells.

SLIC is Achanta et al., 2012, https://doi.org/10.1109/TPAMI.2012.120.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.scoring.kernels import has_twin

UNREACHABLE = 1e12


@has_twin
def slic(lab: Tensor, cell: int, compactness: float, rounds: int) -> Tensor:
    """Label each pixel of 3 x H x W Lab planes with its centre's cell, counted row by row.

    `cell` divides H and W. The distance is |colour|^2 + (compactness * |position| / cell)^2.
    """
    rows, columns = lab.shape[1] // cell, lab.shape[2] // cell
    cells = rows * columns
    # Positions are relative to the pixel's own cell, which keeps float32 exact on large frames.
    along = (torch.arange(cell, device=lab.device) - (cell - 1) / 2) * (compactness / cell)
    positions = torch.stack(torch.meshgrid(along, along, indexing="ij")).view(1, 2, -1)
    colours = lab.view(3, rows, cell, columns, cell).permute(1, 3, 0, 2, 4).reshape(cells, 3, -1)
    ones = torch.ones_like(colours[:, :1])
    pixels = torch.cat([colours, positions.expand(cells, -1, -1), ones], 1)

    around = torch.arange(9, device=lab.device)
    down, across = around // 3 - 1, around % 3 - 1
    shifts = F.pad(torch.stack([down, across], 1) * float(compactness), (3, 0))
    own = torch.arange(cells, device=lab.device)[:, None]
    row, column = own // columns + down, own % columns + across
    inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    neighbours = torch.where(inside, row * columns + column, cells)  # One spare, empty cell.

    totals = F.pad(pixels.sum(2), (0, 0, 0, 1))
    for remaining in reversed(range(rounds)):
        counts = totals[:, 5:]
        centres = F.embedding(neighbours, totals[:, :5] / counts.clamp(min=1)) + shifts
        empty = F.embedding(neighbours, (counts == 0) * UNREACHABLE)
        # |p - c|^2 less |p|^2, which is the same for all nine, is one matrix product.
        constant = centres.square().sum(2, keepdim=True) + empty
        distances = torch.cat([-2 * centres, constant], 2) @ pixels
        if remaining:
            nearest = torch.eq(distances, distances.amin(1, keepdim=True), out=distances)
            sums = nearest @ pixels.mT
            sums[..., :5] -= sums[..., 5:] * shifts
            totals = torch.zeros_like(totals).index_add_(
                0, neighbours.flatten(), sums.flatten(0, 1)
            )
    labels = neighbours.gather(1, distances.min(1).indices).int()
    return labels.view(rows, columns, cell, cell).transpose(1, 2).reshape(lab.shape[1:])
