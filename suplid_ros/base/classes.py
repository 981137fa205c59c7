"""Cityscapes' 19 classes, which a model has unless it names its own."""

from collections.abc import Collection, Sequence

CLASS_NAMES = (
    "road", "sidewalk", "building", "wall", "fence", "pole", "traffic light", "traffic sign",
    "vegetation", "terrain", "sky", "person", "rider", "car", "truck", "bus", "train",
    "motorcycle", "bicycle",
)  # fmt: skip
ROAD_NAMES = ("road", "road, route")  # Cityscapes' and ADE20K's.
# Flat ground, which is free to drive on where the user's road_polygon says so.
GROUND_NAMES = (*ROAD_NAMES, "sidewalk", "terrain")
PEOPLE = {"person", "rider", "motorcycle", "bicycle"}  # With what they ride on.
MOVABLE = {*PEOPLE, "car", "truck", "bus", "train", "movable"}


def class_ids(class_names: Sequence[str], wanted: Collection[str]) -> list[int]:
    return [id for id, name in enumerate(class_names) if name.lower() in wanted]


def road_id(class_names: Sequence[str]) -> int | None:
    return next(iter(class_ids(class_names, ROAD_NAMES)), None)
