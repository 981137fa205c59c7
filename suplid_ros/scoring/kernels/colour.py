"""Resize a frame and convert it to Lab in one pass."""

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = 256


@triton.jit
def _taps(i, size, source_size):
    """The two source pixels either side of pixel i, and the second one's share."""
    at = tl.maximum((i.to(tl.float32) + 0.5) * (source_size * 1.0 / size) - 0.5, 0.0)
    first = tl.minimum(at.to(tl.int32), source_size - 1)
    return first, tl.minimum(first + 1, source_size - 1), at - first


@triton.jit
def _linear_channel(upper, lower, x0, x1, fx, fy, ok):
    above = tl.load(upper + 3 * x0, ok, 0) * (1 - fx) + tl.load(upper + 3 * x1, ok, 0) * fx
    below = tl.load(lower + 3 * x0, ok, 0) * (1 - fx) + tl.load(lower + 3 * x1, ok, 0) * fx
    c = (above * (1 - fy) + below * fy) / 255
    return tl.where(c > 0.04045, tl.exp(2.4 * tl.log((c + 0.055) / 1.055)), c / 12.92)


@triton.jit
def _lab_curve(t):
    return tl.where(t > 0.008856, tl.exp(tl.log(tl.maximum(t, 1e-6)) / 3), 7.787 * t + 16 / 116)


@triton.jit(do_not_specialize=["H", "W", "h", "w"])
def _resized_lab(rgb, lab, H, W, h, w, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    ok = i < h * w
    y0, y1, fy = _taps(i // w, h, H)
    x0, x1, fx = _taps(i % w, w, W)
    upper, lower = rgb + 3 * W * y0, rgb + 3 * W * y1
    r = _linear_channel(upper, lower, x0, x1, fx, fy, ok)
    g = _linear_channel(upper + 1, lower + 1, x0, x1, fx, fy, ok)
    b = _linear_channel(upper + 2, lower + 2, x0, x1, fx, fy, ok)
    x = _lab_curve((0.412453 * r + 0.357580 * g + 0.180423 * b) / 0.95047)
    y = _lab_curve(0.212671 * r + 0.715160 * g + 0.072169 * b)
    z = _lab_curve((0.019334 * r + 0.119193 * g + 0.950227 * b) / 1.08883)
    tl.store(lab + i, 116 * y - 16, ok)
    tl.store(lab + h * w + i, 500 * (x - y), ok)
    tl.store(lab + 2 * h * w + i, 200 * (y - z), ok)


def resized_lab(rgb: Tensor, size: tuple[int, int]) -> Tensor:
    lab = torch.empty(3, *size, device=rgb.device)
    programs = triton.cdiv(size[0] * size[1], BLOCK)
    _resized_lab[(programs,)](rgb.contiguous(), lab, *rgb.shape[:2], *size, BLOCK)
    return lab
