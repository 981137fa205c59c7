"""Statistics of each query's k nearest coreset rows, LID among them."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.base.threads import HELPERS
from suplid_ros.scoring.kernels import has_twin

Statistic = Literal["lid", "distance", "mean"]

# Cosines made at once: few enough to stay in the cache, where they are read again.
CHUNK = {"cpu": 2**21, "cuda": 2**24}
FEWEST_FOR_HALF = 200  # With fewer neighbours, float16 cosines put the LID out by over 0.5%.
ALIGNMENT = 64  # A GPU's quickest matrix products need rows of such a length.
FLAT = 1e-6  # Bounds the LID where all k neighbours are equally far.
_selecting = ThreadPoolExecutor(HELPERS)


class Search:
    """A search among unit `rows` for the k smallest of gap = bias - gain * cosine."""

    def __init__(
        self,
        rows: Tensor,
        gain: Tensor | float,
        bias: Tensor | float,
        k: int,
        statistic: Statistic,
        skip_nearest: bool = False,
    ) -> None:
        dtype = torch.float16 if rows.is_cuda and k >= FEWEST_FOR_HALF else rows.dtype
        self._count = len(rows)
        self._rows = F.pad(rows.to(dtype), (0, 0, 0, -len(rows) % ALIGNMENT))
        # Nearer than rounding can tell apart counts as that near, which keeps the log finite.
        floor = -1e30 if statistic == "mean" else max(1e-6, torch.finfo(dtype).eps / 4)
        self._summarise = partial(
            summarise_nearest,
            gain=gain,
            bias=bias,
            k=k,
            statistic=statistic,
            skip_nearest=skip_nearest,
            floor=floor,
        )

    @staticmethod
    def by_distance(
        rows: Tensor,
        weights: Tensor | None,
        k: int,
        statistic: Statistic,
        skip_nearest: bool = False,
    ) -> "Search":
        """The gap is the squared distance from a unit query to weight * row."""
        k = min(k, len(rows) - skip_nearest)
        if weights is None:
            return Search(rows, 2.0, 2.0, k, statistic, skip_nearest)
        # A row lies between |w - 1| and w + 1 away, so the heaviest are never neighbours.
        reachable = weights <= weights.kthvalue(k + skip_nearest).values + 2
        rows, weights = rows[reachable], weights[reachable]
        return Search(rows, 2 * weights, 1 + weights**2, k, statistic, skip_nearest)

    @staticmethod
    def by_inner_product(rows: Tensor, weights: Tensor | None, k: int) -> "Search":
        """The gap is minus the inner product of a query and weight * row."""
        gain, bias = (1.0, 0.0) if weights is None else (weights, torch.zeros_like(weights))
        return Search(rows, gain, bias, min(k, len(rows)), "mean")

    def __call__(self, queries: Tensor) -> Tensor:
        chunk = max(1, CHUNK.get(queries.device.type, CHUNK["cuda"]) // len(self._rows))
        parts = queries.to(self._rows.dtype).split(chunk)
        cosines = ((part @ self._rows.T)[:, : self._count] for part in parts)
        return torch.cat([self._summarise(part) for part in cosines])


@has_twin
def summarise_nearest(
    cosines: Tensor,
    gain: Tensor | float,
    bias: Tensor | float,
    k: int,
    statistic: Statistic,
    skip_nearest: bool,
    floor: float,
) -> Tensor:
    """A statistic of each row's k smallest gaps, after the very smallest if that is skipped.

    Overwrites `cosines`.
    """
    if isinstance(gain, Tensor):
        gaps = -_largest(cosines.float().mul_(gain).sub_(bias), k + skip_nearest)
    else:  # The order is then the cosines' own, so only the k that are kept need converting.
        gaps = bias - gain * _largest(cosines, k + skip_nearest).float()
    gaps = gaps.clamp_(min=floor)
    if statistic == "lid":
        return lid(gaps, skip_nearest)
    values = gaps.sqrt() if statistic == "distance" else gaps
    return (values.sum(1) - skip_nearest * values.amin(1)) / k


def lid(squared_distances: Tensor, skip_nearest: bool = False) -> Tensor:
    """The local intrinsic dimensionality about a point, from its neighbours' squared distances.

        LID = -k / sum(log(r_i / r_k)), for i from 1 to k

    r_i is the distance to the i-th nearest neighbour. A point far from all of them sees them at
    about one distance, and so gets a high LID. Each row is one point's, in any order.

    This is the maximum-likelihood estimate of Amsaleg et al., 2015,
    https://doi.org/10.1145/2783258.2783405.
    """
    logs = (squared_distances.amax(1, keepdim=True) / squared_distances).log() / 2
    total = logs.sum(1) - skip_nearest * logs.amax(1)
    return (logs.shape[1] - skip_nearest) / total.clamp(min=FLAT)


def _largest(values: Tensor, k: int) -> Tensor:
    if values.device.type != "cpu":
        return values.topk(k, sorted=False).values
    # NumPy's vectorised selection is four times quicker, but has no threads of its own.
    own, *others = np.array_split(values.numpy(), min(HELPERS, torch.get_num_threads()))
    running = [_selecting.submit(part.partition, -k) for part in others]
    own.partition(-k)
    for job in running:
        job.result()
    return values[:, -k:]
