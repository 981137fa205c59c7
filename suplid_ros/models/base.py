"""What every model gives the detector."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.base.classes import road_id
from suplid_ros.base.errors import SuplidError
from suplid_ros.scoring.reach import reach
from suplid_ros.settings.detector import PRESETS, Settings

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Prediction:
    """Each map covers the whole frame, at whatever resolution the network has."""

    logits: Tensor  # C x h x w, float32. The confidence comes from these.
    features: Tensor  # h x w x D
    class_logits: Tensor  # The segmentation comes from these. Only RPL's differ from `logits`.
    outlier_logits: Tensor | None = None  # 2 x h' x w', for any outlier and for roadworks.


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
    outlier_share = 0.0  # Above 0 only for a model that gives `outlier_logits`.
    far_share = 0.0
    threshold = 1.0  # For the scoring above. Any other gets it in proportion to its reach.
    grow = 1.0
    preset = "accurate"
    input_size = 0  # That of the `accurate` preset. 0 is the frame's own size.
    most_zoom = 1.0  # How much it enlarges a frame that is smaller than that.
    align_corners = False
    appearance_depth = 0  # So many of the last features serve refinement alone. With 0, all do.
    graphable = True  # Whether it runs with no transfer between the host and the GPU.

    def resolve(self, settings: Settings) -> Settings:
        """The settings with each "model's choice" filled in."""
        guidance = self.guidance if settings.guidance == "auto" else settings.guidance
        confidence = self.confidence if settings.confidence == "auto" else settings.confidence
        per_pixel = guidance == settings.superpixels == "none"
        if per_pixel and max(settings.refine, settings.outlier_share) > 0:
            raise SuplidError(
                "Per-pixel scores cannot be refined or mixed. Set refine and outlier_share to 0."
            )
        if len(self.class_names) == 1 and confidence != "none":
            raise SuplidError("The bare backbone has no confidence. Leave confidence at auto.")
        if settings.outlier_share > 0 and not self.outlier_share:
            raise SuplidError(
                f"The model {self.name} was not trained with outliers. Set outlier_share to -1."
            )
        # Per-pixel scores are the paper's baselines, so nothing is added to them unasked.
        outlier_share, far_share = (0, 0) if per_pixel else (self.outlier_share, self.far_share)
        preset = self.preset if settings.preset == "auto" else settings.preset
        far_share *= PRESETS[preset].far_pass
        outlier_share = settings.outlier_share if settings.outlier_share >= 0 else outlier_share
        own_reach = reach(self.guidance, self.confidence, self.outlier_share)
        threshold = round(
            self.threshold * reach(guidance, confidence, outlier_share) / own_reach, 3
        )
        return settings.changed(
            confidence=confidence,
            guidance=guidance,
            refine=settings.refine if settings.refine >= 0 else 0 if per_pixel else self.refine,
            outlier_share=outlier_share,
            far_share=settings.far_share if settings.far_share >= 0 else far_share,
            threshold=settings.threshold or threshold,
            grow=settings.grow or self.grow,
            preset=preset,
            input_size=settings.input_size or PRESETS[preset].input_size or self.input_size,
        )

    def road(self, prediction: Prediction) -> Tensor:
        """h x w: 1 where the class is road. All 0 if the model has no such class."""
        id = road_id(self.class_names)
        return (prediction.class_logits.max(0).indices == (-1 if id is None else id)).float()

    @abstractmethod
    def __call__(self, rgb: Tensor, input_size: int) -> Prediction:
        """Predict from an H x W x 3 uint8 frame on the model's device."""

    def predict_all(self, frames: Tensor, input_size: int) -> list[Prediction]:
        """For a stack of frames. A model that gains from a batch runs them as one."""
        return [self(rgb, input_size) for rgb in frames]


class Normaliser:
    """Turns a frame, or a stack of n, into a network's n x 3 x h x w input."""

    def __init__(
        self,
        device: torch.device,
        mean: tuple[float, ...] = IMAGENET_MEAN,
        std: tuple[float, ...] = IMAGENET_STD,
    ) -> None:
        self._mean, self._std = 255 * torch.tensor([mean, std], device=device).view(2, 3, 1, 1)

    def __call__(
        self, rgb: Tensor, long_side: int, multiple: int = 1, most_zoom: float = 1.0
    ) -> Tensor:
        """Scales to `long_side`, but enlarges by `most_zoom` at most, and rounds to `multiple`."""
        own = rgb.shape[-3:-1]
        scale = min(most_zoom, long_side / max(own)) if long_side else 1.0
        size = tuple(max(1, round(side * scale / multiple)) * multiple for side in own)
        pixels = rgb.movedim(-1, -3).float().view(-1, 3, *own)
        if size != own:
            pixels = F.interpolate(pixels, size, mode="bilinear", antialias=True)
        return pixels.sub_(self._mean).div_(self._std)
