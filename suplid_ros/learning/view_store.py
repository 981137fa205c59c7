"""Training views and their backbone features, on disk so that the backbone sees each just once."""

from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from suplid_ros.datasets.sampling import View
from suplid_ros.datasets.scenes import Scene


class Extracted(NamedTuple):
    view: View
    patches: Tensor  # h x w x layers x width, float16.


class ViewStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._scenes: dict[int, Scene] = {}

    def put(self, number: int, extracted: Extracted) -> None:
        (scene, rgb, ids), patches = extracted
        self._scenes[number] = scene
        tensors = {"rgb": torch.from_numpy(rgb), "ids": torch.from_numpy(ids), "patches": patches}
        (self._folder / f"{number}.view").write_bytes(save(tensors))

    def get(self, number: int) -> Extracted:
        tensors = load_file(self._folder / f"{number}.view")
        view = View(self._scenes[number], tensors["rgb"].numpy(), tensors["ids"].numpy())
        return Extracted(view, tensors["patches"])
