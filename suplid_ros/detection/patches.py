"""The superpixels behind a result, for telling what kind of thing a region is."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from suplid_ros.detection.stages import Scored
from suplid_ros.images.pixels import Pixels, Size
from suplid_ros.images.turning import turned_points, turned_size
from suplid_ros.regions.components import Box, Mask
from suplid_ros.runtime.transfers import download

MOST_POINTS = 2**18  # A larger area is sampled on a grid.


class LabelMap(NamedTuple):
    window: Box  # The part of the upright frame that it looked at.
    labels: Pixels
    first: int  # The number of its first superpixel.


class Cover(NamedTuple):
    """The superpixels that an area touches."""

    ids: Pixels
    pixels: Pixels  # How many of the area's pixels each one holds.
    shares: Pixels  # And what share of its own pixels that is.
    means: Pixels  # Of some plane, over those pixels.
    places: Pixels  # The mean (x, y) of those pixels.


class Patches:
    """Those of the whole frame, then those of the far pass, numbered as one list."""

    def __init__(self, scored: Scored, size: Size, turns: int) -> None:
        self._size, self._turns = size, turns
        self._label_maps = [
            LabelMap(Box(0, 0, *turned_size(size, turns)[::-1]), download(scored.labels), 0)
        ]
        self.embeddings = download(scored.embeddings)
        if len(scored.far_corners):
            top, bottom, left, right = scored.far_corners.tolist()
            window = Box(left, top, right + 1 - left, bottom + 1 - top)
            self._label_maps.append(
                LabelMap(window, download(scored.far_labels), len(scored.embeddings))
            )
            self.embeddings = np.concatenate([self.embeddings, download(scored.far_embeddings)])

    def under(self, box: Box, area: Mask, plane: Pixels) -> Cover:
        """`area` lies within `box`, and `plane` covers the frame as the camera sent it."""
        step = 1 + int((box.width * box.height / MOST_POINTS) ** 0.5)
        points = np.argwhere(area[::step, ::step])[:, ::-1] * step + box[:2]
        columns = np.ones(len(points)), plane[points[:, 1], points[:, 0]], *points.T
        upright = turned_points(points, self._size, self._turns)
        sums = np.zeros((len(columns), len(self.embeddings)))
        for window, labels, first in self._label_maps:
            shares = (upright + 0.5 - window[:2]) / window[2:]
            inside = ((shares > 0) & (shares < 1)).all(1)
            x, y = (shares[inside] * labels.shape[::-1]).astype(int).T
            owners = first + labels[y, x]
            sums += [np.bincount(owners, column[inside], sums.shape[1]) for column in columns]
        ids = sums[0].nonzero()[0]
        counts, means = sums[0, ids], sums[1:, ids] / sums[0, ids]
        return Cover(
            ids, counts * step**2, counts * step**2 / self._areas[ids], means[0], means[1:].T
        )

    @cached_property
    def _areas(self) -> Pixels:
        """Each superpixel's, in the frame's pixels."""
        areas = np.zeros(len(self.embeddings))
        for window, labels, first in self._label_maps:
            counts = np.bincount(first + labels.ravel(), minlength=len(areas))
            areas += counts * (window.width * window.height / labels.size)
        return areas

    def everywhere(self, plane: Pixels) -> Cover:
        return self.under(Box(0, 0, *self._size[::-1]), np.broadcast_to(True, self._size), plane)
