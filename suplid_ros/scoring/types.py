"""The types that the torch steps and their kernels share."""

from typing import NamedTuple

from torch import Tensor


class Line(NamedTuple):
    """Along one axis, resizing reads pixel i from the source at scale * i + offset."""

    scale: float
    offset: float


class Lines(NamedTuple):
    down: Line
    across: Line


class Pooled(NamedTuple):
    """Means over each of N superpixels."""

    features: Tensor  # N x D
    planes: Tensor  # N x C
    sizes: Tensor  # N, in pixels.
