"""Our files of tensors: safetensors, with a kind, a format version and facts in JSON."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import write_whole

MAX_BYTES = 2**31


def write_tensors(
    path: Path, kind: str, version: int, tensors: Mapping[str, Tensor], facts: dict[str, Any]
) -> None:
    metadata = {"kind": kind, "format_version": str(version), "facts": json.dumps(facts)}
    packed = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_whole(path, safetensors.torch.save(packed, metadata))


def read_tensors(
    path: Path, kind: str, version: int, remedy: str
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The file's tensors, all finite, and its facts. `remedy` says how to get a good file."""
    if not path.is_file():
        raise SuplidError(f"There is no {kind} file at {path}. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise SuplidError(
            f"{path} is over the limit of {MAX_BYTES >> 30} GiB for a {kind}. {remedy}"
        )
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("kind") != kind:
                raise SuplidError(f"{path} holds tensors, but is not a {kind}. {remedy}")
            if int(metadata["format_version"]) > version:
                raise SuplidError(
                    f"{path} has format version {metadata['format_version']}, and this release "
                    f"reads up to {version}. Upgrade suplid_ros."
                )
            # Copied, since the file is mapped and may be replaced while we run.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            facts = dict(json.loads(metadata["facts"]))
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise SuplidError(f"{path} is empty, cut short, or not a {kind}. {remedy}") from None
    for name, tensor in tensors.items():
        if not tensor.float().isfinite().all():
            raise SuplidError(f"{path} holds NaN or infinity in {name!r}. {remedy}")
    return tensors, facts


def fingerprint(tensors: Mapping[str, Tensor], salt: str = "") -> str:
    """A short hash of these weights, which does not depend on how their file was saved."""
    digest = hashlib.sha256(salt.encode())
    for name in sorted(tensors):
        digest.update(tensors[name].detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:16]
