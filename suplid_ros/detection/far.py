"""The far pass: a second, closer look at the end of the road, where obstacles are small.

The window is chosen, cut and put back with tensor indices, and its size depends on the frame's
size alone. So nothing waits for the GPU, and the pass is part of the frame's one CUDA graph.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.images.pixels import Size, size_of
from suplid_ros.scoring.resampling import resize

HEIGHT, WIDTH, ZOOM = 1 / 3, 1 / 2, 2  # The window's share of the frame, and its enlargement.
FAR_END = 0.015  # The road's far end is its topmost part of this share.
ABOVE = 0.35  # The share of the window that lies above that end.
FEWEST_PATCHES = 20  # With less road than this, the window is in the middle of the frame.
STEPS = 6  # It moves in such parts of its own size, so that it holds still from frame to frame.
FADE = 0.06  # The width of its soft edge, as a share of its height.


class Window(NamedTuple):
    """The frame's rows and columns that the far pass looks at."""

    rows: Tensor
    columns: Tensor

    def corners(self) -> Tensor:
        return torch.stack([self.rows[0], self.rows[-1], self.columns[0], self.columns[-1]])

    def of(self, picture: Tensor) -> Tensor:
        return picture.index_select(0, self.rows).index_select(1, self.columns)


def far_window(road: Tensor, size: Size) -> Window:
    """`road` is h x w: 1 where the model sees road, and 0 elsewhere."""
    down, across = ((torch.arange(n, device=road.device) + 0.5) / n for n in road.shape)
    so_far = road.sum(1).cumsum(0)
    y = ((so_far < FAR_END * so_far[-1]).sum() + 0.5) / len(road)
    far_end = (road * (down <= y + 1.5 / len(road))[:, None]).sum(0)
    x = (far_end * across).sum() / far_end.sum().clamp(min=1)

    def span(centre: Tensor, share: float, before: float, side: int) -> Tensor:
        length = max(1, round(share * side))
        start = torch.where(so_far[-1] >= FEWEST_PATCHES, centre, 0.5) / share - before
        start = ((start * STEPS).round() * length / STEPS).long().clamp(0, side - length)
        return start + torch.arange(length, device=road.device)

    return Window(span(y, HEIGHT, ABOVE, size[0]), span(x, WIDTH, 0.5, size[1]))


def close_up(rgb: Tensor, window: Window, input_size: int) -> Tensor:
    """The window as a frame of its own, at twice the scale at which the network saw the whole."""
    part = window.of(rgb).permute(2, 0, 1)[None].float()
    scale = ZOOM * min(1, input_size / max(size_of(rgb))) if input_size else ZOOM
    size = [max(1, round(side * scale)) for side in part.shape[2:]]
    scaled = F.interpolate(part, size, mode="bicubic", antialias=scale < 1)[0]
    return scaled.clamp_(0, 255).round_().byte().permute(1, 2, 0).contiguous()


def blend(score: Tensor, far_score: Tensor, window: Window, share: float) -> Tensor:
    """Inside the window, (1 - share) score + share far_score, fading out at the edges."""
    size = len(window.rows), len(window.columns)
    steps = (torch.arange(n, device=score.device) for n in size)
    down, across = ((torch.minimum(n, n.flip(0)) / (FADE * size[0])).clamp(max=1) for n in steps)
    mixed = window.of(score).lerp(resize(far_score[None], size)[0], share * down.outer(across))
    return score.index_put((window.rows[:, None], window.columns), mixed)
