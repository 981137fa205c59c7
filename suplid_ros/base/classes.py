"""Cityscapes' 19 classes, which a model has unless it names its own."""

from collections.abc import Sequence

CLASS_NAMES = (
    "road", "sidewalk", "building", "wall", "fence", "pole", "traffic light", "traffic sign",
    "vegetation", "terrain", "sky", "person", "rider", "car", "truck", "bus", "train",
    "motorcycle", "bicycle",
)  # fmt: skip
ROAD_NAMES = ("road", "road, route")  # Cityscapes' and ADE20K's.


def road_id(class_names: Sequence[str]) -> int | None:
    return next((id for id, name in enumerate(class_names) if name.lower() in ROAD_NAMES), None)
