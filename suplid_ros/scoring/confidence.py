"""How sure a classifier is, from its C x ... logits. Every measure is high for known things."""

import math
from collections.abc import Callable

import torch
from torch import Tensor


def energy(logits: Tensor) -> Tensor:
    """S = log sum(exp(logit)), over the classes (Liu et al., 2020)."""
    return logits.logsumexp(0)


def msp(logits: Tensor) -> Tensor:
    """S = max(p), the largest of the softmax probabilities p."""
    return (max_logit(logits) - energy(logits)).exp()


def max_logit(logits: Tensor) -> Tensor:
    """S = max(logit)."""
    return logits.amax(0)


def kl(logits: Tensor) -> Tensor:
    """S = -mean(log p), which is KL(uniform || p) up to a constant."""
    return energy(logits) - logits.mean(0)


def entropy(logits: Tensor) -> Tensor:
    """S = 1 + sum(p log p) / log C: one minus the entropy, as a share of its highest value."""
    logs = logits.log_softmax(0)
    return 1 + (logs.exp() * logs).sum(0) / math.log(max(len(logits), 2))


def none(logits: Tensor) -> Tensor:
    """S = 1, which leaves the score to the coreset alone."""
    return torch.ones_like(logits[0])


MEASURES: dict[str, Callable[[Tensor], Tensor]] = {
    measure.__name__: measure for measure in (energy, msp, max_logit, kl, entropy, none)
}
UNBOUNDED = ("energy", "max_logit")  # These are logits, so they can be negative.
