"""What the values in a label image stand for."""

from collections.abc import Sequence

import numpy as np

from suplid_ros.images.pixels import Pixels

# Each value maps to the classes that it may stand for. With none, nothing is learnt from it.
Legend = dict[int, tuple[str, ...]]

ANY_CLASS = "*"  # Normal, in whichever class the model picks.
OWN_CAR = "own car"  # The bonnet and the dashboard.


def membership(legend: Legend, class_names: Sequence[str]) -> Pixels:
    """bool, values x C: whether each label value may stand for each of a model's classes."""
    table = np.zeros((max(256, max(legend) + 1), len(class_names)), bool)
    for value, names in legend.items():
        if names == (OWN_CAR,) and OWN_CAR not in class_names:
            names = ("car",) if "car" in class_names else tuple(set(class_names) - {"road"})
        table[value] = [name in names or ANY_CLASS in names for name in class_names]
    return table
