"""A coreset and its file. docs/models.md describes the format."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.runtime.tensorfile import read_tensors, write_tensors
from suplid_ros.settings.detector import CONFIDENCES

FORMAT_VERSION = 2
REMEDY = "Build one with `suplid coreset`."
MOST_ROWS = 2**20


@dataclass(frozen=True)
class Rows:
    """Embeddings of normal things. Within a class, the first m are a coreset of their own."""

    embeddings: Tensor  # M x D, of unit length, float16.
    labels: Tensor  # int32
    weights: Tensor  # Each row's LID within its class.
    energies: Tensor  # Each row's energy confidence, for NNGuide.
    taught: Tensor  # bool: rows that a user added to a format 1 file. They are used whatever m is.

    def tensors(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def first(self, m: int) -> "Rows":
        keep = self.taught.clone()
        for label in self.labels.unique():
            keep[((self.labels == label) & ~self.taught).nonzero()[:m]] = True
        return self.where(keep)

    def where(self, keep: Tensor) -> "Rows":
        return Rows(**{name: tensor[keep] for name, tensor in self.tensors().items()})

    @staticmethod
    def joined(parts: list["Rows"]) -> "Rows":
        return Rows(
            *(
                torch.cat(column)
                for column in zip(*(part.tensors().values() for part in parts), strict=True)
            )
        )


@dataclass(frozen=True)
class Coreset:
    rows: Rows
    sample_embeddings: Tensor  # n x D: normal superpixels that were held out, for calibration.
    sample_confidences: Tensor  # n x 5, in the order of CONFIDENCES.
    model: str
    fingerprint: str
    m: int
    provenance: dict[str, Any]  # How it was made, for people to read.
    examples: Tensor  # T x D, float16: strange superpixels that a user has taught as normal.

    def save(self, path: Path) -> None:
        tensors = self.rows.tensors() | {
            name: getattr(self, name)
            for name in ("sample_embeddings", "sample_confidences", "examples")
        }
        facts = {name: getattr(self, name) for name in ("model", "fingerprint", "m", "provenance")}
        write_tensors(path, "coreset", FORMAT_VERSION, tensors, facts)

    @staticmethod
    def load(path: Path) -> "Coreset":
        tensors, facts = read_tensors(path, "coreset", FORMAT_VERSION, REMEDY)
        if "embeddings" in tensors:  # Format 1 has no examples.
            tensors.setdefault("examples", torch.atleast_1d(tensors["embeddings"])[:0])
        kinds = {"model": str, "fingerprint": str, "m": int, "provenance": dict}
        if not (
            _is_whole(tensors)
            and all(isinstance(facts.get(name), kind) for name, kind in kinds.items())
        ):
            raise SuplidError(f"{path} is damaged: its parts do not fit together. {REMEDY}")
        rows = Rows(**{field.name: tensors[field.name] for field in fields(Rows)})
        return Coreset(
            rows,
            tensors["sample_embeddings"],
            tensors["sample_confidences"],
            **{name: facts[name] for name in kinds},
            examples=tensors["examples"],
        )


def _is_whole(tensors: dict[str, Tensor]) -> bool:
    embeddings, sample, examples = vectors = [
        tensors.get(name, torch.empty(0))
        for name in ("embeddings", "sample_embeddings", "examples")
    ]
    if any(part.ndim != 2 for part in vectors):
        return False
    (rows, depth), samples = embeddings.shape, len(sample)
    expected = {
        "embeddings": ((rows, depth), torch.float16),
        "labels": ((rows,), torch.int32),
        "weights": ((rows,), torch.float32),
        "energies": ((rows,), torch.float32),
        "taught": ((rows,), torch.bool),
        "sample_embeddings": ((samples, depth), torch.float16),
        "sample_confidences": ((samples, len(CONFIDENCES)), torch.float32),
        "examples": ((min(len(examples), MOST_ROWS), depth), torch.float16),
    }
    found = {name: (tuple(tensor.shape), tensor.dtype) for name, tensor in tensors.items()}
    if found != expected or not (3 <= rows <= MOST_ROWS and 2 <= samples <= MOST_ROWS):
        return False
    unit = all(((part.float().norm(dim=1) - 1).abs() < 0.01).all() for part in vectors)
    return unit and bool((tensors["weights"] > 0).all())
