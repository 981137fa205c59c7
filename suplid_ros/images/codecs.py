"""Read and write image files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from suplid_ros.base.errors import BadFrame
from suplid_ros.images.pixels import Pixels, check_size
from suplid_ros.settings.detector import MAX_SIDE

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM")

# Our own, lower limit refuses these with a better message.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_photo(path: Path, over_black: bool = False) -> Pixels:
    """A photo as RGB, turned as its EXIF data says. Alpha is dropped, or lets black through."""
    with opened_picture(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if over_black and image.has_transparency_data:
            image = Image.alpha_composite(
                Image.new("RGBA", image.size, "black"), image.convert("RGBA")
            )
        return _to_rgb(image)


def decode_picture(data: bytes) -> Pixels:
    """JPEG or PNG bytes as RGB, unturned: a camera's calibration refers to the stored pixels."""
    with opened_picture(io.BytesIO(data)) as image:
        return _to_rgb(image)


def encode_jpeg(rgb: Pixels, quality: int = 85) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def encode_png(grey: Pixels) -> bytes:
    return cv2.imencode(".png", grey)[1].tobytes()


@contextmanager
def opened_picture(source: Path | io.BytesIO) -> Iterator[Image.Image]:
    name = source if isinstance(source, Path) else "The compressed frame"
    try:
        with Image.open(source, formats=FORMATS) as image:
            check_size(*image.size)
            yield image
    except Image.DecompressionBombError:
        raise BadFrame(
            f"{name} is over the limit of {MAX_SIDE} px a side. Scale it down."
        ) from None
    except UnidentifiedImageError:
        kinds = ", ".join(FORMATS)
        raise BadFrame(f"{name} is cut short, or is not a picture ({kinds}).") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise BadFrame(f"{name} is cut short or unreadable: {error}.") from None


def _to_rgb(image: Image.Image) -> Pixels:
    if image.mode == "F":
        raise BadFrame("The picture holds floats, as depth maps do. Give an 8- or 16-bit picture.")
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip and not scale.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image if image.mode == "RGB" else image.convert("RGBA").convert("RGB"))
