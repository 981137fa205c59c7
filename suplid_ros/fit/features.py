"""The backbone's features for training views, kept on disk so that it sees each just once."""

import hashlib
import io
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import write_whole
from suplid_ros.images.pixels import Pixels
from suplid_ros.models.dinov2 import Dinov2
from suplid_ros.runtime.transfers import upload


class FeatureCache:
    """Files are named after what went into them, so a folder can serve many runs."""

    def __init__(self, folder: Path, backbone: Dinov2, layers: tuple[int, ...], side: int) -> None:
        self._folder, self._backbone, self._layers, self._side = folder, backbone, layers, side
        folder.mkdir(parents=True, exist_ok=True)

    @torch.no_grad()
    def file_for(self, rgb: Pixels) -> Path:
        """Runs the backbone, unless it has seen this picture before."""
        how = self._backbone.fingerprint, self._layers, self._side, rgb.shape
        path = (
            self._folder
            / f"{hashlib.sha256(repr(how).encode() + rgb.tobytes()).hexdigest()[:24]}.npy"
        )
        if not path.exists():
            patches = self._backbone(upload(rgb, self._backbone.device), self._side, self._layers)
            np.save(buffer := io.BytesIO(), patches.half().cpu().numpy())
            write_whole(path, buffer.getvalue())
        return path


def read_features(path: Path) -> Tensor:
    """h x w x layers x width, float16."""
    try:
        return torch.from_numpy(np.load(path))
    except (ValueError, EOFError):
        raise SuplidError(f"{path} is damaged. Delete it, and run again.") from None
