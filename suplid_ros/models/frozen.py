"""Models on frozen DINOv2: with a head, as the bundled ones have, or bare."""

import shlex
from abc import abstractmethod
from pathlib import Path

import torch
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.models.base import Model, Prediction
from suplid_ros.models.catalogue import BARE, BUNDLED
from suplid_ros.models.dinov2 import DEFAULT_BACKBONE, Dinov2
from suplid_ros.models.head import (
    APPEARANCE_DEPTH,
    CORESET_FILE,
    head_fingerprint,
    load_head,
    tapped_layers,
)
from suplid_ros.settings.detector import USUAL_THRESHOLD

# What a head that was trained with outliers does unless told otherwise.
OUTLIER_SHARE, FAR_SHARE, GROW, MOST_ZOOM = 0.6, 0.65, 0.8, 1.5


class FrozenModel(Model):
    guidance = "direct"
    refine = 3
    threshold = USUAL_THRESHOLD
    input_size = 1400
    layers: tuple[int, ...]  # The backbone's blocks that it reads.

    def __init__(self, backbone: str, device: torch.device) -> None:
        self.backbone = Dinov2(backbone, device)
        self.device, self.preset = device, "balanced" if device.type == "cpu" else "accurate"

    def __call__(self, rgb: Tensor, input_size: int) -> Prediction:
        return self.from_patches(self.backbone(rgb, input_size, self.layers, self.most_zoom))

    def predict_all(self, frames: Tensor, input_size: int) -> list[Prediction]:
        stack = self.backbone(frames, input_size, self.layers, self.most_zoom)
        return [self.from_patches(patches) for patches in stack]

    @abstractmethod
    def from_patches(self, patches: Tensor) -> Prediction:
        """The rest of the work, on the backbone's output for one frame."""


class FittedModel(FrozenModel):
    """A folder from `suplid fit`."""

    appearance_depth = APPEARANCE_DEPTH

    def __init__(self, folder: Path, backbone: str, device: torch.device) -> None:
        head, facts = load_head(folder)
        super().__init__(backbone or facts.backbone, device)
        self.name = folder.name if folder.parent == BUNDLED else str(folder)
        if self.backbone.fingerprint != facts.backbone_fingerprint:
            raise SuplidError(
                f"The model {self.name} was fitted on {facts.backbone}, and the weights in "
                f"{backbone or 'the cache'} are not those. "
                "Set backbone to a copy from "
                f"`suplid download --model {shlex.quote(self.name)} -o DIR`."
            )
        self.fingerprint = head_fingerprint(head, facts)
        self.class_names, self.threshold = facts.classes, facts.threshold
        if head.outliers:
            self.outlier_share, self.far_share, self.grow = OUTLIER_SHARE, FAR_SHARE, GROW
            self.most_zoom = MOST_ZOOM
        self.coreset_file, self.layers = folder / CORESET_FILE, tapped_layers(self.backbone.depth)
        self._head = head.to(device, torch.float32 if device.type == "cpu" else torch.float16)

    def from_patches(self, patches: Tensor) -> Prediction:
        logits, features, outliers = self._head(patches.to(self._head.embedding.weight))
        return Prediction(logits, features, logits, outliers)


class BareModel(FrozenModel):
    """No head, so no classes and no confidence: the coreset alone says what is normal."""

    name = BARE
    class_names = ("normal",)
    confidence = "none"

    def __init__(self, backbone: str, device: torch.device) -> None:
        super().__init__(backbone or DEFAULT_BACKBONE, device)
        self.fingerprint = self.backbone.fingerprint
        self.appearance_depth = self.backbone.width
        self.layers = self.backbone.depth // 2, self.backbone.depth

    def from_patches(self, patches: Tensor) -> Prediction:
        logits = torch.zeros(1, *patches.shape[:2], device=self.device)
        return Prediction(logits, patches.flip(2).flatten(2), logits)
