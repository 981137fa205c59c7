"""Outlier exposure: train the head that tells pasted things from normal scenes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.base.progress import Progress
from suplid_ros.learning.features import read_features
from suplid_ros.learning.optimising import optimise, seeded
from suplid_ros.learning.targets import OutlierTargets
from suplid_ros.models.head import OutlierHead

VIEWS_AT_ONCE, EPOCHS, FEWEST_STEPS = 4, 2, 100
DROPOUT = 0.2
# The targets stop short of 0 and 1, which holds a normal cell's logit near -7.6.
LOWEST, HIGHEST = 0.0005, 0.9905


class Exposure(NamedTuple):
    """One view. Its features stay on disk, so that memory does not grow with the views."""

    features: Path
    targets: OutlierTargets


def train_outlier_head(
    views: Sequence[Exposure], width: int, device: torch.device, seed: int, progress: Progress
) -> OutlierHead:
    """Binary cross-entropy on the share of each cell that is covered."""

    def loss() -> Tensor:
        chosen = [views[index] for index in torch.randint(len(views), (VIEWS_AT_ONCE,))]
        # A view's patches all lose the same features, which is far quicker than a draw for each.
        patches = torch.cat(
            [
                read_features(view.features).flatten(0, 1).to(device)
                * F.dropout(torch.ones(3, width, device=device), DROPOUT)
                for view in chosen
            ]
        )
        shares, weights = (
            torch.cat([part.float() for part in column]).to(device)
            for column in zip(*(view.targets for view in chosen), strict=True)
        )
        losses = F.binary_cross_entropy_with_logits(
            head(patches).float(),
            LOWEST + (HIGHEST - LOWEST) * shares,
            weights,
            reduction="sum",
        )
        return losses / weights.sum().clamp(min=1)

    with seeded(seed, device):
        head = OutlierHead(width).to(device)
        steps = max(FEWEST_STEPS, EPOCHS * len(views) // VIEWS_AT_ONCE)
        optimise(head, loss, steps, "Learning outliers", progress)
    return head.cpu().eval().requires_grad_(False)
