"""Image messages as RGB arrays. Takes rclpy's messages and rosbags' alike."""

import logging
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from suplid_ros.base.errors import BadFrame
from suplid_ros.base.stamps import nanoseconds
from suplid_ros.images.codecs import decode_picture
from suplid_ros.images.pixels import Pixels, check_size

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
FileDecoder = Callable[[bytes], Pixels]
FOXGLOVE_RAW = "foxglove_msgs/msg/RawImage"
FOXGLOVE_IMAGE = "foxglove_msgs/msg/CompressedImage"
FOXGLOVE_VIDEO = "foxglove_msgs/msg/CompressedVideo"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
CAMERA_TYPES = (
    IMAGE,
    COMPRESSED_IMAGE,
    FOXGLOVE_RAW,
    FOXGLOVE_IMAGE,
    FOXGLOVE_VIDEO,
    FFMPEG_PACKET,
)
DEPTH_ENCODINGS = ("16uc1", "32fc1")
# A codec is named, or else its encoder, such as libx264 or hevc_nvenc.
CODECS = {"h264": re.compile(r"[hx]\.?264|avc", re.I), "hevc": re.compile(r"[hx]\.?265|hevc", re.I)}
OTHER_VIDEO = re.compile(r"vp[89]|av1|theora", re.I)
UNNAMED = {"8uc3": "rgb8", "8uc4": "rgba8", "16uc3": "rgb16", "16uc4": "rgba16"}


class Header(NamedTuple):
    stamp: int
    frame_id: str


class Layout(NamedTuple):
    channels: int
    sample_bytes: int
    to_rgb: int | None  # An OpenCV conversion.
    multiple: tuple[int, int] = (1, 1)  # What width and height must be divisible by.
    smallest_side: int = 1
    chroma_plane: bool = False  # Half as many rows again follow the picture's.


# OpenCV's four-letter Bayer names match ROS's. Its two-letter ones start one pixel in.
BAYER = {
    "bayer_rggb": cv2.COLOR_BayerRGGB2RGB,
    "bayer_bggr": cv2.COLOR_BayerBGGR2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGBRG2RGB,
    "bayer_grbg": cv2.COLOR_BayerGRBG2RGB,
}
_PLAIN = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
}
LAYOUTS = {
    **{f"{name}{8 * n}": Layout(c, n, code) for name, (c, code) in _PLAIN.items() for n in (1, 2)},
    **{
        f"{name}{8 * n}": Layout(1, n, code, smallest_side=3)
        for name, code in BAYER.items()
        for n in (1, 2)
    },
    **dict.fromkeys(("yuv422", "uyvy"), Layout(2, 1, cv2.COLOR_YUV2RGB_UYVY, (2, 1))),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), Layout(2, 1, cv2.COLOR_YUV2RGB_YUY2, (2, 1))),
    "nv12": Layout(1, 1, cv2.COLOR_YUV2RGB_NV12, (2, 2), chroma_plane=True),
    "nv21": Layout(1, 1, cv2.COLOR_YUV2RGB_NV21, (2, 2), chroma_plane=True),
    "8uc1": Layout(1, 1, cv2.COLOR_GRAY2RGB),
}
LAYOUTS |= {name: LAYOUTS[like] for name, like in UNNAMED.items()}


class UnnamedColours(BadFrame):
    """The pixels were read, but nothing says which channel is red."""

    def __init__(self, encoding: str, pixels: Pixels) -> None:
        super().__init__(
            f"The encoding {encoding} does not say which channel is red. Set channel_order "
            "(--channel-order) to bgr, as is usual from OpenCV, or to rgb."
        )
        self.pixels = pixels


def in_channel_order(decode: Callable[[], Pixels], order: str) -> Pixels:
    """What `decode` gives, with the `channel_order` setting applied if it is needed."""
    try:
        return decode()
    except UnnamedColours as frame:
        if order == "unknown":
            raise
        return frame.pixels if order == "rgb" else cv2.cvtColor(frame.pixels, cv2.COLOR_BGR2RGB)


