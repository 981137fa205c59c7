"""Train a head on patches from a frozen backbone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from suplid_ros.base.progress import Progress
from suplid_ros.models.head import Head
from suplid_ros.runtime.devices import fast_dtype

BATCH, EPOCHS, FEWEST_STEPS = 1024, 3, 200
LEARNING_RATE, WEIGHT_DECAY = 2e-3, 0.05
# Cross-entropy leaves the logits' level free, so the energy would differ by class for no reason.
# It is held to a target: higher for the backdrop, whose variety is endless and never in the way.
ENERGY_PENALTY, ENERGY_TARGET, BACKDROP_BONUS = 0.02, 10.0, 3.0
BACKDROP = ("building", "wall", "fence", "vegetation", "terrain", "sky")
PATCHES_PER_CLASS = 8000  # For the embedding's axes, so that road and sky do not take them all.


def train_head(
    patches: Tensor,
    allowed: Tensor,
    class_names: Sequence[str],
    device: torch.device,
    seed: int,
    progress: Progress,
) -> Head:
    """`patches` is n x 3 x width, and `allowed` n x C: the classes that each label covers."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        head = Head(patches.shape[2], len(class_names)).to(device)
        backdrop = torch.tensor([name in BACKDROP for name in class_names])
        targets = ENERGY_TARGET + BACKDROP_BONUS * (allowed & backdrop).any(1)
        _train_classifier(head.classifier, (patches, allowed, targets), device, progress)
        head = head.cpu().eval().requires_grad_(False)

        shuffled = torch.randperm(len(patches))
        groups = allowed[shuffled].byte().argmax(1)
        balanced = torch.cat(
            [shuffled[groups == group][:PATCHES_PER_CLASS] for group in groups.unique()]
        )
        _set_principal_axes(head.embedding, patches[balanced, -1].float())
        _set_principal_axes(head.appearance, patches[balanced, 0].float())
    return head


def _train_classifier(
    classifier: nn.Module, data: tuple[Tensor, ...], device: torch.device, progress: Progress
) -> None:
    steps = max(FEWEST_STEPS, EPOCHS * len(data[0]) // BATCH)
    optimiser = torch.optim.AdamW(classifier.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
    for _ in progress(range(steps), "Training", steps):
        batch = torch.randint(len(data[0]), (BATCH,))
        patches, allowed, targets = (column[batch].to(device) for column in data)
        with torch.autocast(
            device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16
        ):
            logits = classifier(patches.float()).float()
        energy = logits.logsumexp(1)
        # The cross-entropy of the summed probability of all the classes that the label covers.
        loss = energy - logits.masked_fill(~allowed, -1e4).logsumexp(1)
        optimiser.zero_grad()
        (loss + ENERGY_PENALTY * (energy - targets) ** 2).mean().backward()
        optimiser.step()
        schedule.step()


def _set_principal_axes(layer: nn.Linear, samples: Tensor) -> None:
    axes = torch.linalg.eigh(samples.T.cov()).eigenvectors.T[-layer.out_features :]
    layer.weight.copy_(axes)
    layer.bias.copy_(-axes @ samples.mean(0))
