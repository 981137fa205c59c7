"""Hugging Face semantic segmentation models that end in a per-pixel classifier."""

import json
import threading
from typing import Any

from torch import Tensor, nn

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.interpreter import require
from suplid_ros.models.base import IMAGENET_MEAN, IMAGENET_STD


class HuggingFaceSegmenter(nn.Module):
    """The features are whatever goes into the last convolution that gives one channel a class."""

    def __init__(self, source: str) -> None:
        super().__init__()
        require("transformers", "A Hugging Face model needs it. Install requirements.txt.")
        from transformers import AutoModelForSemanticSegmentation  # Takes seconds to import.

        self.network, report = _from_pretrained(AutoModelForSemanticSegmentation, source)
        if report["missing_keys"]:  # transformers would fill these at random.
            raise SuplidError(
                f"{source} has no weights for {min(report['missing_keys'])}. "
                "Give a model trained to segment."
            )
        labels = self.network.config.id2label
        self.class_names = [str(labels[id]) for id in sorted(labels)]
        self.mean, self.std = _normalisation(source)
        classifiers = [
            layer
            for name, layer in self.network.named_modules()
            if isinstance(layer, nn.Conv2d)
            and layer.out_channels == len(labels)
            and "aux" not in name
        ]
        if not classifiers:
            raise SuplidError(
                f"{source} has no per-pixel classifier. Use a model such as SegFormer."
            )
        self._seen = threading.local()  # Several cameras may share this model.
        classifiers[-1].register_forward_pre_hook(
            lambda _, inputs: setattr(self._seen, "features", inputs[0])
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(pixel_values=pixels).logits, vars(self._seen).pop("features")


def _from_pretrained(loader: Any, source: str) -> Any:
    options = {"output_loading_info": True, "trust_remote_code": False}
    try:
        try:
            return loader.from_pretrained(source, local_files_only=True, **options)
        except OSError:
            return loader.from_pretrained(source, **options)
    except Exception as error:  # transformers passes on the errors of many libraries.
        raise SuplidError(
            f"{source} cannot be loaded as a Hugging Face segmentation model: "
            f"{str(error).splitlines()[0]} "
            "Check the name or the path."
        ) from None


def _normalisation(source: str) -> tuple[Any, Any]:
    from transformers.utils.hub import cached_file

    for local in (True, False):
        try:
            with open(
                str(cached_file(source, "preprocessor_config.json", local_files_only=local)), "rb"
            ) as file:
                config = json.load(file)
        except OSError:
            continue
        if not config.get("do_normalize", True):
            return (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
        return config.get("image_mean", IMAGENET_MEAN), config.get("image_std", IMAGENET_STD)
    return IMAGENET_MEAN, IMAGENET_STD