def decode_message(message: Any, decode: FileDecoder = decode_picture) -> Pixels:
    """A message of one whole picture as H x W x 3 RGB, uint8 or uint16. May view the message."""
    encoding = encoding_of(message)
    if is_depth(encoding):
        raise BadFrame(f"The encoding {encoding} is depth, not a picture. Use the colour topic.")
    if OTHER_VIDEO.search(encoding) or hasattr(message, "pts"):
        raise BadFrame(f"The video is {encoding}, and only H.264 and H.265 are read. Use one.")
    if hasattr(message, "format"):
        # Drivers fill `format` in many ways, so the bytes decide what kind of file this is.
        return _as_published(decode(bytes(message.data)), encoding)
    if encoding.lower() not in LAYOUTS:
        raise BadFrame(
            f"The encoding {encoding!r} does not say what the colours are. "
            f"These are read: {', '.join(LAYOUTS)}."
        )
    pixels = _decode_raw(message, LAYOUTS[encoding.lower()])
    if encoding.lower() in UNNAMED:
        raise UnnamedColours(encoding, pixels)
    return pixels


def encoding_of(message: Any) -> str:
    return str(message.format if hasattr(message, "format") else message.encoding)


def header_of(message: Any) -> Header:
    if hasattr(message, "header"):
        return Header(nanoseconds(message.header.stamp), message.header.frame_id)
    return Header(nanoseconds(message.timestamp), message.frame_id)  # Foxglove's.


def codec_of(message: Any) -> str:
    """FFmpeg's name for the video that the message is a packet of. Empty for a whole picture."""
    encoding = encoding_of(message)
    return next((codec for codec, names in CODECS.items() if names.search(encoding)), "")


def is_depth(encoding: str) -> bool:
    return encoding.lower().startswith(DEPTH_ENCODINGS) or "compressedDepth" in encoding


def is_grey(encoding: str) -> bool:
    return encoding.lower().startswith(("mono", "8uc1"))


def undo_mosaic(rgb: Pixels, encoding: str) -> Pixels:
    """For a picture that was compressed as grey, while its pixels were in that encoding."""
    mosaic = BAYER.get(encoding[: len("bayer_rggb")])
    if mosaic is not None and min(rgb.shape[:2]) >= 3 and (rgb == rgb[..., :1]).all():
        return cv2.cvtColor(np.ascontiguousarray(rgb[..., 0]), mosaic)
    return rgb


def _as_published(rgb: Pixels, label: str) -> Pixels:
    """image_transport's label is `<encoding>; <kind> compressed <what it was converted to>`.

    Where it converted nothing, OpenCV wrote the file taking the channels for blue, green and red.
    """
    source, _, how = label.lower().partition(";")
    kind, _, converted = (word.strip() for word in how.partition("compressed"))
    if source in UNNAMED and not converted:
        raise UnnamedColours(source.upper(), cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    if source.startswith("rgb") and kind == "tiff" and not converted:
        return cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB)
    return rgb if converted.startswith(("mono", "bgr")) else undo_mosaic(rgb, source)


def _decode_raw(message: Any, layout: Layout) -> Pixels:
    width, height = message.width, message.height
    check_size(width, height)
    if (
        width % layout.multiple[0]
        or height % layout.multiple[1]
        or min(width, height) < layout.smallest_side
    ):
        raise BadFrame(f"A {message.encoding} frame cannot be {width}x{height}. Check the driver.")
    data = np.frombuffer(message.data, np.uint8)
    rows = height * 3 // 2 if layout.chroma_plane else height
    row_bytes = width * layout.channels * layout.sample_bytes
    step = message.step
    if len(data) == rows * row_bytes and step in (0, len(data) // height):
        # Some drivers leave step at 0, and some count NV12's chroma plane into it.
        if step == 0:
            _warn_once("The camera leaves `step` at 0, so its rows are read as packed.")
        step = row_bytes
    if step < row_bytes or len(data) < rows * step:
        raise BadFrame(
            f"The frame is cut short: {width}x{height} {message.encoding} needs {rows} rows of "
            f"{max(step, row_bytes)} bytes, {rows * max(step, row_bytes)} in all, but has "
            f"{len(data)} bytes and step {step}. Check the camera's driver."
        )
    samples = np.ascontiguousarray(data[: rows * step].reshape(rows, step)[:, :row_bytes])
    if layout.sample_bytes == 2:
        is_big = getattr(message, "is_bigendian", False)  # Foxglove's never are.
        samples = samples.view(">u2" if is_big else "<u2").astype(np.uint16)
    pixels = samples.reshape(rows, width, layout.channels)
    return pixels if layout.to_rgb is None else cv2.cvtColor(pixels, layout.to_rgb)


@cache
def _warn_once(text: str) -> None:
    logging.getLogger(__name__).warning(text)
