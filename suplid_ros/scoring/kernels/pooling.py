"""Pool features and planes, one superpixel a program."""

import triton
import triton.language as tl
from torch import Tensor

from suplid_ros.scoring.types import Lines, Pooled

DEPTH_BLOCK = 256
COLUMNS = 4  # Feature cells read at once.


@triton.jit
def _source(i, scale, offset, cells):
    return tl.minimum(tl.maximum(i * scale + offset, 0.0), cells - 1.0)


@triton.jit(do_not_specialize=["H", "W", "h", "w"])
def _pool(
    features, planes, labels, feature_means, plane_means, sizes,
    H, W, h, w, scale_y, offset_y, scale_x, offset_x,
    DEPTH: tl.constexpr, PLANES: tl.constexpr, CELL: tl.constexpr,
    COLUMNS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    own = tl.program_id(0)
    y = (own // (W // CELL) - 1) * CELL + tl.arange(0, 4 * CELL)
    x = (own % (W // CELL) - 1) * CELL + tl.arange(0, 4 * CELL)
    at = y[:, None] * W + x[None, :]
    within = tl.arange(0, 4 * CELL) < 3 * CELL
    inside = (within & (y >= 0) & (y < H))[:, None] & (within & (x >= 0) & (x < W))[None, :]
    is_mine = tl.load(labels + at, inside, -1) == own
    mine = is_mine.to(tl.float32)
    per_row, per_column = tl.sum(mine, 1), tl.sum(mine, 0)
    size = tl.sum(per_row)
    if tl.program_id(1) == 0:
        tl.store(sizes + own, size)
        for plane in tl.static_range(PLANES):
            values = tl.load(planes + plane * H * W + at, is_mine, 0.0)
            tl.store(plane_means + own * PLANES + plane, tl.sum(values) / tl.maximum(size, 1.0))

    # Only the feature cells under the superpixel's own bounding box are visited.
    sy, sx = _source(y, scale_y, offset_y, h), _source(x, scale_x, offset_x, w)
    row = tl.min(tl.where(per_row > 0, sy, 1e6)).to(tl.int32)
    last_row = tl.minimum(tl.max(tl.where(per_row > 0, sy, 0.0)).to(tl.int32) + 1, h - 1)
    first_column = tl.min(tl.where(per_column > 0, sx, 1e6)).to(tl.int32)
    last_column = tl.minimum(tl.max(tl.where(per_column > 0, sx, 0.0)).to(tl.int32) + 1, w - 1)
    d = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    totals = tl.zeros([COLUMNS, BLOCK], tl.float32)
    while row <= last_row:
        down = tl.sum(mine * tl.maximum(1 - tl.abs(sy - row), 0.0)[:, None], 0)
        start = first_column
        while start <= last_column:
            column = start + tl.arange(0, COLUMNS)[:, None]
            shares = tl.sum(tl.maximum(1 - tl.abs(sx[None, :] - column), 0.0) * down[None, :], 1)[
                :, None
            ]
            cells = features + (row * w + column).to(tl.int64) * DEPTH + d[None, :]
            totals += shares * tl.load(cells, (shares > 0) & (d < DEPTH)[None, :], 0.0)
            start += COLUMNS
        row += 1
    tl.store(
        feature_means + own.to(tl.int64) * DEPTH + d,
        tl.sum(totals, 0) / tl.maximum(size, 1.0),
        d < DEPTH,
    )


def pool_grid(features: Tensor, planes: Tensor, labels: Tensor, cell: int, lines: Lines) -> Pooled:
    count, (height, width, depth) = labels.numel() // cell**2, features.shape
    pooled = Pooled(
        planes.new_empty(count, depth),
        planes.new_empty(count, len(planes)),
        planes.new_empty(count),
    )
    _pool[count, triton.cdiv(depth, DEPTH_BLOCK)](
        features.contiguous(), planes.contiguous(), labels, *pooled, *labels.shape, height, width,
        *lines.down, *lines.across, depth, len(planes), cell, COLUMNS, DEPTH_BLOCK, num_warps=2,
    )  # fmt: skip
    return pooled
