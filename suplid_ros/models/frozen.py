"""Models on frozen DINOv2: with a head, as the bundled one is, or bare."""

from pathlib import Path

import torch
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.models.base import Model, Prediction
from suplid_ros.models.dinov2 import DEFAULT_BACKBONE, Dinov2
from suplid_ros.models.head import APPEARANCE_DEPTH, CORESET_FILE, load_head, tapped_layers
from suplid_ros.runtime.tensorfile import fingerprint

BUNDLED = Path(__file__).parent / "bundled"
BARE = "backbone"  # The value of `model` that means no head.


def default_input_size(device: torch.device) -> int:
    return 896 if device.type == "cpu" else 1400


class FrozenModel(Model):
    guidance = "direct"
    refine = 3

    def __init__(self, backbone: str, device: torch.device) -> None:
        self.backbone = Dinov2(backbone, device)
        self.device, self.input_size = device, default_input_size(device)


class FittedModel(FrozenModel):
    """A folder from `suplid fit`."""

    appearance_depth = APPEARANCE_DEPTH

    def __init__(self, folder: Path, backbone: str, device: torch.device) -> None:
        head, facts = load_head(folder)
        super().__init__(backbone or facts.backbone, device)
        self.name = "bundled" if folder == BUNDLED else str(folder)
        if self.backbone.fingerprint != facts.backbone_fingerprint:
            raise SuplidError(
                f"The model {self.name} was fitted on {facts.backbone}, and the weights in "
                f"{backbone or 'the cache'} are not those. "
                "Set backbone to a copy of the right ones."
            )
        self.fingerprint = fingerprint(head.state_dict(), self.backbone.fingerprint)
        self.class_names = facts.classes
        self.coreset_file = folder / CORESET_FILE
        self._head = head.to(device, torch.float32 if device.type == "cpu" else torch.float16)

    def __call__(self, rgb: Tensor, input_size: int) -> Prediction:
        return self.from_patches(self.backbone(rgb, input_size, tapped_layers(self.backbone.depth)))

    def from_patches(self, patches: Tensor) -> Prediction:
        """The head's part of the work, on the backbone's output."""
        logits, features = self._head(patches.to(self._head.embedding.weight))
        logits = logits.float().permute(2, 0, 1)
        return Prediction(logits, features, logits)


class BareModel(FrozenModel):
    """No head, so no classes and no confidence: the coreset alone says what is normal."""

    name = BARE
    class_names = ("normal",)
    confidence = "none"

    def __init__(self, backbone: str, device: torch.device) -> None:
        super().__init__(backbone or DEFAULT_BACKBONE, device)
        self.fingerprint = self.backbone.fingerprint
        self.appearance_depth = self.backbone.width

    def __call__(self, rgb: Tensor, input_size: int) -> Prediction:
        patches = self.backbone(rgb, input_size, (self.backbone.depth // 2, self.backbone.depth))
        logits = torch.zeros(1, *patches.shape[:2], device=self.device)
        return Prediction(logits, patches.flip(2).flatten(2), logits)
