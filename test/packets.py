"""H.264 and H.265 packets, and the messages that drivers wrap them in."""

from fractions import Fraction

import av
import numpy as np
from rosbags.typesys import get_types_from_msg

from making import ROS1, ROS2, header, horse

FOXGLOVE, FFMPEG = (
    "foxglove_msgs/msg/CompressedVideo",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
)
for store, time in ((ROS1, "time"), (ROS2, "builtin_interfaces/Time")):
    fields = f"{time} timestamp\nstring frame_id\nuint8[] data\nstring format"
    store.register(get_types_from_msg(fields, FOXGLOVE))
fields = "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
ROS2.register(get_types_from_msg(f"{fields}uint8 flags\nbool is_bigendian\nuint8[] data", FFMPEG))


def rolling(count, width=128):
    """A scene that slides sideways, so that no two frames are alike."""
    return [np.roll(horse(width=width)[0], 3 * index, 1) for index in range(count)]


def which(rgb, frames):
    """The index of the frame that this is a true copy of, or None."""
    errors = [np.abs(rgb.astype(int) - frame).mean() for frame in frames]
    return int(np.argmin(errors)) if min(errors) < 4.5 else None


def encoded(frames, codec="h264", more=""):
    """A packet for each frame, with a key frame in every eight."""
    name = {"h264": "x264", "h265": "x265"}[codec]
    encoder = av.CodecContext.create(f"lib{name}", "w")
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 10)
    common = "keyint=8:scenecut=0:bframes=0:repeat-headers=1"
    common += ":log-level=none:pools=1" * (codec == "h265")
    encoder.options = {
        "crf": "8",
        "preset": "fast",
        f"{name}-params": f"{common}:{more}".strip(":"),
    }
    packets = []
    for index, rgb in enumerate(frames):
        picture = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        picture.pts = index
        packets += encoder.encode(picture)
    return [bytes(packet) for packet in packets + encoder.encode()]


def packet_message(data, stamp, kind="sensor_msgs/msg/CompressedImage", label="h264", store=ROS2):
    top, data = header(stamp, store), np.frombuffer(data, np.uint8)
    fields = {
        FOXGLOVE: (top.stamp, top.frame_id, data, label),
        FFMPEG: (top, 0, 0, label, 0, 0, False, data),
    }
    return store.types[kind](*fields.get(kind, (top, label, data)))
