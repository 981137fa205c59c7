"""DINOv2's forward pass (Oquab et al., 2023), on the weights that Hugging Face hosts.

transformers has this network too, and the tests compare the two. This one starts seconds sooner,
is over twice as quick on a CPU with bfloat16, and resizes the position embedding cheaply.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.models.base import Normaliser
from suplid_ros.models.hub import model_file
from suplid_ros.runtime.devices import fast_dtype
from suplid_ros.runtime.tensorfile import fingerprint

DEFAULT_BACKBONE = "facebook/dinov2-small"
WEIGHTS_FILE = "model.safetensors"
PATCH, HEAD_WIDTH, EPSILON = 14, 64, 1e-6

Affine = tuple[Tensor, Tensor]  # A weight and a bias.


@dataclass(frozen=True)
class Block:
    norm1: Affine
    qkv: Affine
    mix: Affine
    norm2: Affine
    expand: Affine
    shrink: Affine

    def __call__(self, tokens: Tensor) -> Tensor:
        dtype = self.qkv[0].dtype
        qkv = F.linear(_norm(tokens, self.norm1).to(dtype), *self.qkv)
        attended = _attend(*qkv.view(len(tokens), 3, -1, HEAD_WIDTH).permute(1, 2, 0, 3))
        tokens = tokens + F.linear(attended.transpose(0, 1).flatten(1), *self.mix)
        hidden = F.gelu(F.linear(_norm(tokens, self.norm2).to(dtype), *self.expand))
        return tokens.add_(F.linear(hidden, *self.shrink))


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
                f"{path} is cut short, or is not DINOv2 small, base or large. "
                "Fetch it again with `suplid download --overwrite`."
            ) from None

    def __call__(self, rgb: Tensor, input_size: int, layers: tuple[int, ...]) -> Tensor:
        """h x w x len(layers) x width: the patches after those blocks, counted from 1."""
        pixels = self._normalise(rgb, input_size, PATCH)[0].to(self._carry)
        height, width = pixels.shape[1] // PATCH, pixels.shape[2] // PATCH
        patches = (
            pixels.view(3, height, PATCH, width, PATCH)
            .permute(1, 3, 0, 2, 4)
            .reshape(height * width, -1)
        )
        tokens = F.linear(patches, *self._embed) + self._positions(height, width)
        tokens = torch.cat([self._class_token, tokens])
        kept = []
        for number, block in enumerate(self._blocks, 1):
            tokens = block(tokens)
            if number in layers:
                kept.append(_norm(tokens[1:], self._final_norm))
        return torch.stack(kept, 1).unflatten(0, (height, width))

    def _positions(self, height: int, width: int) -> Tensor:
        """Bicubic resizing as two matrix products: torch's own takes milliseconds on a GPU."""
        side = len(self._position_grid)
        identity = torch.eye(side, device=self.device)[None, None]
        down, across = (
            F.interpolate(identity, (n, side), mode="bicubic")[0, 0].to(self._carry)
            for n in (height, width)
        )
        rows = (down @ self._position_grid.flatten(1)).view(height, side, -1)
        return (across @ rows).flatten(0, 1)

    def _take(self, weights: dict[str, Tensor]) -> None:
        self.fingerprint = fingerprint(weights)

        def affine(name: str, dtype: torch.dtype, scale: Tensor | float = 1.0) -> Affine:
            weight, bias = weights[f"{name}.weight"].float(), weights[f"{name}.bias"].float()
            weight = (weight.flatten(1).T * scale).T if weight.ndim > 1 else weight
            return weight.to(self.device, dtype, copy=True), (bias * scale).to(self.device, dtype)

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
                expand=affine(f"{name}.mlp.fc1", self.dtype),
                shrink=affine(
                    f"{name}.mlp.fc2", self.dtype, weights[f"{name}.layer_scale2.lambda1"]
                ),
            )

        self.depth = sum(name.endswith(".norm1.weight") for name in weights)
        self._blocks = [block(f"encoder.layer.{index}") for index in range(self.depth)]
        self._embed = affine("embeddings.patch_embeddings.projection", self._carry)
        self._final_norm = affine("layernorm", self._carry)
        positions = weights["embeddings.position_embeddings"][0]
        side, self.width = math.isqrt(len(positions) - 1), positions.shape[1]
        self._class_token = (weights["embeddings.cls_token"][0] + positions[:1]).to(
            self.device, self._carry
        )
        self._position_grid = (
            positions[1:].view(side, side, -1).to(self.device, self._carry, copy=True)
        )


def _norm(tokens: Tensor, affine: Affine) -> Tensor:
    return F.layer_norm(tokens, tokens.shape[1:], *affine, EPSILON)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if query.dtype != torch.bfloat16:
        return F.scaled_dot_product_attention(query[None], key[None], value[None], scale=1.0)[0]
    # torch's fused attention leaves a CPU's bfloat16 units idle; its matrix products use them.
    heads = zip(query.contiguous(), key.contiguous(), value.contiguous(), strict=True)
    return torch.stack(
        [torch.cat([(rows @ k.T).softmax(1) @ v for rows in q.split(512)]) for q, k, v in heads]
    )
