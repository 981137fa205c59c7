"""How many of a benchmark's obstacles the mask finds. Pixel metrics are ruled by the largest."""

import cv2
import numpy as np

from suplid_ros.datasets.benchmarks import ANOMALY
from suplid_ros.images.pixels import Pixels

SMALLEST, LARGE = 30, 600  # In pixels. Anything under the first is a speck in the labels.
FOUND_SHARE = 0.25


def count_obstacles(mask: Pixels, labels: Pixels) -> Pixels:
    """Four counts: large obstacles, those of them found, small ones, and those of them found.

    An obstacle is an 8-connected anomaly, and is found if the mask covers FOUND_SHARE of it.
    """
    count, numbers, stats, _ = cv2.connectedComponentsWithStats((labels == ANOMALY).view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    found = np.bincount(numbers[mask].astype(int), minlength=count)[1:] >= FOUND_SHARE * areas
    large, small = areas >= LARGE, (areas >= SMALLEST) & (areas < LARGE)
    return np.array([large, large & found, small, small & found]).sum(1)
