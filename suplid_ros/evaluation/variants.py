"""The settings that each table compares."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.commands import SELECTIONS
from suplid_ros.settings.detector import CONFIDENCES, Settings
from suplid_ros.settings.schema import refuse_unknown

OWN = "own"
FIXED = ("model", "backbone", "device")  # One pass over the network cannot vary these.


@dataclass(frozen=True)
class Variant:
    changes: Mapping[str, Any] = field(default_factory=dict)  # The settings that differ.
    # How its coreset's rows are chosen. OWN is the coreset that the model comes with, if it has
    # one, and empty is whatever `suplid coreset` would choose.
    selection: str = ""

    def but(self, selection: str = "", **changes: Any) -> "Variant":
        return Variant({**self.changes, **changes}, selection or self.selection)


Variants = dict[str, Variant]  # By row name.

DEFAULT = Variant(selection=OWN)
PLAIN = DEFAULT.but(outlier_share=0, far_share=0)
SUPLID = PLAIN.but(guidance="weighted", refine=0, selection="lid")
PER_PIXEL = PLAIN.but(guidance="none", superpixels="none", refine=0)

BASELINES: Variants = {
    "Default": DEFAULT,
    **{name: PER_PIXEL.but(confidence=name) for name in CONFIDENCES},
    "Mahalanobis": SUPLID.but(guidance="mahalanobis", confidence="none"),
    "kNN": SUPLID.but(guidance="knn", confidence="none"),
    "NNGuide": SUPLID.but(guidance="nnguide"),
    "SupLID, as in the paper": SUPLID,
}
ABLATION: Variants = {
    "Default": DEFAULT,
    "Default, no far pass": DEFAULT.but(far_share=0),
    "Default, no outlier head": DEFAULT.but(outlier_share=0),
    "Default, no LID": DEFAULT.but(guidance="none"),
    "Default, not refined": DEFAULT.but(refine=0),
    "Default, no confidence": DEFAULT.but(confidence="none"),
    "Confidence alone": PER_PIXEL,
    "Confidence, by superpixel": PLAIN.but(guidance="none", refine=0),
    "LID alone": SUPLID.but(guidance="direct", confidence="none"),
    "LID with scaling": SUPLID.but(confidence="none"),
    "Without LID": SUPLID.but(guidance="distance"),
    **{
        f"SupLID, {name} coreset": SUPLID.but(selection=name)
        for name in SELECTIONS
        if name != "lid"
    },
    "SupLID, as in the paper": SUPLID,
}
WITH_AND_WITHOUT: Variants = {
    f"{name}{suffix}": scoring.but(confidence=name)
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
        ", ".join(f"{name}={value}" for name, value in changes.items()): Variant(changes)
        for changes in combinations
    }
