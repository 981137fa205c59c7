"""What lies flat on a road and is no obstacle: shadows, stains, covers and paint."""

import cv2
import numpy as np

from suplid_ros.datasets.synthesis.noise import Random, clouds, coordinates, log_uniform, soft
from suplid_ros.datasets.synthesis.pasting import camera_height_at, road_spot
from suplid_ros.datasets.synthesis.view import View
from suplid_ros.images.pixels import size_of


def add_shadows(view: View, rng: Random) -> None:
    """Or patches of sun, or of newer asphalt."""
    pattern = clouds(rng, view.size, (int(rng.integers(8, 70)), int(rng.integers(4, 28))))
    share = soft(pattern > rng.uniform(0, 1.8), rng.uniform(0.7, 4)) * soft(view.road, 1.5)
    gain = rng.uniform(0.3, 0.7) if rng.random() < 0.6 else rng.uniform(1.3, 2.2)
    view.blend(view.rgb * (gain * rng.uniform(0.92, 1.08, 3)).astype(np.float32), share)


def add_marking(view: View, rng: Random) -> None:
    """A manhole cover, a patch, a stain or painted letters, flattened by perspective."""
    plan, kind = np.zeros((96, 96), np.uint8), rng.integers(4)
    if kind == 0:
        cv2.circle(plan, (48, 48), 44, (170,), -1)
        cv2.circle(plan, (48, 48), 42, (255,), 5)
    elif kind == 1:
        plan[8:88, 8:88] = 255
    elif kind == 2:
        down, across = coordinates(size_of(plan))
        plan[np.hypot(across, 2 * down - 1) + 0.25 * clouds(rng, size_of(plan), (6, 6)) < 0.6] = 255
    else:
        letters = "".join(rng.choice(list("^<>/|=ABELOPSTU0357"), rng.integers(1, 4)))
        cv2.putText(plan, letters, (2, 80), cv2.FONT_HERSHEY_SIMPLEX, 3.6 / len(letters), (255,), 9)
    x, y = road_spot(view, rng, far=rng.random() < 0.4)
    reach = camera_height_at(view, y)
    wide = reach * rng.uniform(0.3, 1.6) / 96
    deep = wide * min(0.6, reach / view.size[0] * rng.uniform(0.5, 1.5))
    lean = deep * (x - view.size[1] / 2) / reach  # Its sides point to the vanishing point.
    place = np.array([[wide, lean, x - 48 * (wide + lean)], [0, deep, y - 48 * deep]])
    smooth = cv2.blur(plan, (max(1, round(1 / wide)), max(1, round(1 / deep))))
    share = (
        soft(cv2.warpAffine(smooth, place, view.size[::-1]), 0.5 * max(view.zoom, 1))
        / 255
        * view.road
    )
    if kind == 3:
        paint = np.array([225, 220, 90 if rng.random() < 0.25 else 220], np.float32)
        view.blend(paint, share * rng.uniform(0.3, 0.9))
    else:
        view.blend(view.rgb * np.float32(log_uniform(rng, 0.4, 1.4)), share)
