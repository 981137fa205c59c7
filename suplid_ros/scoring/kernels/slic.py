"""Grid SLIC. Each cell sums its pixels for each of its nine centres, and each centre gathers."""

import torch
import triton
import triton.language as tl
from torch import Tensor

CELLS_PER_PROGRAM, CENTRES_PER_PROGRAM = 8, 32
FIELDS = 8  # L, a, b, y, x and a count, padded to a power of two.


@triton.jit(do_not_specialize=["rows", "columns"])
def _assign(
    lab, centres, sums, labels, rows, columns, compactness,
    CELL: tl.constexpr, CELLS: tl.constexpr, FIRST: tl.constexpr, LAST: tl.constexpr,
):  # fmt: skip
    """Give each pixel to the nearest of nine centres. Positions are relative to a cell's middle."""
    own = tl.program_id(0) * CELLS + tl.arange(0, CELLS)[:, None]
    ok = own < rows * columns
    row, column = own // columns, own % columns
    pixel = tl.arange(0, CELL * CELL)[None, :]
    at = (row * CELL + pixel // CELL) * columns * CELL + column * CELL + pixel % CELL
    plane = rows * columns * CELL * CELL
    c0, c1, c2 = (
        tl.load(lab + at, ok, 0.0),
        tl.load(lab + plane + at, ok, 0.0),
        tl.load(lab + 2 * plane + at, ok, 0.0),
    )
    y = (pixel // CELL - (CELL - 1) / 2) * (compactness / CELL)
    x = (pixel % CELL - (CELL - 1) / 2) * (compactness / CELL)

    best = tl.full([CELLS, CELL * CELL], float("inf"), tl.float32)
    slot = tl.full([CELLS, CELL * CELL], 4, tl.int32)
    if not FIRST:
        for j in tl.static_range(9):
            r, c = row + (j // 3 - 1), column + (j % 3 - 1)
            inside = ok & (r >= 0) & (r < rows) & (c >= 0) & (c < columns)
            centre = centres + (r * columns + c) * 8
            d0 = c0 - tl.load(centre, inside, 1e9)
            d1 = c1 - tl.load(centre + 1, inside, 0.0)
            d2 = c2 - tl.load(centre + 2, inside, 0.0)
            dy = y - (j // 3 - 1) * compactness - tl.load(centre + 3, inside, 0.0)
            dx = x - (j % 3 - 1) * compactness - tl.load(centre + 4, inside, 0.0)
            distance = d0 * d0 + d1 * d1 + d2 * d2 + dy * dy + dx * dx
            slot = tl.where(distance < best, j, slot)
            best = tl.minimum(distance, best)
    if LAST:
        tl.store(labels + at, own + (slot // 3 - 1) * columns + slot % 3 - 1, ok)
    else:
        for j in range(9):  # Unrolled, these 54 sums take Triton 3.9 some 15 s to build.
            mine = (slot == j).to(tl.float32)
            total = sums + (own * 9 + j) * 8
            tl.store(total, tl.sum(mine * c0, 1)[:, None], ok)
            tl.store(total + 1, tl.sum(mine * c1, 1)[:, None], ok)
            tl.store(total + 2, tl.sum(mine * c2, 1)[:, None], ok)
            tl.store(total + 3, tl.sum(mine * (y - (j // 3 - 1) * compactness), 1)[:, None], ok)
            tl.store(total + 4, tl.sum(mine * (x - (j % 3 - 1) * compactness), 1)[:, None], ok)
            tl.store(total + 5, tl.sum(mine, 1)[:, None], ok)


@triton.jit(do_not_specialize=["rows", "columns"])
def _move_centres(sums, centres, rows, columns, CENTRES: tl.constexpr):
    """Each centre becomes the mean of its pixels. One without pixels is parked far away."""
    own = tl.program_id(0) * CENTRES + tl.arange(0, CENTRES)[:, None]
    field = tl.arange(0, 8)[None, :]
    total = tl.zeros([CENTRES, 8], tl.float32)
    for j in tl.static_range(9):
        r, c = own // columns + (j // 3 - 1), own % columns + (j % 3 - 1)
        inside = (r >= 0) & (r < rows) & (c >= 0) & (c < columns) & (field < 6)
        total += tl.load(sums + ((r * columns + c) * 9 + 8 - j) * 8 + field, inside, 0.0)
    count = tl.sum(tl.where(field == 5, total, 0.0), 1)[:, None]
    mean = tl.where(count > 0, total / tl.maximum(count, 1.0), 1e9)
    tl.store(centres + own * 8 + field, mean, own < rows * columns)


def slic(lab: Tensor, cell: int, compactness: float, rounds: int) -> Tensor:
    rows, columns = lab.shape[1] // cell, lab.shape[2] // cell
    cells = rows * columns
    centres, sums = lab.new_empty(cells, FIELDS), lab.new_empty(cells, 9, FIELDS)
    labels = torch.empty(lab.shape[1:], dtype=torch.int32, device=lab.device)
    for done in range(rounds + 1):
        if done:
            _move_centres[(triton.cdiv(cells, CENTRES_PER_PROGRAM),)](
                sums, centres, rows, columns, CENTRES_PER_PROGRAM
            )
        _assign[(triton.cdiv(cells, CELLS_PER_PROGRAM),)](
            lab, centres, sums, labels, rows, columns, float(compactness),
            cell, CELLS_PER_PROGRAM, done == 0, done == rounds, num_warps=2,
        )  # fmt: skip
    return labels
