"""Other light, weather and cameras, so that normal covers more than the photos had."""

import cv2
import numpy as np

from suplid_ros.datasets.synthesis.noise import Random, clouds, coordinates, log_uniform, soft
from suplid_ros.datasets.synthesis.view import View
from suplid_ros.images.codecs import decode_picture, encode_jpeg
from suplid_ros.images.pixels import Pixels

# Sodium, old white, halogen and LED.
STREET_LIGHTS = np.array(
    [(1, 0.5, 0.06), (1, 0.72, 0.35), (1, 0.93, 0.8), (0.75, 0.88, 1)], np.float32
)
NIGHT_SKY = np.array([15, 25, 60], np.float32)
LAMPS = [(255, 40, 30), (255, 40, 30), (255, 215, 150), (255, 255, 255), (40, 255, 170)]


def make_night(view: View, rng: Random) -> None:
    """Dark but for the headlights' pool, with lamps and their streaks on a wet road."""
    (height, width), (y, x) = view.size, coordinates(view.size)
    across, down = (
        (x - rng.uniform(-0.3, 0.3)) / rng.uniform(0.4, 1.2),
        (y - rng.uniform(0.65, 1)) / rng.uniform(0.2, 0.45),
    )
    lit = log_uniform(rng, 0.12, 0.7) * np.exp(0.4 * clouds(rng, view.size, (4, 6)))
    lit += rng.uniform(0.1, 0.7) * np.exp(-(across**2) - down**2)
    picture = view.rgb * lit[..., None] * STREET_LIGHTS[rng.integers(len(STREET_LIGHTS))]
    sky = soft(view.where(lambda names: names == ("sky",)), 1.5)[..., None]
    picture += sky * (rng.uniform(0, 1) * NIGHT_SKY - 0.85 * picture)

    lamps, streaks = np.zeros((2, height, width, 3), np.uint8)
    for _ in range(rng.integers(16)):
        colour, radius = LAMPS[rng.integers(len(LAMPS))], int(log_uniform(rng, 1.5, 10))
        column, rise = int(rng.integers(width)), int(log_uniform(rng, 0.02, 0.5) * height)
        row = view.horizon + height // 20
        cv2.circle(lamps, (column, row - rise), radius, colour, -1)
        cv2.circle(lamps, (column, row - rise), radius // 2, (255, 255, 230), -1)
        axes = radius + 2, int(rng.uniform(0.04, 0.2) * height)
        cv2.ellipse(streaks, (column, row + rise // 2 + axes[1]), axes, 0, 0, 360, colour, -1)
    picture += soft(lamps, 1) + rng.uniform(1, 4) * soft(lamps, 10)
    if rng.random() < 0.5:
        ripple = rng.uniform(0.2, 0.7, (height, 1)).astype(np.float32)
        wet: Pixels = view.road * ripple
        picture += soft(streaks, 5) * wet[..., None]
    view.paint(picture)


def add_fog(view: View, rng: Random) -> None:
    """A bright sky that swallows the distance, over ground that the camera leaves dim."""
    y = coordinates(view.size)[0] - view.horizon / view.size[0]
    grey = view.rgb.mean(2, keepdims=True)
    dull = (grey + rng.uniform(0.2, 0.9) * (view.rgb - grey)) * rng.uniform(0.35, 0.9)
    depth = 1 / (1 + np.exp(rng.uniform(4, 12) * (y + rng.uniform(0, 0.3))))
    density = (rng.uniform(0.6, 1) * depth + rng.uniform(0, 0.2)).clip(0, 1)[..., None]
    view.paint(dull + density * (rng.uniform(130, 250) - dull))


def change_camera(view: View, rng: Random) -> None:
    """Another exposure and white balance, and perhaps fog, blur, noise and compression."""
    image = view.rgb.astype(np.float32) / 255
    grey = image.mean(2, keepdims=True)
    image = (grey + rng.uniform(0.4, 1.6) * (image - grey)).clip(0, 1)
    white_balance = rng.uniform(0.85, 1.15, 3).astype(np.float32)
    image = image ** log_uniform(rng, 0.6, 1.6) * rng.uniform(0.6, 1.3) * white_balance
    if rng.random() < 0.2:  # Haze thickens towards the top, where the scene is further away.
        density = rng.uniform(0.2, 0.6) * (1 - 0.7 * coordinates(view.size)[0])[..., None]
        image = image * (1 - density) + rng.uniform(0.6, 0.95) * density
    if rng.random() < 0.3:
        image = soft(image, log_uniform(rng, 0.5, 2.2))
    if rng.random() < 0.3:
        image = image + rng.uniform(0.005, 0.03) * rng.standard_normal(image.shape, np.float32)
    view.paint(255 * image)
    if rng.random() < 0.5:
        view.rgb = decode_picture(encode_jpeg(view.rgb, int(rng.integers(25, 92))))
