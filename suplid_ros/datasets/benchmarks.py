"""The road-anomaly benchmarks, in their official layouts and in the common repackagings."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.folders import files_in
from suplid_ros.datasets.labels import read_labelled, unknown_ids
from suplid_ros.images.codecs import PHOTO_SUFFIXES
from suplid_ros.images.pixels import Pixels

NORMAL, ANOMALY, VOID = 0, 1, 255
FISHYSCAPES_LABELS = re.compile(r"(\d+)_(.+)_labels\.png")
# SMIYC ships labels for these obstacle frames, but leaves them out of its validation split.
SMIYC_LEFT_OUT = re.compile(r"validation_(19|2[1-9])")


@dataclass(frozen=True)
class Sample:
    name: str
    photo: Path
    labels: Path | None  # SMIYC's test frames have none.
    addition: Path | None = None  # Fishyscapes Static ships what to add to a Cityscapes frame.


@dataclass(frozen=True)
class Benchmark:
    name: str
    samples: list[Sample]

    @property
    def labelled(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.labels]

    @property
    def has_small_obstacles(self) -> bool:
        return bool(re.search("obst|lost", self.name, re.IGNORECASE))

    def read(self, sample: Sample) -> tuple[Pixels, Pixels]:
        """The frame, and its labels as NORMAL, ANOMALY or VOID."""
        assert sample.labels
        rgb, ids = read_labelled(sample.photo, sample.labels)
        known = {NORMAL, ANOMALY, VOID}
        if (
            re.search(r"road_?anomaly(?!21)", self.name, re.IGNORECASE)
            or sample.labels.parent.suffix == ".labels"
        ):
            known.add(2)  # RoadAnomaly's own value for an anomaly.
        if strangers := unknown_ids(ids, known):
            raise SuplidError(
                f"{sample.labels} holds the label {strangers[0]}. "
                "Use 0 for normal, 1 for anomaly and "
                "255 for ignored; 2 is anomaly only in a folder named RoadAnomaly."
            )
        if sample.addition:
            rgb = _with_addition(rgb, sample.addition)
        return rgb, np.where(ids == 2, ANOMALY, ids).astype(np.uint8)


def find_benchmark(folder: Path) -> Benchmark | None:
    samples: list[Sample] = []
    for photos, labels in (("images", "labels_masks"), ("original", "labels")):
        if (folder / photos).is_dir() and (folder / labels).is_dir():
            samples = _paired(folder / photos, folder / labels)
    if (folder / "frames").is_dir():
        photos_found = files_in(folder / "frames", PHOTO_SUFFIXES)
        samples = [
            Sample(p.stem, p, p.with_suffix(".labels") / "labels_semantic.png")
            for p in photos_found
        ]
    samples = samples or (_fishyscapes(folder) if folder.is_dir() else [])
    for sample in samples:
        if sample.labels and not sample.labels.is_file():
            raise SuplidError(
                f"{sample.photo} has no labels at {sample.labels}. Unpack the set again."
            )
    return Benchmark(folder.resolve().name, samples) if samples else None


def _paired(photos: Path, labels: Path) -> list[Sample]:
    smiyc = any(labels.glob("*_labels_semantic.png"))
    samples = []
    for photo in files_in(photos, PHOTO_SUFFIXES):
        file = labels / f"{photo.stem}{'_labels_semantic' if smiyc else ''}.png"
        unlabelled = smiyc and (not file.exists() or SMIYC_LEFT_OUT.match(photo.stem))
        samples.append(Sample(photo.stem, photo, None if unlabelled else file))
    return samples


def _fishyscapes(folder: Path) -> list[Sample]:
    """Its downloads hold only labels, for frames of Lost & Found or of Cityscapes."""
    photos = {path.name: path for path in (folder / "leftImg8bit").glob("*/*/*.png")}
    samples = []
    for labels in files_in(folder, ("_labels.png",)):
        if found := FISHYSCAPES_LABELS.fullmatch(labels.name):
            photo = photos.get(f"{found[2]}_leftImg8bit.png")
            if photo is None:
                raise SuplidError(
                    f"The frame of {labels} is missing. "
                    f"Link Lost & Found's or Cityscapes' leftImg8bit folder into {folder}."
                )
            samples.append(
                Sample(found[1], photo, labels, next(folder.glob(f"{found[1]}*rgb.npz"), None))
            )
    return samples


def _with_addition(rgb: Pixels, path: Path) -> Pixels:
    try:
        with np.load(path) as arrays:
            return np.asarray((rgb + arrays["rgb"].astype(np.int16)).clip(0, 255), np.uint8)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise SuplidError(f"{path} is damaged. Unpack the set again.") from None
