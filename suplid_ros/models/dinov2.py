"""DINOv2's forward pass (Oquab et al., 2023), on the weights that Hugging Face hosts.

It takes every size, with or without registers (Darcet et al., 2024).

transformers has this network too, and the tests compare the two. This one starts seconds sooner,
is over twice as quick on a CPU with bfloat16, and resizes the position embedding cheaply.
"""

import math
from dataclasses import dataclass
from functools import lru_cache, partial

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.models.base import Normaliser
from suplid_ros.models.hub import model_file
from suplid_ros.runtime.devices import fast_dtype
from suplid_ros.runtime.graphs import held_by_graph
from suplid_ros.runtime.tensorfile import fingerprint
from suplid_ros.scoring.residuals import add_and_norm, linear_gelu

DEFAULT_BACKBONE = "facebook/dinov2-with-registers-small"
SIZES = {384: "small", 768: "base", 1024: "large", 1536: "giant"}  # By width.
WEIGHTS_FILE = "model.safetensors"
PATCH, HEAD_WIDTH, EPSILON = 14, 64, 1e-6
SIZES_KEPT = 6  # Of the position embedding: a frame and its far end, for three cameras.

Affine = tuple[Tensor, Tensor]  # A weight and a bias.


@dataclass(frozen=True)
class Block:
    norm1: Affine
    qkv: Affine
    mix: Affine
    norm2: Affine
    expand: Affine
    shrink: Affine
    gated: bool  # The giant size's MLP is a SwiGLU.

    def __call__(self, tokens: Tensor, pending: Tensor, frames: int) -> Tensor:
        """Gives the MLP's branch, which the next norm adds to `tokens`, as this adds `pending`."""
        dtype = self.qkv[0].dtype
        qkv = F.linear(add_and_norm(tokens, pending, *self.norm1, EPSILON).to(dtype), *self.qkv)
        heads = qkv.view(frames, len(tokens) // frames, 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
        mixed = F.linear(_attend(*heads).transpose(1, 2).reshape(tokens.shape), *self.mix)
        normed = add_and_norm(tokens, mixed, *self.norm2, EPSILON).to(dtype)
        if self.gated:
            gate, value = F.linear(normed, *self.expand).chunk(2, 1)
            return F.linear(F.silu(gate) * value, *self.shrink)
        return F.linear(linear_gelu(normed, *self.expand), *self.shrink)


class Dinov2:
    def __init__(self, source: str, device: torch.device) -> None:
        path = model_file(source, WEIGHTS_FILE)
        self.device, self.dtype = device, fast_dtype(device)
        # bfloat16 is too coarse to carry the sum from block to block.
        self._carry = torch.float32 if self.dtype == torch.bfloat16 else self.dtype
        self._normalise = Normaliser(device)
        try:
            self._take(load_file(path))
        except (SafetensorError, KeyError):
            raise SuplidError(
                f"{path} is cut short, or is not DINOv2. "
                "Fetch it again with `suplid download --overwrite`."
            ) from None

    @property
    def hub_name(self) -> str | None:
        """The published model of this shape, if there is one."""
        registers = "with-registers-" if self._has_registers else ""
        return f"facebook/dinov2-{registers}{SIZES[self.width]}" if self.width in SIZES else None

    def __call__(
        self, rgb: Tensor, input_size: int, layers: tuple[int, ...], most_zoom: float = 1.0
    ) -> Tensor:
        """h x w x len(layers) x width: the patches after those blocks, counted from 1.

        `rgb` is one frame, or a stack of them, which gives a stack.
        """
        pixels = self._normalise(rgb, input_size, PATCH, most_zoom).to(self._carry)
        frames, height, width = len(pixels), pixels.shape[2] // PATCH, pixels.shape[3] // PATCH
        patches = (
            pixels.view(frames, 3, height, PATCH, width, PATCH)
            .permute(0, 2, 4, 1, 3, 5)
            .reshape(frames, height * width, -1)
        )
        positions = held_by_graph(self._positions(height, width))
        leading = self._leading.expand(frames, -1, -1)
        tokens = torch.cat([leading, F.linear(patches, *self._embed) + positions], 1).flatten(0, 1)
        pending, kept = torch.zeros_like(tokens), []
        for number, block in enumerate(self._blocks[: max(layers)], 1):
            pending = block(tokens, pending, frames)
            if number in layers:  # On a copy, as the next block has yet to add `pending`.
                normed = add_and_norm(tokens.clone(), pending, *self._final_norm, EPSILON)
                kept.append(normed.view(frames, -1, self.width)[:, len(self._leading) :])
        return torch.stack(kept, 2).view(*rgb.shape[:-3], height, width, len(kept), self.width)

    def _take(self, weights: dict[str, Tensor]) -> None:
        self.fingerprint = fingerprint(weights)

        def affine(name: str, dtype: torch.dtype, scale: Tensor | float = 1.0) -> Affine:
            weight, bias = weights[f"{name}.weight"].float(), weights[f"{name}.bias"].float()
            weight = (weight.flatten(1).T * scale).T if weight.ndim > 1 else weight
            return weight.to(self.device, dtype, copy=True), (bias * scale).to(self.device, dtype)

        gated = "encoder.layer.0.mlp.weights_in.weight" in weights
        expand, shrink = ("weights_in", "weights_out") if gated else ("fc1", "fc2")

        def block(name: str) -> Block:
            # The attention's and the layers' scales are folded into the weights.
            scales = {"query": HEAD_WIDTH**-0.5, "key": 1.0, "value": 1.0}
            parts = [
                affine(f"{name}.attention.attention.{part}", self.dtype, s)
                for part, s in scales.items()
            ]
            return Block(
                norm1=affine(f"{name}.norm1", self._carry),
                qkv=(
                    torch.cat([weight for weight, _ in parts]),
                    torch.cat([bias for _, bias in parts]),
                ),
                mix=affine(
                    f"{name}.attention.output.dense",
                    self.dtype,
                    weights[f"{name}.layer_scale1.lambda1"],
                ),
                norm2=affine(f"{name}.norm2", self._carry),
                expand=affine(f"{name}.mlp.{expand}", self.dtype),
                shrink=affine(
                    f"{name}.mlp.{shrink}", self.dtype, weights[f"{name}.layer_scale2.lambda1"]
                ),
                gated=gated,
            )

        self.depth = sum(name.endswith(".norm1.weight") for name in weights)
        self._blocks = [block(f"encoder.layer.{index}") for index in range(self.depth)]
        self._embed = affine("embeddings.patch_embeddings.projection", self._carry)
        self._final_norm = affine("layernorm", self._carry)
        positions = weights["embeddings.position_embeddings"][0]
        side, self.width = math.isqrt(len(positions) - 1), positions.shape[1]
        # The class token and any registers go before the patches. Registers have no position.
        registers = weights.get("embeddings.register_tokens", positions[None, :0])[0]
        leading = torch.cat([weights["embeddings.cls_token"][0] + positions[:1], registers])
        self._leading, self._has_registers = (
            leading.to(self.device, self._carry),
            len(registers) > 0,
        )
        grid = positions[1:].view(side, side, -1).to(self.device, self._carry, copy=True)
        self._positions = lru_cache(SIZES_KEPT)(partial(_resized, grid, self._has_registers))


def _resized(grid: Tensor, antialias: bool, height: int, width: int) -> Tensor:
    """Bicubic resizing as two matrix products: torch's own takes milliseconds on a GPU."""
    identity = torch.eye(len(grid), device=grid.device)[None, None]
    down, across = (
        F.interpolate(identity, (n, len(grid)), mode="bicubic", antialias=antialias)[0, 0].to(grid)
        for n in (height, width)
    )
    return (across @ (down @ grid.flatten(1)).view(height, len(grid), -1)).flatten(0, 1)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Each is frames x heads x tokens x HEAD_WIDTH."""
    if query.dtype != torch.bfloat16:
        return F.scaled_dot_product_attention(query, key, value, scale=1.0)
    # torch's fused attention leaves a CPU's bfloat16 units idle; its matrix products use them.
    heads = zip(*(part.contiguous().flatten(0, 1) for part in (query, key, value)), strict=True)
    return torch.stack(
        [torch.cat([(rows @ k.T).softmax(1) @ v for rows in q.split(512)]) for q, k, v in heads]
    ).view(query.shape)
