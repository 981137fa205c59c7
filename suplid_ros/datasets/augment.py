"""Random changes of scale, light, weather and image quality, so that normal covers more cameras."""

import cv2
import numpy as np

from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.pixels import Pixels

# (height, width) of a training view: about 2,300 patches, which two cores run in half a second.
VIEW_SIZE = (504, 896)
# How tall the whole frame is made before the view is cut from it.
HEIGHT_RANGE = (380, 1000)
SMALLEST_LONG_SIDE = 840


def augment(rgb: Pixels, labels: Pixels, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    """Return a random view of a labelled frame, and that view's labels."""
    rgb, labels = _zoom_and_crop(rgb, labels, rng)
    image = _relight(rgb.astype(np.float32) / 255, rng)
    if rng.random() < 0.25:
        image = _fog(image, rng)
    if rng.random() < 0.4:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 2.5))
    if rng.random() < 0.3:
        image = image + rng.normal(0, rng.uniform(0.005, 0.03), image.shape)
    rgb = (image.clip(0, 1) * 255).round().astype(np.uint8)
    if rng.random() < 0.4:
        rgb = _compress(rgb, int(rng.integers(25, 90)))
    return rgb, labels


def enlarge(rgb: Pixels, labels: Pixels) -> tuple[Pixels, Pixels]:
    """Scale a small frame up, so that things span about as many patches as in a camera's."""
    return _zoom(rgb, labels, max(1.0, SMALLEST_LONG_SIDE / max(labels.shape)))


def _zoom(rgb: Pixels, labels: Pixels, scale: float) -> tuple[Pixels, Pixels]:
    size = [max(1, round(side * scale)) for side in labels.shape[::-1]]
    rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)
    return rgb, cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _zoom_and_crop(rgb: Pixels, labels: Pixels, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    rgb, labels = _zoom(rgb, labels, rng.uniform(*HEIGHT_RANGE) / len(rgb))
    top, left = (
        rng.integers(max(0, have - want) + 1)
        for have, want in zip(labels.shape, VIEW_SIZE, strict=True)
    )
    window = np.s_[top : top + VIEW_SIZE[0], left : left + VIEW_SIZE[1]]
    mirror = np.s_[:, :: rng.choice([1, -1])]
    return rgb[window][mirror].copy(), labels[window][mirror].copy()


def _relight(image: Pixels, rng: np.random.Generator) -> Pixels:
    grey = image.mean(2, keepdims=True)
    image = (grey + rng.uniform(0.4, 1.6) * (image - grey)).clip(0, 1)
    white_balance = rng.uniform(0.85, 1.15, 3).astype(np.float32)
    return image ** float(np.exp(rng.uniform(-0.5, 0.5))) * rng.uniform(0.6, 1.3) * white_balance


def _fog(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Haze that thickens towards the top of the view, where the scene is further away."""
    density = (
        rng.uniform(0.2, 0.6) * np.linspace(1, 0.3, len(image), dtype=np.float32)[:, None, None]
    )
    return image * (1 - density) + rng.uniform(0.6, 0.95) * density


def _compress(rgb: Pixels, quality: int) -> Pixels:
    jpeg = np.frombuffer(encode_jpeg(rgb, quality), np.uint8)
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[..., ::-1].copy()
