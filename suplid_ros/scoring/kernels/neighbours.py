"""Statistics of the k nearest rows with no sort: bisect for the k-th gap, then sum below it."""

import torch
import triton
import triton.language as tl
from torch import Tensor

# So many of a query's gaps stay in registers. Any more are read again at each step.
MOST_RESIDENT = 16384


@triton.jit
def _gaps(
    cosines, gain, bias, start, M, stride, floor, WEIGHTED: tl.constexpr, BLOCK: tl.constexpr
):
    j = start + tl.arange(0, BLOCK)
    cosine = tl.load(cosines + j, j < stride, 0.0).to(tl.float32)  # An even end loads in vectors.
    if WEIGHTED:
        gaps = tl.load(bias + j, j < M, 0.0) - tl.load(gain + j, j < M, 0.0) * cosine
    else:
        gaps = bias - gain * cosine
    return tl.where(j < M, tl.maximum(gaps, floor), float("inf"))


@triton.jit
def _highest(gaps, limit):
    return tl.max(tl.where(gaps <= limit, gaps, float("-inf")))


@triton.jit
def _shortfall(gaps, kth, STATISTIC: tl.constexpr):
    """How far each gap's term lies below the k-th's. Ties and all beyond it give 0."""
    gaps = tl.minimum(gaps, kth)
    if STATISTIC == "lid":
        shortfall = tl.log(kth / gaps) / 2
    elif STATISTIC == "distance":
        shortfall = tl.sqrt(kth) - tl.sqrt(gaps)
    else:
        shortfall = kth - gaps
    return shortfall


@triton.jit(do_not_specialize=["M", "k"])
def _summarise(
    cosines, gain, bias, out, M, stride, k, floor,
    STATISTIC: tl.constexpr, SKIP: tl.constexpr, WEIGHTED: tl.constexpr,
    BLOCK: tl.constexpr, BLOCKS: tl.constexpr,
):  # fmt: skip
    cosines += tl.program_id(0) * stride
    resident = _gaps(cosines, gain, bias, 0, M, stride, floor, WEIGHTED, BLOCK)
    nearest, high = tl.min(resident), _highest(resident, 1e30)
    for block in range(1, BLOCKS):
        gaps = _gaps(cosines, gain, bias, block * BLOCK, M, stride, floor, WEIGHTED, BLOCK)
        nearest, high = tl.minimum(nearest, tl.min(gaps)), tl.maximum(high, _highest(gaps, 1e30))

    # Stop at exactly k, or once the bracket is too narrow to move the result.
    low, found, steps = nearest, 0, 0
    while (found != k + SKIP) & (high - low > 5e-4 * (high - nearest)) & (steps < 28):
        middle = (low + high) / 2
        found = tl.sum((resident <= middle).to(tl.int32))
        for block in range(1, BLOCKS):
            gaps = _gaps(cosines, gain, bias, block * BLOCK, M, stride, floor, WEIGHTED, BLOCK)
            found += tl.sum((gaps <= middle).to(tl.int32))
        low, high = (
            tl.where(found < k + SKIP, middle, low),
            tl.where(found < k + SKIP, high, middle),
        )
        steps += 1

    kth = _highest(resident, high)
    for block in range(1, BLOCKS):
        gaps = _gaps(cosines, gain, bias, block * BLOCK, M, stride, floor, WEIGHTED, BLOCK)
        kth = tl.maximum(kth, _highest(gaps, high))
    total = tl.sum(_shortfall(resident, kth, STATISTIC)) - SKIP * _shortfall(
        nearest, kth, STATISTIC
    )
    for block in range(1, BLOCKS):
        gaps = _gaps(cosines, gain, bias, block * BLOCK, M, stride, floor, WEIGHTED, BLOCK)
        total += tl.sum(_shortfall(gaps, kth, STATISTIC))

    if STATISTIC == "lid":
        result = k / tl.maximum(total, 1e-6)
    elif STATISTIC == "distance":
        result = tl.sqrt(kth) - total / k
    else:
        result = kth - total / k
    tl.store(out + tl.program_id(0), result)


def summarise_nearest(
    cosines: Tensor,
    gain: Tensor | float,
    bias: Tensor | float,
    k: int,
    statistic: str,
    skip_nearest: bool,
    floor: float,
) -> Tensor:
    queries, rows = cosines.shape
    block = min(triton.next_power_of_2(rows), MOST_RESIDENT)
    out = torch.empty(queries, device=cosines.device)
    _summarise[(queries,)](
        cosines, gain, bias, out, rows, cosines.stride(0), k, floor,
        statistic, int(skip_nearest), isinstance(gain, Tensor),
        block, triton.cdiv(rows, block), num_warps=8 if block == MOST_RESIDENT else 4,
    )  # fmt: skip
    return out
