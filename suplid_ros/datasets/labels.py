"""Label images, which hold a number for each pixel."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from suplid_ros.base.errors import BadFrame
from suplid_ros.images.codecs import loaded, opened_picture, read_photo
from suplid_ros.images.pixels import Pixels


def read_labelled(photo: Path, labels: Path) -> tuple[Pixels, Pixels]:
    rgb, ids = read_photo(photo), read_ids(labels)
    if rgb.shape[:2] != ids.shape:
        sizes = [f"{pixels.shape[1]}x{pixels.shape[0]}" for pixels in (ids, rgb)]
        raise BadFrame(f"{labels} is {sizes[0]}, but its photo is {sizes[1]}. Resize one of them.")
    return rgb, ids


def read_ids(path: Path) -> Pixels:
    """A label image's H x W values: grey levels, or palette indices."""
    with opened_picture(path) as image:
        ids = np.array(loaded(image))
    if ids.ndim == 3 and not (ids[..., :3] == ids[..., :1]).all():
        raise BadFrame(f"{path} is a colour picture. Give labels with one id per pixel.")
    return (ids[..., 0] if ids.ndim == 3 else ids).astype(np.int32)


def unknown_ids(ids: Pixels, known: Iterable[int]) -> list[int]:
    """The values in a label image that are not among the known ones, smallest first."""
    return sorted(set(np.flatnonzero(np.bincount(ids.ravel())).tolist()) - set(known))
