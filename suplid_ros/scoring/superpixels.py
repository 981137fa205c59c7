"""Cut a frame into superpixels."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from suplid_ros.images.pixels import Size
from suplid_ros.scoring.colour import resized_lab
from suplid_ros.scoring.slic import slic

PIXELS_PER_SUPERPIXEL = 200
FEWEST_PIXELS_PER_SUPERPIXEL = 10
COMPACTNESS = 4.0
SLIC_ROUNDS = 3  # More changed no benchmark figure.


@dataclass(frozen=True)
class Superpixels:
    """A partition of the frame, numbered row by row along the lattice that seeded it."""

    labels: Tensor  # int32, H x W. Covers the whole frame, often at a lower resolution.
    lab: Tensor  # 3 x H x W, the colours at that resolution.
    lattice: Size

    @property
    def size(self) -> Size:
        return self.labels.shape[0], self.labels.shape[1]

    @property
    def count(self) -> int:
        """How many there are, with any that ended up empty."""
        return self.lattice[0] * self.lattice[1]


def superpixel_count(size: Size, wanted: int) -> int:
    pixels = size[0] * size[1]
    count = wanted or pixels // PIXELS_PER_SUPERPIXEL
    return max(1, min(count, pixels // FEWEST_PIXELS_PER_SUPERPIXEL))


def grid_superpixels(rgb: Tensor, count: int) -> Superpixels:
    """About `count` superpixels, found on a copy of the frame in which every cell is 8 or 4 px.

    The cost then follows the count and not the frame size, and one kernel serves every N.
    """
    height, width = rgb.shape[:2]
    side = math.sqrt(height * width / count)
    rows = min(max(1, round(height / side)), count)
    columns = max(1, round(count / rows))
    cell = 8 if side > 7 else 4
    lab = resized_lab(rgb, (rows * cell, columns * cell))
    return Superpixels(slic(lab, cell, COMPACTNESS, SLIC_ROUNDS), lab, (rows, columns))


def skimage_superpixels(rgb: Tensor, count: int) -> Superpixels:
    """The SupLID authors' own call of scikit-image, at full size on the CPU."""
    from skimage.segmentation import slic as skimage_slic  # Slow to import, and seldom needed.
    from skimage.util import regular_grid

    image = rgb.cpu().numpy().astype(float)
    height, width = image.shape[:2]
    labels = skimage_slic(
        image / max(image.max(), 1),
        n_segments=count,
        compactness=1,
        sigma=3,
        start_label=0,
        enforce_connectivity=False,
    )
    _, down, across = regular_grid((1, height, width), count)
    lattice = len(range(height)[down]), len(range(width)[across])
    on_device = torch.from_numpy(labels).to(rgb.device, torch.int32)
    return Superpixels(on_device, resized_lab(rgb, (height, width)), lattice)
