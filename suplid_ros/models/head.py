"""The small head that `suplid fit` trains on a frozen backbone, and its file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from suplid_ros.base.errors import SuplidError
from suplid_ros.runtime.tensorfile import read_tensors, write_tensors

HEAD_FILE, CORESET_FILE = "head.safetensors", "coreset.safetensors"
FORMAT_VERSION = 1
HIDDEN, EMBEDDING_DEPTH, APPEARANCE_DEPTH = 304, 128, 64
DROPOUT = 0.3
REMEDY = "Make it again with `suplid fit`."


def tapped_layers(depth: int) -> tuple[int, ...]:
    """The blocks that a head reads: the middle one, the last, and one between."""
    return depth // 2, depth * 3 // 4, depth


@dataclass(frozen=True)
class HeadFacts:
    """What a head's file says about it."""

    classes: tuple[str, ...]
    backbone: str
    backbone_fingerprint: str
    provenance: dict[str, Any]  # How it was made, for people to read.


class Head(nn.Module):
    """Takes ... x 3 x width: each patch after the tapped layers."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.classifier = nn.Sequential(
            nn.Flatten(-2),
            nn.Dropout(DROPOUT),
            nn.Linear(3 * width, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, classes),
        )
        # Principal components. The last layer says what a thing is; the middle one has not yet
        # smeared it over its surroundings, and so says better where it ends.
        self.embedding = nn.Linear(width, EMBEDDING_DEPTH)
        self.appearance = nn.Linear(width, APPEARANCE_DEPTH)

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the embedding followed by the appearance."""
        features = [self.embedding(patches[..., -1, :]), self.appearance(patches[..., 0, :])]
        return self.classifier(patches), torch.cat(features, -1)


def save_head(head: Head, facts: HeadFacts, folder: Path) -> None:
    write_tensors(folder / HEAD_FILE, "head", FORMAT_VERSION, head.state_dict(), asdict(facts))


def load_head(folder: Path) -> tuple[Head, HeadFacts]:
    path = folder / HEAD_FILE
    tensors, stored = read_tensors(path, "head", FORMAT_VERSION, REMEDY)
    try:
        facts = HeadFacts(
            classes=tuple(map(str, stored["classes"])),
            backbone=str(stored["backbone"]),
            backbone_fingerprint=str(stored["backbone_fingerprint"]),
            provenance=stored.get("provenance", {}),
        )
        head = Head(tensors["embedding.weight"].shape[1], len(facts.classes))
        head.load_state_dict(tensors)
    except (KeyError, IndexError, TypeError, RuntimeError):
        raise SuplidError(f"{path} does not hold a whole head. {REMEDY}") from None
    return head.eval().requires_grad_(False), facts
