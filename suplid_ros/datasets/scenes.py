"""Labelled scenes of normal driving: Cityscapes, KITTI, CamVid, or a plain pair of folders."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from suplid_ros.base.classes import CLASS_NAMES
from suplid_ros.base.errors import SuplidError
from suplid_ros.base.folders import files_in, natural_order
from suplid_ros.datasets.cityscapes import CAMVID, LABEL_IDS
from suplid_ros.datasets.labels import read_labelled, unknown_ids
from suplid_ros.datasets.legends import ANY_CLASS, OWN_CAR, Legend
from suplid_ros.images.codecs import PHOTO_SUFFIXES, read_photo
from suplid_ros.images.pixels import Pixels, size_of

log = logging.getLogger(__name__)

Pair = tuple[Path, Path]  # A photo and its labels.


@dataclass(frozen=True)
class Scene:
    photo: Path
    labels: Path | None  # With none, all of it is normal.
    legend: Legend

    @staticmethod
    def unlabelled(photo: Path) -> "Scene":
        return Scene(photo, None, {0: (ANY_CLASS,)})

    def read(self) -> tuple[Pixels, Pixels]:
        """The photo, and its label values as uint8."""
        if self.labels is None:
            rgb = read_photo(self.photo)
            return rgb, np.zeros(size_of(rgb), np.uint8)
        rgb, ids = read_labelled(self.photo, self.labels)
        if strangers := unknown_ids(ids, self.legend):
            raise SuplidError(
                f"{self.labels} holds the label {strangers[0]}, which names no class. "
                "Mark unlabelled pixels 255, and list your own classes in classes.txt."
            )
        return rgb, ids.astype(np.uint8)


def is_labelled(folder: Path) -> bool:
    return folder.is_dir() and _layout(folder) is not None


def find_scenes(folder: Path) -> list[Scene]:
    layout = _layout(folder) if folder.is_dir() else None
    if layout is None or not layout[0]:
        raise SuplidError(
            f"{folder} is not a labelled set. Give the folder that holds leftImg8bit and gtFine "
            "(Cityscapes), image_2 and semantic (KITTI), train and trainannot (CamVid), "
            "or images and labels."
        )
    pairs, legend = layout
    pairs.sort(key=lambda pair: natural_order(Path(pair[0].name)))
    bare = [pair for pair in pairs if not pair[1].exists()]
    if len(bare) == len(pairs):
        raise SuplidError(
            f"{bare[0][0]} has no labels at {bare[0][1]}, nor has any other. Add them."
        )
    if bare:
        log.warning(
            "%d photos of %s have no labels, such as %s. All that they show counts as normal.",
            len(bare),
            folder,
            bare[0][0].name,
        )
    return [
        Scene(photo, labels, legend) if labels.exists() else Scene.unlabelled(photo)
        for photo, labels in pairs
    ]


def class_names_of(scenes: Sequence[Scene]) -> tuple[str, ...]:
    """Cityscapes' classes in their usual order if they will do; else those that the labels name."""
    named = dict.fromkeys(
        name
        for scene in scenes
        for names in scene.legend.values()
        for name in names
        if name != ANY_CLASS
    )
    return CLASS_NAMES if set(named) <= {*CLASS_NAMES, OWN_CAR} else tuple(named)


def _layout(root: Path) -> tuple[list[Pair], Legend] | None:
    if (root / "leftImg8bit/train").is_dir() and (root / "gtFine").is_dir():
        photos = (root / "leftImg8bit/train").glob("*/[!.]*_leftImg8bit.png")
        return [
            (
                p,
                root
                / "gtFine/train"
                / p.parent.name
                / p.name.replace("leftImg8bit", "gtFine_labelIds"),
            )
            for p in photos
        ], LABEL_IDS
    for kitti in (root, root / "training"):
        if (kitti / "image_2").is_dir() and (kitti / "semantic").is_dir():
            return _pairs(kitti / "image_2", kitti / "semantic"), LABEL_IDS
    splits = [split for split in ("train", "val", "test") if (root / f"{split}annot").is_dir()]
    if splits:
        return [
            pair for split in splits for pair in _pairs(root / split, root / f"{split}annot")
        ], CAMVID
    if (root / "images").is_dir() and (root / "labels").is_dir():
        return _pairs(root / "images", root / "labels"), _plain_legend(root / "classes.txt")
    return None


def _pairs(photos: Path, labels: Path) -> list[Pair]:
    return [(photo, labels / f"{photo.stem}.png") for photo in files_in(photos, PHOTO_SUFFIXES)]


def _plain_legend(listing: Path) -> Legend:
    """Label n is line n of classes.txt, counted from 0, or else Cityscapes' train id n.

    A line such as `car | truck` stands for either, and `*` for any class.
    """
    names: Sequence[str] = CLASS_NAMES
    if listing.exists():
        try:
            names = [line.strip() for line in listing.read_text("utf-8-sig").rstrip().splitlines()]
        except UnicodeDecodeError:
            raise SuplidError(f"{listing} is not UTF-8 text. Save it as UTF-8.") from None
        if not 2 <= len(names) < 255 or not all(name and name.isprintable() for name in names):
            raise SuplidError(
                f"{listing} must list 2 to 254 classes in UTF-8, one a line, with no blank line."
            )
    return {**{id: tuple(re.split(r"\s+\|\s+", line)) for id, line in enumerate(names)}, 255: ()}
