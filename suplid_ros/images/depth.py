"""From 16-bit samples to 8-bit ones.

ROS has no encoding for 10, 12 or 14 bits. Drivers put such data in the low end of 16, and nothing
in the message says so.
"""

import cv2
import numpy as np

from suplid_ros.base.errors import BadFrame
from suplid_ros.images.pixels import Pixels, sparse

DEPTHS = (8, 10, 12, 14, 16)
# The brightest samples are passed over, as they may be hot pixels or a driver's embedded data.
BRIGHTEST = 0.999
# A camera sees shadows. A thermal one gives temperatures, which all lie within this ratio.
THERMAL_RATIO = 0.6


class BitDepth:
    """Works out one camera's depth. It only ever rises, so a dark scene does not flicker."""

    def __init__(self) -> None:
        self.bits = DEPTHS[0]

    def to_eight_bits(self, pixels: Pixels, stated: int = 0) -> Pixels:
        """H x W x 3 uint16 as uint8. Anything else is given back as it is."""
        if getattr(pixels, "dtype", None) != np.uint16:
            return pixels
        samples = sparse(pixels)
        ranks = [int(share * (samples.size - 1)) for share in (0.01, 0.99, BRIGHTEST)]
        darkest, bright, brightest = np.partition(samples, ranks, None)[ranks].tolist()
        needed = next(bits for bits in DEPTHS if brightest < 2**bits)
        if stated and brightest >= 2**stated:
            raise BadFrame(
                f"bit_depth is {stated}, but the frame holds values up to {brightest}. "
                f"Set it to {needed} or more, or to 0."
            )
        is_grey = (samples == samples[..., :1]).all()
        if not stated and is_grey and THERMAL_RATIO * bright < darkest < bright:
            raise BadFrame(
                f"The 16-bit grey values all lie from {darkest} to {bright}, as a thermal "
                "camera's do, and the model knows only visible light. Use a colour or grey camera. "
                "If this is one, set bit_depth."
            )
        self.bits = max(self.bits, needed)
        return cv2.convertScaleAbs(pixels >> (stated or self.bits) - 8)
