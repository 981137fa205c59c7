"""Train a head's classifier and its projections, on patches from a frozen backbone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from suplid_ros.base.progress import Progress
from suplid_ros.learning.optimising import optimise, seeded
from suplid_ros.learning.targets import ClassSamples
from suplid_ros.models.head import Head

BATCH, EPOCHS, FEWEST_STEPS = 1024, 3, 200
# Cross-entropy leaves the logits' level free, so the energy would differ by class for no reason.
# It is held to a target: higher for the backdrop, whose variety is endless and never in the way.
ENERGY_PENALTY, ENERGY_TARGET, BACKDROP_BONUS = 0.02, 10.0, 3.0
BACKDROP = ("building", "wall", "fence", "vegetation", "terrain", "sky", "undrivable")
PATCHES_PER_CLASS = 8000  # For the embedding's axes, so that road and sky do not take them all.
RULED_OUT = -1e4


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

    with seeded(seed, device):
        head = Head(patches.shape[2], len(class_names)).to(device)
        steps = max(FEWEST_STEPS, EPOCHS * len(patches) // BATCH)
        optimise(head.classifier, loss, steps, "Learning classes", progress)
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
