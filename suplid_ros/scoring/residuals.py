"""The steps between a transformer's matrix products, which a GPU does best in few passes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.scoring import kernels
from suplid_ros.scoring.kernels import has_twin


@has_twin
def add_and_norm(
    tokens: Tensor, branch: Tensor, weight: Tensor, bias: Tensor, epsilon: float
) -> Tensor:
    """Adds `branch` to the contiguous n x C `tokens` in place, and gives their layer norm."""
    return F.layer_norm(tokens.add_(branch), tokens.shape[1:], weight, bias, epsilon)


def linear_gelu(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """GELU(inputs weight^T + bias). The fused form on a GPU is GELU's tanh approximation."""
    if kernels.run_on(inputs.device):
        return torch._addmm_activation(bias, inputs, weight.T, use_gelu=True)
    return F.gelu(F.linear(inputs, weight, bias))
