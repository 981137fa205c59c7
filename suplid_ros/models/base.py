"""What every model gives the detector."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.detector import Settings

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Prediction:
    """Each map covers the whole frame, at whatever resolution the network has."""

    logits: Tensor  # C x h x w, float32. The confidence comes from these.
    features: Tensor  # h x w x D
    class_logits: Tensor  # The segmentation comes from these. Only RPL's differ from `logits`.


class Model(ABC):
    """The defaults here are the paper's."""

    name: str
    fingerprint: str
    class_names: tuple[str, ...]
    device: torch.device
    coreset_file: Path | None = None
    confidence = "energy"
    guidance = "weighted"
    refine = 0
    input_size = 0  # 0 is the frame's own size.
    align_corners = False
    appearance_depth = 0  # So many of the last features serve refinement alone. With 0, all do.
    graphable = True  # Whether it runs with no transfer between the host and the GPU.

    def resolve(self, settings: Settings) -> Settings:
        """The settings with each "model's choice" filled in."""
        guidance = self.guidance if settings.guidance == "auto" else settings.guidance
        confidence = self.confidence if settings.confidence == "auto" else settings.confidence
        per_pixel = guidance == settings.superpixels == "none"
        if per_pixel and settings.refine > 0:
            raise SuplidError("Per-pixel scores cannot be refined. Set refine to 0.")
        if len(self.class_names) == 1 and confidence != "none":
            raise SuplidError("The bare backbone has no confidence. Leave confidence at auto.")
        return settings.changed(
            confidence=confidence,
            guidance=guidance,
            refine=settings.refine if settings.refine >= 0 else 0 if per_pixel else self.refine,
            input_size=settings.input_size or self.input_size,
        )

    @abstractmethod
    def __call__(self, rgb: Tensor, input_size: int) -> Prediction:
        """Predict from an H x W x 3 uint8 frame on the model's device."""


class Normaliser:
    """Turns a frame into a network's 1 x 3 x h x w input."""

    def __init__(
        self,
        device: torch.device,
        mean: tuple[float, ...] = IMAGENET_MEAN,
        std: tuple[float, ...] = IMAGENET_STD,
    ) -> None:
        self._mean, self._std = 255 * torch.tensor([mean, std], device=device).view(2, 3, 1, 1)

    def __call__(self, rgb: Tensor, long_side: int, multiple: int = 1) -> Tensor:
        """Shrinks to `long_side` if that is less than the frame's, and rounds to `multiple`."""
        scale = min(1.0, long_side / max(rgb.shape[:2])) if long_side else 1.0
        size = tuple(max(1, round(side * scale / multiple)) * multiple for side in rgb.shape[:2])
        pixels = rgb.permute(2, 0, 1)[None].float()
        if size != rgb.shape[:2]:
            pixels = F.interpolate(pixels, size, mode="bilinear", antialias=True)
        return pixels.sub_(self._mean).div_(self._std)
