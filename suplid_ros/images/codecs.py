"""Read and write image files."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from suplid_ros.base.errors import BadFrame
from suplid_ros.images.depth import BitDepth
from suplid_ros.images.pixels import Pixels, check_size, mask_as_grey
from suplid_ros.settings.detector import MAX_SIDE

PHOTO_SUFFIXES = (
    ".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".pnm",
    ".heic", ".heif", ".hif", ".avif",
)  # fmt: skip
# Pictures that are not read, and so must not be passed over in silence.
OTHER_PICTURE_SUFFIXES = (
    ".jxl", ".jp2", ".gif", ".tga", ".exr", ".hdr", ".psd",
    ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".gpr",
)  # fmt: skip
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "AVIF", "HEIF")
# By EXIF orientation, what sets a photo upright.
UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

JPEG_QUALITY = 85
# Our own, lower limit refuses these with a better message.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
pillow_heif.register_heif_opener()


def read_photo(path: Path, over_black: bool = False) -> Pixels:
    """A photo as uint8 RGB. If it has 16 bits, its depth is worked out from it alone."""
    return BitDepth().to_eight_bits(read_pixels(path, over_black))


def read_pixels(path: Path, over_black: bool = False) -> Pixels:
    """uint8 or uint16 RGB, turned as EXIF data says. Alpha is dropped, or lets black through."""
    with opened_picture(path) as stored:
        blackened = over_black and stored.has_transparency_data
        if _is_deep_colour(stored) and not blackened:
            return _deep_colour(path.read_bytes(), cv2.IMREAD_COLOR)
        image = upright(stored)
        if blackened:
            image = Image.alpha_composite(
                Image.new("RGBA", image.size, "black"), image.convert("RGBA")
            )
        return _to_rgb(image)


def decode_picture(data: bytes) -> Pixels:
    """A file's bytes as uint8 or uint16 RGB, unturned, as the camera's calibration expects."""
    with opened_picture(io.BytesIO(data)) as image:
        if _is_deep_colour(image):
            return _deep_colour(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        return _to_rgb(image)


def encode_jpeg(rgb: Pixels, quality: int = JPEG_QUALITY) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def encode_png(grey: Pixels) -> bytes:
    return cv2.imencode(".png", grey)[1].tobytes()


def encode_mask(mask: Pixels) -> bytes:
    """A bool mask as a PNG of 0 and 255."""
    return encode_png(mask_as_grey(mask))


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
    except (OSError, EOFError, RuntimeError, SyntaxError, ValueError, struct.error) as error:
        raise BadFrame(f"{name} is cut short or unreadable: {error}.") from None


def loaded(image: Image.Image) -> Image.Image:
    """Call before making an array of it. NumPy before 1.23 hides the error of a cut file."""
    image.load()
    return image


def upright(image: Image.Image) -> Image.Image:
    """Pillow's own way writes the tags out again, which fails on any that has the wrong type."""
    # Loading is when a TIFF turns itself.
    orientation = str(loaded(image).getexif().get(ExifTags.Base.Orientation))
    turn = next((UPRIGHTING[n] for n in UPRIGHTING if orientation in (f"{n}", f"{n}.0")), None)
    return image if turn is None else image.transpose(turn)


def _is_deep_colour(image: Image.Image) -> bool:
    """Pillow would keep only the top 8 bits of these, which are nearly 0 for 10-bit data."""
    layout = str([arguments for *_, arguments in getattr(image, "tile", ())])
    return image.mode.startswith("RGB") and (";16" in layout or "65535" in layout)


def _deep_colour(data: bytes, flags: int) -> Pixels:
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_ANYDEPTH)
    if bgr is None:
        raise ValueError("its 16-bit pixels cannot be decoded")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _to_rgb(image: Image.Image) -> Pixels:
    image = loaded(image)
    if image.mode == "F":
        raise BadFrame("The picture holds floats, as depth maps do. Give an 8- or 16-bit picture.")
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to 8 bits.
        return cv2.cvtColor(np.asarray(image).clip(0, 65535).astype(np.uint16), cv2.COLOR_GRAY2RGB)
    return np.array(image if image.mode == "RGB" else image.convert("RGBA").convert("RGB"))
