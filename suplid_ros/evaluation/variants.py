"""The settings that each table compares."""

import itertools
from collections.abc import Sequence
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.commands import SELECTIONS
from suplid_ros.settings.detector import CONFIDENCES, Settings
from suplid_ros.settings.schema import refuse_unknown

# By row name, the settings that differ. "selection" asks for a coreset chosen that way,
# and OWN for the one that the model comes with, if it has one.
Variants = dict[str, dict[str, Any]]

OWN = "own"
DEFAULT = {"selection": OWN}
SUPLID = {"guidance": "weighted", "refine": 0, "selection": "lid"}
PER_PIXEL = DEFAULT | {"guidance": "none", "superpixels": "none", "refine": 0}
FIXED = ("model", "backbone", "device")  # One pass over the network cannot vary these.

BASELINES: Variants = {
    "Default": DEFAULT,
    **{name: PER_PIXEL | {"confidence": name} for name in CONFIDENCES},
    "Mahalanobis": SUPLID | {"guidance": "mahalanobis", "confidence": "none"},
    "kNN": SUPLID | {"guidance": "knn", "confidence": "none"},
    "NNGuide": SUPLID | {"guidance": "nnguide"},
    "SupLID, as in the paper": SUPLID,
}
ABLATION: Variants = {
    "Default": DEFAULT,
    "Default, not refined": DEFAULT | {"refine": 0},
    "Default, LID alone": DEFAULT | {"confidence": "none"},
    "Confidence alone": PER_PIXEL,
    "Confidence, by superpixel": DEFAULT | {"guidance": "none", "refine": 0},
    "LID alone": SUPLID | {"guidance": "direct", "confidence": "none"},
    "LID with scaling": SUPLID | {"confidence": "none"},
    "Without LID": SUPLID | {"guidance": "distance"},
    **{
        f"SupLID, {name} coreset": SUPLID | {"selection": name}
        for name in SELECTIONS
        if name != "lid"
    },
    "SupLID, as in the paper": SUPLID,
}
WITH_AND_WITHOUT: Variants = {
    f"{name}{suffix}": scoring | {"confidence": name}
    for name in CONFIDENCES
    for suffix, scoring in (("", PER_PIXEL), (" + SupLID", SUPLID))
}
TABLES = {"baselines": BASELINES, "ablation": ABLATION, "confidences": WITH_AND_WITHOUT}


def sweep(axes: Sequence[str]) -> Variants:
    """Every combination of axes such as `k=100,400`."""
    rows = {row.name: row for row in Settings.rows() if row.name not in FIXED}
    values: dict[str, list[Any]] = {}
    for axis in axes:
        name, equals, listed = axis.partition("=")
        name = name.replace("-", "_")
        if not equals:
            raise SuplidError(
                f"--vary takes a setting and its values, such as k=100,400, not {axis!r}."
            )
        refuse_unknown([name], rows)
        values[name] = [rows[name].parsed(text) for text in listed.split(",")]
    combinations = (
        dict(zip(values, chosen, strict=True)) for chosen in itertools.product(*values.values())
    )
    return {
        ", ".join(f"{name}={value}" for name, value in changes.items()): changes
        for changes in combinations
    }
