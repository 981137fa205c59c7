"""Share scores between nearby superpixels that look alike.

Colour pulls an outline in from the network's coarse grid, and appearance fills the object.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.images.pixels import Size
from suplid_ros.scoring.kernels import has_twin

REACH = 4  # In lattice cells, along each axis.
TEMPERATURE = 0.06
COLOUR_SIGMA = 4.0  # In Lab units.
SHUT_OUT = -1e6
BAND = 2**15  # Superpixels refined at once, which bounds the memory.


def refine(
    scores: Tensor,
    *,
    appearance: Tensor,
    colours: Tensor,
    sizes: Tensor,
    lattice: Size,
    rounds: int,
) -> Tensor:
    """Replace each score, `rounds` times, by a mean over the superpixels within REACH.

    The weights are the softmax of cos / TEMPERATURE - |Lab difference|^2 / (2 COLOUR_SIGMA^2),
    where cos is between the unit vectors in `appearance`. Empty superpixels give nothing.
    """
    colours = colours / COLOUR_SIGMA
    for _ in range(rounds):
        scores = share(scores, appearance, colours, sizes, lattice, REACH, TEMPERATURE)
    return scores


@has_twin
def share(
    scores: Tensor,
    appearance: Tensor,
    colours: Tensor,
    sizes: Tensor,
    lattice: Size,
    reach: int,
    temperature: float,
) -> Tensor:
    """One round, as attention from each tile of reach x reach cells to the 3 x 3 tiles about it."""
    # The logit is then one inner product, less a term that is the same along a softmax.
    present = (sizes > 0).float()[:, None]
    queries = torch.cat([appearance.float() / temperature, colours, torch.ones_like(present)], 1)
    keys = torch.cat([appearance.float(), colours, -0.5 * colours.square().sum(1, keepdim=True)], 1)

    def tiles(values: Tensor, margin: int) -> Tensor:
        below, beside = (margin + -side % reach for side in lattice)
        grid = F.pad(values.view(*lattice, -1), (0, 0, margin, beside, margin, below))
        side = reach + 2 * margin
        return grid.unfold(0, side, reach).unfold(1, side, reach).permute(0, 1, 3, 4, 2)

    along = torch.arange(3 * reach, device=scores.device)
    near = (along - along[reach : 2 * reach, None]).abs() <= reach
    window = torch.where(near[:, None, :, None] & near[None, :, None, :], 0, SHUT_OUT).view(
        reach**2, -1
    )
    parts = tiles(queries, 0), tiles(keys, reach), tiles(scores, reach), tiles(present, reach)
    bands = []
    for band in zip(
        *(part.split(max(1, BAND // (reach * lattice[1]))) for part in parts), strict=True
    ):
        query, key, value, there = (part.flatten(2, 3).flatten(0, 1) for part in band)
        logits = torch.baddbmm((1 - there.mT) * SHUT_OUT, query, key.mT).add_(window)
        bands.append(value.mT @ logits.softmax(2).mT)
    tiled = torch.cat(bands).view(*parts[0].shape[:4]).transpose(1, 2).flatten(2).flatten(0, 1)
    return tiled[: lattice[0], : lattice[1]].flatten()
