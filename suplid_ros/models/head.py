"""The small head that `suplid fit` trains on a frozen backbone, and its file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from suplid_ros.base.errors import SuplidError
from suplid_ros.runtime.tensorfile import fingerprint, read_tensors, write_tensors
from suplid_ros.settings.detector import USUAL_THRESHOLD

HEAD_FILE, CORESET_FILE = "head.safetensors", "coreset.safetensors"
FORMAT_VERSION = 2
HIDDEN, EMBEDDING_DEPTH, APPEARANCE_DEPTH = 304, 128, 64
OUTLIER_HIDDEN = 128
CELLS = 2  # Along each side of a patch. The outlier head judges each cell.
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
    threshold: float  # The default for this model.
    provenance: dict[str, Any]  # How it was made, for people to read.


class HeadOutput(NamedTuple):
    logits: Tensor  # C x h x w
    features: Tensor  # h x w x D: the embedding, followed by the appearance.
    outlier_logits: Tensor | None  # 2 x CELLS h x CELLS w


class OutlierHead(nn.Sequential):
    """Two logits for each cell of a patch: is it part of an outlier, and of roadworks?"""

    def __init__(self, width: int) -> None:
        super().__init__(
            nn.Flatten(-2),
            nn.Linear(3 * width, OUTLIER_HIDDEN),
            nn.GELU(),
            nn.Linear(OUTLIER_HIDDEN, OUTLIER_HIDDEN),
            nn.GELU(),
            nn.Linear(OUTLIER_HIDDEN, 2 * CELLS**2),
        )

    def maps(self, patches: Tensor) -> Tensor:
        """2 x CELLS h x CELLS w, float32."""
        return F.pixel_shuffle(self(patches).float().permute(2, 0, 1), CELLS)


class Head(nn.Module):
    """Takes h x w x 3 x width: each patch after the tapped layers."""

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
        self.outliers: OutlierHead | None = None  # Only a head that was shown outliers has one.

    def forward(self, patches: Tensor) -> HeadOutput:
        features = [self.embedding(patches[..., -1, :]), self.appearance(patches[..., 0, :])]
        return HeadOutput(
            self.classifier(patches).float().permute(2, 0, 1),
            torch.cat(features, -1),
            self.outliers.maps(patches) if self.outliers else None,
        )


def head_fingerprint(head: Head, facts: HeadFacts) -> str:
    """Stands for the head and its backbone together. A coreset keeps it."""
    return fingerprint(head.state_dict(), facts.backbone_fingerprint)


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
            threshold=float(stored.get("threshold", USUAL_THRESHOLD)),  # Format 1 has none.
            provenance=stored.get("provenance", {}),
        )
        width = tensors["embedding.weight"].shape[1]
        head = Head(width, len(facts.classes))
        if any(name.startswith("outliers.") for name in tensors):
            head.outliers = OutlierHead(width)
        head.load_state_dict(tensors)
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError):
        raise SuplidError(f"{path} does not hold a whole head. {REMEDY}") from None
    return head.eval().requires_grad_(False), facts
