"""A picture to learn from, and what each of its pixels is."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from suplid_ros.datasets.legends import Legend
from suplid_ros.datasets.scenes import Scene
from suplid_ros.images.pixels import Pixels, Size, size_of

# Label values past those of any label image. Neither has a class.
OUTLIER, ROADWORKS = 256, 257
# Where there are no labels, the road is taken to be this shape, in shares of the width and height.
USUAL_ROAD = np.array(
    [(0.0, 1.0), (0.0, 0.85), (0.44, 0.57), (0.56, 0.57), (1.0, 0.85), (1.0, 1.0)]
)


@dataclass
class View:
    rgb: Pixels
    ids: Pixels  # uint16
    legend: Legend
    road: Pixels  # bool: where things may stand.
    zoom: float = 1.0  # How much the photo was enlarged, and so how soft it is.

    @staticmethod
    def of(scene: Scene) -> "View":
        rgb, ids = scene.read()
        view = View(
            rgb, ids.astype(np.uint16), scene.legend | {OUTLIER: (), ROADWORKS: ()}, np.empty(0)
        )
        view.road = view.where(lambda names: names == ("road",))
        if scene.labels is None:
            corners = (USUAL_ROAD * ids.shape[::-1]).astype(np.int32)
            view.road = cv2.fillPoly(np.zeros_like(ids), [corners], (1,)).view(bool)
        return view

    @property
    def size(self) -> Size:
        return size_of(self.ids)

    @property
    def horizon(self) -> int:
        """The row where the road ends."""
        rows = np.flatnonzero(self.road.any(1))
        return int(rows[0]) if len(rows) else len(self.road) // 2

    def where(self, test: Callable[[tuple[str, ...]], bool]) -> Pixels:
        """bool: the pixels whose classes pass the test."""
        passes = np.zeros(max(self.legend) + 1, bool)
        passes[[value for value, names in self.legend.items() if test(names)]] = True
        return np.asarray(passes[self.ids])

    def label_for(self, *names: str) -> int:
        """A new label value that stands for these classes."""
        value = max(self.legend) + 1
        self.legend[value] = names
        return value

    def blend(self, colour: Pixels, share: Pixels) -> None:
        """Move each pixel that share of the way to `colour`."""
        self.paint(self.rgb + (colour - self.rgb.astype(np.float32)) * share[..., None])

    def paint(self, picture: Pixels) -> None:
        self.rgb = picture.clip(0, 255).round().astype(np.uint8)

    def scaled(self, scale: float) -> "View":
        size = [max(1, round(side * scale)) for side in self.size[::-1]]
        rgb = cv2.resize(
            self.rgb, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
        )
        ids, road = (
            cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST_EXACT)
            for plane in (self.ids, self.road.view(np.uint8))
        )
        return View(rgb, ids, self.legend, road.view(bool), self.zoom * scale)

    def cropped(self, window: tuple[slice, slice], mirrored: bool) -> "View":
        rgb, ids, road = (
            plane[window][:, :: -1 if mirrored else 1].copy()
            for plane in (self.rgb, self.ids, self.road)
        )
        return View(rgb, ids, self.legend, road, self.zoom)
