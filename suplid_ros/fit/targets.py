"""A view's labels, at the resolutions that the heads work at."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.datasets.legends import membership
from suplid_ros.datasets.synthesis.view import OUTLIER, ROADWORKS, View
from suplid_ros.images.pixels import Pixels, Size
from suplid_ros.models.head import CELLS

PURITY = 0.9  # The share of a patch that one label must cover.


class ClassSamples(NamedTuple):
    patches: Tensor  # n x 3 x width
    allowed: Tensor  # n x C, bool: the classes that each may be.


def sample_patches(
    view: View, patches: Tensor, class_names: Sequence[str], quota: int, generator: torch.Generator
) -> ClassSamples:
    """Up to `quota` patches that have one label, with rare labels favoured."""
    height, width = patches.shape[:2]
    fine = cv2.resize(view.ids, (4 * width, 4 * height), interpolation=cv2.INTER_NEAREST_EXACT)
    points = torch.from_numpy(fine.astype(np.int64)).view(height, 4, width, 4)
    points = points.transpose(1, 2).reshape(-1, 16)
    labels = points.mode(1).values
    allowed = torch.from_numpy(membership(view.legend, class_names))[labels]
    pure = (points == labels[:, None]).float().mean(1) > PURITY
    usable = (allowed.any(1) & pure).nonzero()[:, 0]
    if len(usable) > quota:
        rarity = labels.bincount()[labels[usable]].rsqrt()
        usable = usable[rarity.multinomial(quota, generator=generator)]
    return ClassSamples(patches.flatten(0, 1)[usable], allowed[usable])


class OutlierTargets(NamedTuple):
    """Each is patches x 2 CELLS^2, in the order of the outlier head's logits, as float16."""

    shares: Tensor  # How much of each cell an outlier covers, and how much roadworks do.
    weights: Tensor


def outlier_targets(view: View, patches: Size) -> OutlierTargets:
    def share(pixels: Pixels) -> Tensor:
        cells = patches[1] * CELLS, patches[0] * CELLS
        return torch.from_numpy(
            cv2.resize(pixels.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
        )

    roadworks = view.ids == ROADWORKS
    pasted = roadworks | (view.ids == OUTLIER)
    shares = torch.stack([share(pasted), share(roadworks)])
    # What has no label may be a real cone or animal, so nothing is learnt from it.
    known = share(pasted | view.where(bool)) > 0.5
    # A small thing has few cells, so each weighs more: up to 14 times as much as a normal one.
    crowding = F.avg_pool2d(shares, 4 * CELLS + 1, 1, 2 * CELLS)
    weights = known * (1 + 2 * shares / (crowding + 0.15))
    return OutlierTargets(
        *(F.pixel_unshuffle(part, CELLS).flatten(1).T.half() for part in (shares, weights))
    )
