"""CIE Lab, in which distance follows perceived difference of colour."""

import torch
from torch import Tensor

from suplid_ros.images.pixels import Size
from suplid_ros.scoring.kernels import has_twin
from suplid_ros.scoring.resampling import resize


@has_twin
def resized_lab(rgb: Tensor, size: Size) -> Tensor:
    """An H x W x 3 uint8 sRGB frame as 3 x `size` Lab planes, under D65 white."""
    srgb = resize(rgb.permute(2, 0, 1).float(), size).contiguous() / 255
    r, g, b = torch.where(srgb > 0.04045, _power((srgb + 0.055) / 1.055, 2.4), srgb / 12.92)
    x = _lab_curve((0.412453 * r + 0.357580 * g + 0.180423 * b) / 0.95047)
    y = _lab_curve(0.212671 * r + 0.715160 * g + 0.072169 * b)
    z = _lab_curve((0.019334 * r + 0.119193 * g + 0.950227 * b) / 1.08883)
    return torch.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def _lab_curve(t: Tensor) -> Tensor:
    return torch.where(t > 0.008856, _power(t, 1 / 3), 7.787 * t + 16 / 116)


def _power(base: Tensor, exponent: float) -> Tensor:
    return base.log().mul_(exponent).exp_()  # Quicker than pow on a CPU.
