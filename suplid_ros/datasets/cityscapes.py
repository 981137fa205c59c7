"""How label sets map onto Cityscapes' classes."""

from suplid_ros.base.classes import CLASS_NAMES
from suplid_ros.datasets.legends import Legend

_LABEL_IDS = (7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33)
LABEL_IDS: Legend = {
    **dict.fromkeys([*range(34), 255], ()),
    **{id: (name,) for id, name in zip(_LABEL_IDS, CLASS_NAMES, strict=True)},
}

CAMVID: Legend = {
    0: ("sky",),
    1: ("building", "wall"),
    2: (),  # Its "pole" takes in traffic cones, which must not be learnt as normal.
    3: ("road",),
    4: ("sidewalk",),
    5: ("vegetation", "terrain"),
    6: ("traffic light", "traffic sign"),
    7: ("fence",),
    8: ("car", "truck", "bus", "train"),
    9: ("person",),
    10: ("rider", "motorcycle", "bicycle"),
    11: (),
    255: (),
}
