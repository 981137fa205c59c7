"""The training loop that both heads use."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from suplid_ros.base.progress import Progress
from suplid_ros.runtime.devices import fast_dtype

LEARNING_RATE, WEIGHT_DECAY = 2e-3, 0.05


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds torch's own generator, and puts the caller's state back afterwards."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def optimise(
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
