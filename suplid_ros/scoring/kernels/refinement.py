"""One round of refinement, a tile of superpixels a program."""

import torch
import triton
import triton.language as tl
from torch import Tensor

DEPTH_BLOCK = 32


@triton.jit(do_not_specialize=["rows", "columns"])
def _share(
    scores, appearance, colours, sizes, out, rows, columns, temperature,
    DEPTH: tl.constexpr, REACH: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    across = tl.cdiv(columns, REACH)
    top, left = tl.program_id(0) // across * REACH, tl.program_id(0) % across * REACH
    i, j = tl.arange(0, REACH * REACH), tl.arange(0, 16 * REACH * REACH)
    qy, qx = top + i // REACH, left + i % REACH
    ky, kx = top - REACH + j // (3 * REACH), left - REACH + j % (3 * REACH)
    query, key = qy * columns + qx, ky * columns + kx
    is_query = (qy < rows) & (qx < columns)
    is_key = (j < 9 * REACH * REACH) & (ky >= 0) & (ky < rows) & (kx >= 0) & (kx < columns)

    cosines = tl.zeros([REACH * REACH, 16 * REACH * REACH], tl.float32)
    for start in range(0, DEPTH, BLOCK):
        d = start + tl.arange(0, BLOCK)
        q = tl.load(
            appearance + query[:, None] * DEPTH + d[None, :],
            is_query[:, None] & (d < DEPTH)[None, :],
            0.0,
        )
        k = tl.load(
            appearance + key[None, :] * DEPTH + d[:, None],
            is_key[None, :] & (d < DEPTH)[:, None],
            0.0,
        )
        cosines += tl.dot(q.to(tl.float16), k.to(tl.float16))
    logits = cosines / temperature
    for c in tl.static_range(3):
        own, other = (
            tl.load(colours + 3 * query + c, is_query, 0.0),
            tl.load(colours + 3 * key + c, is_key, 0.0),
        )
        logits -= 0.5 * (own[:, None] - other[None, :]) * (own[:, None] - other[None, :])

    near = (tl.abs(qy[:, None] - ky[None, :]) <= REACH) & (
        tl.abs(qx[:, None] - kx[None, :]) <= REACH
    )
    logits = tl.where(near & (tl.load(sizes + key, is_key, 0.0) > 0)[None, :], logits, -1e6)
    weights = tl.exp(logits - tl.max(logits, 1)[:, None])
    total = tl.sum(weights * tl.load(scores + key, is_key, 0.0)[None, :], 1)
    tl.store(out + query, total / tl.sum(weights, 1), is_query)


def share(
    scores: Tensor,
    appearance: Tensor,
    colours: Tensor,
    sizes: Tensor,
    lattice: tuple[int, int],
    reach: int,
    temperature: float,
) -> Tensor:
    out = torch.empty_like(scores)
    tiles = triton.cdiv(lattice[0], reach) * triton.cdiv(lattice[1], reach)
    parts = (part.contiguous() for part in (scores, appearance, colours, sizes))
    _share[(tiles,)](
        *parts, out, *lattice, temperature, appearance.shape[1], reach, DEPTH_BLOCK, num_stages=1
    )
    return out
