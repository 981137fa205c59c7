"""A residual sum and its layer norm in one pass over memory, a few tokens a program."""

import torch
import triton
import triton.language as tl
from torch import Tensor

ROWS = 4


@triton.jit(do_not_specialize=["count"])
def _add_and_norm(
    tokens, branch, weight, bias, out, count, epsilon,
    WIDTH: tl.constexpr, BLOCK: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, BLOCK)[None, :]
    at, inside = row * WIDTH + column, (row < count) & (column < WIDTH)
    total = tl.load(tokens + at, inside, 0.0).to(tl.float32)
    total += tl.load(branch + at, inside, 0.0).to(tl.float32)
    tl.store(tokens + at, total, inside)

    centred = tl.where(inside, total - tl.sum(total, 1)[:, None] / WIDTH, 0.0)
    normed = centred * tl.rsqrt(tl.sum(centred * centred, 1)[:, None] / WIDTH + epsilon)
    gain = tl.load(weight + column, column < WIDTH, 0.0).to(tl.float32)
    shift = tl.load(bias + column, column < WIDTH, 0.0).to(tl.float32)
    tl.store(out + at, normed * gain + shift, inside)


def add_and_norm(
    tokens: Tensor, branch: Tensor, weight: Tensor, bias: Tensor, epsilon: float
) -> Tensor:
    out, (count, width) = torch.empty_like(tokens), tokens.shape
    # Triton's interpreter has no bfloat16, and only a CPU's branch differs in type.
    parts = tokens, branch.to(tokens.dtype).contiguous(), weight, bias, out
    _add_and_norm[(triton.cdiv(count, ROWS),)](
        *parts, count, epsilon, width, triton.next_power_of_2(width), ROWS
    )
    return out
