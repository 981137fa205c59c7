"""Train a head on a frozen backbone: its classifier, its projections and its outlier head."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from suplid_ros.base.progress import Progress
from suplid_ros.fit.features import read_features
from suplid_ros.fit.targets import ClassSamples, OutlierTargets
from suplid_ros.models.head import Head, OutlierHead
from suplid_ros.runtime.devices import fast_dtype

BATCH, EPOCHS, FEWEST_STEPS = 1024, 3, 200
# Cross-entropy leaves the logits' level free, so the energy would differ by class for no reason.
# It is held to a target: higher for the backdrop, whose variety is endless and never in the way.
ENERGY_PENALTY, ENERGY_TARGET, BACKDROP_BONUS = 0.02, 10.0, 3.0
BACKDROP = ("building", "wall", "fence", "vegetation", "terrain", "sky", "undrivable")
PATCHES_PER_CLASS = 8000  # For the embedding's axes, so that road and sky do not take them all.
RULED_OUT = -1e4
VIEWS_AT_ONCE, OUTLIER_EPOCHS, FEWEST_OUTLIER_STEPS = 4, 2, 100
DROPOUT = 0.2
# The targets stop short of 0 and 1, which holds a normal cell's logit near -7.6.
LOWEST, HIGHEST = 0.0005, 0.9905
LEARNING_RATE, WEIGHT_DECAY = 2e-3, 0.05


def train_head(
    samples: ClassSamples,
    class_names: Sequence[str],
    device: torch.device,
    seed: int,
    progress: Progress,
) -> Head:
    patches, allowed = samples
    backdrop = torch.tensor([name in BACKDROP for name in class_names], device=device)

    def loss() -> Tensor:
        batch = torch.randint(len(patches), (BATCH,))
        logits = head.classifier(patches[batch].to(device).float()).float()
        permitted = logits.masked_fill(~allowed[batch].to(device), RULED_OUT)
        energy = logits.logsumexp(1)
        target = ENERGY_TARGET + BACKDROP_BONUS * backdrop[permitted.argmax(1)]
        # The cross-entropy of the summed probability of all the classes that the label covers.
        cross_entropy = energy - permitted.logsumexp(1)
        return (cross_entropy + ENERGY_PENALTY * (energy - target) ** 2).mean()

    with _seeded(seed, device):
        head = Head(patches.shape[2], len(class_names)).to(device)
        steps = max(FEWEST_STEPS, EPOCHS * len(patches) // BATCH)
        _optimise(head.classifier, loss, steps, "Learning classes", progress)
        head = head.cpu().eval().requires_grad_(False)
        balanced = _balanced(head, samples)
    _set_principal_axes(head.embedding, patches[balanced, -1].float())
    _set_principal_axes(head.appearance, patches[balanced, 0].float())
    return head


def _balanced(head: Head, samples: ClassSamples) -> Tensor:
    """The indices of a like number of each class. The head picks where a label allows several."""
    logits = torch.cat([head.classifier(part.float()) for part in samples.patches.split(8 * BATCH)])
    classes = logits.masked_fill(~samples.allowed, RULED_OUT).argmax(1)
    shuffled = torch.randperm(len(classes))
    return torch.cat(
        [shuffled[classes[shuffled] == label][:PATCHES_PER_CLASS] for label in classes.unique()]
    )


def _set_principal_axes(layer: nn.Linear, samples: Tensor) -> None:
    axes = torch.linalg.eigh(samples.T.cov()).eigenvectors.T[-layer.out_features :]
    layer.weight.copy_(axes)
    layer.bias.copy_(-axes @ samples.mean(0))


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

    with _seeded(seed, device):
        head = OutlierHead(width).to(device)
        steps = max(FEWEST_OUTLIER_STEPS, OUTLIER_EPOCHS * len(views) // VIEWS_AT_ONCE)
        _optimise(head, loss, steps, "Learning outliers", progress)
    return head.cpu().eval().requires_grad_(False)


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds torch's own generator, and puts the caller's state back afterwards."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def _optimise(
    network: nn.Module, loss: Callable[[], Tensor], steps: int, title: str, progress: Progress
) -> None:
    """AdamW on a one-cycle schedule. Each call of `loss` draws its own batch."""
    device = next(network.parameters()).device
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
    in_bfloat16 = fast_dtype(device) == torch.bfloat16
    for _ in progress(range(steps), title, steps):
        with torch.autocast(device.type, torch.bfloat16, enabled=in_bfloat16):
            value = loss()
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        schedule.step()
