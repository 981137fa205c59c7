"""How closely a superpixel resembles what a user has taught as normal."""

import torch
from torch import Tensor

from suplid_ros.coreset.file import Coreset
from suplid_ros.coreset.spacing import spacing_of
from suplid_ros.scoring.neighbours import CHUNK

# Distances to the nearest example, in the coreset's spacing. Examples change no score at all beyond
# DIFFERENT, and take no part in the LID or its calibration, so they can dull nothing else.
SAME, DIFFERENT = 0.75, 1.6

NO_EMBEDDINGS = "Per-pixel scores cannot be taught. Leave guidance or superpixels at its default."


class Taught:
    def __init__(self, coreset: Coreset, device: torch.device) -> None:
        self._spacing = spacing_of(coreset)
        dtype = torch.float32 if device.type == "cpu" else torch.float16
        self._examples = coreset.examples.to(device, dtype).T

    def familiarity(self, embeddings: Tensor) -> Tensor:
        """1 for what is the same as an example, falling to 0 for what is different from all."""
        at_once = CHUNK.get(embeddings.device.type, CHUNK["cuda"]) // self._examples.shape[1]
        parts = embeddings.to(self._examples.dtype).split(max(1, at_once))
        cosines = torch.cat([(part @ self._examples).amax(1) for part in parts])
        distance = (1 - cosines.float()) / self._spacing
        return ((DIFFERENT - distance) / (DIFFERENT - SAME)).clamp(0, 1)
