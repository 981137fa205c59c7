"""Pictures from a topic of H.264 or H.265 packets, each of which depends on those before it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Generic, NoReturn, TypeVar

import av

from suplid_ros.base.errors import BadFrame
from suplid_ros.images.bitstream import LossWatch, contents_of, is_annex_b, units_of
from suplid_ros.images.messages import codec_of, encoding_of, undo_mosaic
from suplid_ros.images.pixels import Pixels, check_size
from suplid_ros.settings.detector import MAX_SIDE

Tag = TypeVar("Tag")
Decoded = tuple[Tag, Callable[[], Pixels]]  # The function gives RGB, or raises BadFrame.
MOST_DELAY = 32  # Packets by which a stream with B-frames may hold a picture back.
MOST_PARAMETER_BYTES = 2**16
NOT_ANNEX_B = "The packet is not H.264 or H.265 with start codes. Have the encoder write Annex B."
NO_KEY_FRAME = (
    "The video cannot be decoded until its next key frame, as earlier packets are missing or "
    "damaged. If this lasts, have the encoder repeat its key frames and parameter sets."
)


class PacketDecoder(Generic[Tag]):
    """For one topic. Each packet with a picture in it is answered once, under its tag."""

    def __init__(self) -> None:
        self._codec, self._encoding = "", ""
        self._decoder: Any = None
        self._losses = LossWatch()
        self._parameters = b""  # Some drivers send these in a message of their own.
        self._pending: dict[int, Tag] = {}
        self._serial = 0
        self._intact = False  # Whether all that the next packet may refer to was decoded.
        self._is_first_group = True  # Whether decoding began at the last key frame.
        self.has_started = False  # Whether the wait for the first key frame is over.

    @property
    def waiting(self) -> int:
        """How many packets have yet to be answered."""
        return len(self._pending)

    def feed(self, message: Any, tag: Tag) -> Iterator[Decoded[Tag]]:
        codec, self._encoding = codec_of(message), encoding_of(message)
        if codec and codec != self._codec:
            yield from self.restart()
            self._open(codec)
        if not codec or not is_annex_b(own := bytes(message.data)):
            yield from self.restart()
            self.has_started = True  # It is no use waiting for a key frame.
            yield tag, partial(_refuse, NOT_ANNEX_B)
            return
        data = self._parameters + own
        units = units_of(data)
        contents = contents_of(units, codec)
        self._parameters = b"" if contents.has_picture else data[-MOST_PARAMETER_BYTES:]
        if not contents.has_picture:
            return
        if codec == "h264" and self._losses.follows_a_loss(units):
            yield from self.restart()
        if contents.can_start:
            self._is_first_group = not self._intact
        if contents.refers_past_key and self._is_first_group:
            yield tag, partial(_refuse, NO_KEY_FRAME)
            return
        self._serial += 1
        self._pending[self._serial] = tag
        self._intact |= contents.can_start
        if self._intact:
            packet = av.Packet(data)
            packet.pts = self._serial
            yield from self._decode(packet)
        delay = MOST_DELAY if self._intact and self._decoder.has_b_frames else 0
        yield from self._give_up(self._serial - delay)

    def restart(self) -> Iterator[Decoded[Tag]]:
        """Answers every packet so far. Nothing more is decoded until a key frame."""
        if self._intact:
            yield from self._decode(None)
        self._break()
        yield from self._give_up(self._serial)

    def _open(self, codec: str) -> None:
        self._codec, self._losses, self._parameters = codec, LossWatch(), b""
        self._decoder = av.CodecContext.create(codec, "r")
        # Or FFmpeg would paint over damage with what was there before.
        self._decoder.options = {"err_detect": "explode", "max_pixels": str(MAX_SIDE**2)}

    def _decode(self, packet: Any) -> Iterator[Decoded[Tag]]:
        try:
            pictures = self._decoder.decode(packet)
        except av.FFmpegError:
            self._break()
            return
        for picture in pictures:
            if picture.is_corrupt:
                self._break()
                return
            if picture.pts in self._pending:
                self.has_started = True
                yield self._pending.pop(picture.pts), partial(_pixels, picture, self._encoding)

    def _break(self) -> None:
        if self._intact:
            self._decoder.flush_buffers()
        self._intact = False

    def _give_up(self, last: int) -> Iterator[Decoded[Tag]]:
        for serial in [serial for serial in self._pending if serial <= last]:
            yield self._pending.pop(serial), partial(_refuse, NO_KEY_FRAME)


def rgb_of(picture: av.VideoFrame) -> Pixels:
    check_size(picture.width, picture.height)
    # FFmpeg scales a format of 10 or 12 bits itself, but one of 16 may hold fewer.
    deep = any(component.bits == 16 for component in picture.format.components)
    return picture.to_ndarray(format="rgb48le" if deep else "rgb24")


def _pixels(picture: av.VideoFrame, encoding: str) -> Pixels:
    # ffmpeg_image_transport names the codec, FFmpeg's format, what it was given, and the camera's.
    given = [*encoding.split(";"), "", ""][2]
    return undo_mosaic(rgb_of(picture), given)


def _refuse(reason: str) -> NoReturn:
    raise BadFrame(reason)
