"""A mask as run lengths, in COCO's order: down each column in turn, starting with a run of 0s."""

import numpy as np

from suplid_ros.images.pixels import Size
from suplid_ros.regions.components import Mask


def runs_of(mask: Mask) -> list[int]:
    pixels = mask.ravel("F")
    changes = np.flatnonzero(np.diff(pixels, prepend=False))
    return list(np.diff(changes, prepend=0, append=len(pixels)).tolist())


def mask_of(runs: list[int], size: Size) -> Mask:
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size, order="F")
