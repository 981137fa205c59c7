"""Detectors with random weights, which take as long as real ones and need no download."""

import dataclasses
import tempfile
from pathlib import Path

import torch
import torch.nn.functional as F

from suplid_ros.bench.baselines import stock_dinov2
from suplid_ros.coreset.file import Coreset, Rows
from suplid_ros.detection.detector import Detector
from suplid_ros.models.base import Model
from suplid_ros.models.catalogue import BUNDLED, DEFAULT
from suplid_ros.models.checkpoints import load_checkpoint
from suplid_ros.models.dinov2 import Dinov2
from suplid_ros.models.frozen import FittedModel
from suplid_ros.models.head import CORESET_FILE, load_head, save_head
from suplid_ros.models.wideresnet import DeepLabWideResNet
from suplid_ros.runtime.devices import choose_device
from suplid_ros.settings.detector import Settings


def random_detector(family: str, settings: Settings) -> Detector:
    device = choose_device(settings.device)
    with tempfile.TemporaryDirectory() as name:
        model, depth = (_bundled if family == "bundled" else _wideresnet)(Path(name), device)
    coreset = _random_coreset(
        Coreset.load(BUNDLED / DEFAULT / CORESET_FILE), model, depth, settings.m
    )
    return Detector(settings, model=model, coreset_file=coreset)


def _bundled(folder: Path, device: torch.device) -> tuple[Model, int]:
    stock_dinov2().save_pretrained(folder)
    head, facts = load_head(BUNDLED / DEFAULT)
    save_head(
        head,
        dataclasses.replace(facts, backbone_fingerprint=Dinov2(str(folder), device).fingerprint),
        folder,
    )
    model = FittedModel(folder, str(folder), device)
    model.name = f"{DEFAULT}, with random weights"
    return model, head.embedding.out_features


def _wideresnet(folder: Path, device: torch.device) -> tuple[Model, int]:
    torch.save(DeepLabWideResNet().state_dict(), folder / "random.pth")
    return load_checkpoint(folder / "random.pth", device), 304


def _random_coreset(like: Coreset, model: Model, depth: int, m: int) -> Coreset:
    count = len(model.class_names) * m
    rows, sample = (
        F.normalize(torch.randn(count + len(like.sample_embeddings), depth))
        .half()
        .tensor_split([count])
    )
    labels = torch.arange(count, dtype=torch.int32) // m
    weights = 2 + 5 * torch.rand(count)
    parts = Rows(rows, labels, weights, weights, torch.zeros(count, dtype=torch.bool))
    return dataclasses.replace(
        like, rows=parts, sample_embeddings=sample, fingerprint=model.fingerprint, m=m
    )
