"""From a frame to its superpixels' embeddings and confidences.

The detector and coreset building both go through here, so that they see a frame alike.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from suplid_ros.images.pixels import Size, size_of
from suplid_ros.models.base import Model, Prediction
from suplid_ros.scoring.colour import resized_lab
from suplid_ros.scoring.confidence import MEASURES
from suplid_ros.scoring.pooling import pool, pool_grid
from suplid_ros.scoring.resampling import resize, smooth, source_lines
from suplid_ros.scoring.superpixels import (
    Superpixels,
    grid_superpixels,
    skimage_superpixels,
    superpixel_count,
)
from suplid_ros.scoring.types import Pooled
from suplid_ros.settings.detector import PRESETS, Settings


@dataclass(frozen=True)
class Segments:
    """A frame in N parts, in the order of their lattice: superpixels, feature cells or pixels."""

    embeddings: Tensor  # N x D, of unit length.
    confidences: Tensor  # N x as many as were asked for.
    outlier: Tensor  # N x 1, the outlier head's mean logit. N x 0 if there is none.
    appearance: Tensor  # N x A, of unit length, for refinement.
    colours: Tensor  # N x 3, Lab.
    sizes: Tensor  # N, in pixels of `labels`. A superpixel can be empty.
    labels: Tensor  # Which part each place in the frame belongs to, often at a lower resolution.
    lattice: Size

    def paint(self, values: Tensor) -> Tensor:
        """Each segment's value on its places in `labels`."""
        return values.index_select(0, self.labels.flatten()).view(self.labels.shape)

    @property
    def checksum(self) -> Tensor:
        """One number that is NaN or infinite if anything from the model was."""
        return self.embeddings.sum() + self.confidences.sum()


class Embedder:
    def __init__(self, model: Model, settings: Settings, confidences: tuple[str, ...] = ()) -> None:
        """`confidences` names those to compute, if not just the settings' own."""
        settings = model.resolve(settings)
        self.model, self.settings = model, settings
        self._measures = [MEASURES[name] for name in confidences or (settings.confidence,)]
        # The paper's base scores need no features, and so can be had for every pixel.
        self.per_pixel = settings.superpixels == settings.guidance == "none" and not confidences
        self.graphable = model.graphable and settings.superpixels != "skimage"

    def predict(self, rgb: Tensor) -> Prediction:
        return self.model(rgb, self.settings.input_size)

    def predict_all(self, frames: Tensor) -> list[Prediction]:
        return self.model.predict_all(frames, self.settings.input_size)

    def cut(self, rgb: Tensor) -> Superpixels | None:
        """The frame's superpixels, unless the settings ask for none."""
        if self.settings.superpixels == "none":
            return None
        method = grid_superpixels if self.settings.superpixels == "grid" else skimage_superpixels
        count = superpixel_count(size_of(rgb), self.settings.N)
        most = self.settings.N or PRESETS[self.settings.preset].most_superpixels
        return method(rgb, min(count, most))

    def pool(self, rgb: Tensor, prediction: Prediction, cut: Superpixels | None) -> Segments:
        """Each superpixel's mean features, confidence and colour."""
        if cut is None:
            return self._cells(rgb, prediction)
        aligned = self.model.align_corners
        lines = source_lines(cut.size, prediction.features.shape, aligned)
        if self.settings.superpixels == "grid":
            confidences = resize(self._confidences(prediction.logits), cut.size, aligned)
            planes, cell = _planes(confidences, prediction, cut.lab), cut.size[0] // cut.lattice[0]
            pooled = pool_grid(prediction.features, planes, cut.labels, cell, lines)
        else:  # As the authors do: the logits are upsampled first.
            confidences = self._confidences(resize(prediction.logits, cut.size, aligned))
            planes = _planes(confidences, prediction, cut.lab)
            pooled = pool(prediction.features, planes, cut.labels, cut.count, lines)
        return self._segments(pooled, cut.labels, cut.lattice)

    def enlarge(self, painted: Tensor, size: Size) -> Tensor:
        """From the resolution of the segments' labels to the frame's."""
        if self.settings.superpixels == "grid":
            return resize(painted[None], size)[0]
        return smooth(resize(painted[None], size, self.model.align_corners))[0]

    def _confidences(self, logits: Tensor) -> Tensor:
        return torch.stack([measure(logits) for measure in self._measures])

    def _cells(self, rgb: Tensor, prediction: Prediction) -> Segments:
        height, width = (rgb if self.per_pixel else prediction.features).shape[:2]
        logits = resize(prediction.logits, (height, width), self.model.align_corners)
        labels = torch.arange(height * width, device=rgb.device).view(height, width)
        sizes = torch.ones(height * width, device=rgb.device)
        if self.per_pixel:
            confidences = self._confidences(logits).flatten(1).T
            nothing = confidences[:, :0]
            return Segments(
                nothing, confidences, nothing, nothing, nothing, sizes, labels, (height, width)
            )
        planes = _planes(self._confidences(logits), prediction, resized_lab(rgb, (height, width)))
        pooled = Pooled(prediction.features.flatten(0, 1), planes.flatten(1).T, sizes)
        return self._segments(pooled, labels, (height, width))

    def _segments(self, pooled: Pooled, labels: Tensor, lattice: Size) -> Segments:
        split = pooled.features.shape[1] - self.model.appearance_depth
        embeddings = appearance = F.normalize(pooled.features[:, :split].float())
        if self.model.appearance_depth:
            appearance = F.normalize(pooled.features[:, split:].float())
        count = len(self._measures)
        confidences, outlier, colours = pooled.planes.tensor_split([count, -3], 1)
        return Segments(
            embeddings, confidences, outlier, appearance, colours, pooled.sizes, labels, lattice
        )


def _planes(confidences: Tensor, prediction: Prediction, lab: Tensor) -> Tensor:
    """What is averaged over each segment: the confidences, any outlier logit, and the colour."""
    if prediction.outlier_logits is None:
        return torch.cat([confidences, lab])
    outlier = resize(prediction.outlier_logits[:1], size_of(lab[0]))
    return torch.cat([confidences, outlier, lab])
