"""Video files."""

import itertools
import math
import re
from collections.abc import Collection, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av
import av.container
import numpy as np

from suplid_ros.base.errors import BadFrame, SuplidError
from suplid_ros.base.stamps import SECOND
from suplid_ros.base.threads import stop_if_asked
from suplid_ros.images.packets import rgb_of
from suplid_ros.images.pixels import Pixels, check_size
from suplid_ros.images.turning import turned
from suplid_ros.recordings.damage import Damage
from suplid_ros.recordings.frames import RecordedFrame, Recording
from suplid_ros.recordings.joints import Joints
from suplid_ros.recordings.records import Topic
from suplid_ros.settings.commands import FrameRange

# What a search of folders takes for a video. A file that is named outright may end in anything.
VIDEO_SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts",
    ".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".3gp", ".3g2", ".flv",
    ".wmv", ".asf", ".ogv", ".vob", ".mxf", ".dv", ".dav", ".ivf", ".y4m", ".nut",
)  # fmt: skip
TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would draw these as a terminal does.
# Before release 19, PyAV refuses a whole file for one tag that is not UTF-8 unless told otherwise.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__[:2]) < 19 else {}
TS_PACKET_SIZES = (188, 192, 204)


class Video(Recording):
    def __init__(self, path: Path, frame_range: FrameRange) -> None:
        super().__init__(path, frame_range)
        with self._opened() as container:
            stream = next(iter(container.streams.video), None)
            if container.format.name in TEXT_FORMATS:
                raise self._unreadable("it is text")
            if stream is None:
                raise SuplidError(f"{path} has no video stream. Give a file with pictures in it.")
            if stream.codec_context is None or not stream.codec_context.width:
                raise self._unreadable("no picture was found in it")
            check_size(stream.codec_context.width, stream.codec_context.height)
            self.length = stream.frames or None

    def _opened(self) -> av.container.InputContainer:
        try:
            # A playlist saved under a video's name must not make FFmpeg open the network.
            return av.open(f"file:{self.path}", options={"protocol_whitelist": "file"}, **ANY_TAGS)
        except av.FFmpegError as error:
            raise self._unreadable(error.strerror) from None

    def _unreadable(self, why: str | None) -> SuplidError:
        return SuplidError(
            f"{self.path} is not a bag or a photo, and cannot be read as a video ({why}). It may "
            "be empty, or cut off before its index was written; try another copy."
        )

    def contents(self, companions: Collection[Topic]) -> Iterator[RecordedFrame]:
        with self._opened() as container:
            stream = container.streams.video[0]
            tick, period = _exactly(stream.time_base or 1), 1 / _exactly(stream.guessed_rate or 25)
            passed: list[int] = []  # The pts of the packets before the start.
            first, index = None, 0
            for picture, is_whole in self._pictures(container, passed):
                if first is None and passed and picture.pts is not None:
                    first, index = min(passed) * tick, sum(pts < picture.pts for pts in passed)
                # In fractions, or a frame at exactly the start could round to just before it.
                time = index * period if picture.pts is None else picture.pts * tick
                first = time if first is None else first
                seconds = max(time - first, Fraction(0))
                decode = partial(_upright, picture, is_whole)
                yield RecordedFrame(index, float(seconds), round(seconds * SECOND), decode)
                index += 1

    def _pictures(
        self, container: av.container.InputContainer, passed: list[int]
    ) -> Iterator[tuple[av.VideoFrame, bool]]:
        """Each one, and whether it is whole."""
        stream, joints = container.streams.video[0], Joints(container)
        # Frame threads stay off, as FFmpeg then forgets to mark a damaged picture.
        packets, reached, damage = 0, 0.0, Damage(container)
        try:
            for packet, is_needed in _from(joints.packets(), self.frame_range.start, passed):
                packets += packet.size > 0
                if not is_needed:
                    continue
                damage.check(packet)
                try:
                    for picture in stream.decode(packet):
                        reached = max(reached, picture.time or 0)
                        yield picture, damage.spares(picture)
                except av.InvalidDataError:
                    damage.note()
        except av.FFmpegError:
            damage.note()
        reached = max(reached, float(max(passed, default=0) * (stream.time_base or 0)))
        if damage.is_found or joints.has_holes or _is_short(container, packets, reached):
            self.damage = f"{self.path} is cut off or damaged; the frames that it has were read."


def _exactly(number: Any) -> Fraction:
    return Fraction(number.numerator, number.denominator)


def _is_short(container: av.container.InputContainer, packets: int, reached: float) -> bool:
    """MP4 and AVI state how many frames they hold, and Matroska how long it lasts.

    A transport stream states nothing, but is made of packets of one size.
    """
    stream = container.streams.video[0]
    if container.format.name == "mpegts":
        return all((container.size or 0) % size for size in TS_PACKET_SIZES)
    stated = re.findall(r"\d+(?:\.\d+)?", stream.metadata.get("DURATION", ""))
    lasts = sum(float(part) * 60**power for power, part in enumerate(reversed(stated)))
    last_frame = max(1.0, 2 * reached / max(packets - 1, 1))  # Long, in a time-lapse.
    return packets < stream.frames or (packets > 1 and reached + last_frame < lasts)


def _from(
    packets: Iterator[av.Packet], start: float, passed: list[int]
) -> Iterator[tuple[av.Packet, bool]]:
    """Each packet, and whether the frames from `start` seconds on need it to be decoded.

    Seeking would lose count of the frames, and reading a packet takes a hundredth of decoding it.
    `passed` gains the pts of each packet up to the start.
    """
    held: list[av.Packet] = []  # Since the last key frame that is not after the start.
    first, seconds = math.inf, 0.0
    for packet in packets if start else ():
        stop_if_asked()
        if packet.pts is not None and packet.time_base and not packet.is_discard:
            passed.append(packet.pts)
            first = min(first, packet.pts)
            seconds = float((packet.pts - first) * packet.time_base)
        is_there = packet.pts is None or seconds > start
        if packet.is_keyframe and not is_there:
            yield from ((earlier, False) for earlier in held)
            held = []
        held.append(packet)
        if is_there:
            break
    yield from ((packet, True) for packet in itertools.chain(held, packets))


def _upright(picture: av.VideoFrame, is_whole: bool) -> Pixels:
    if not is_whole:  # FFmpeg has filled its holes from older frames.
        raise BadFrame("Part of this frame is missing from the video. Try another copy.")
    # Phones store their frames sideways, with the anticlockwise turn that sets them right.
    return np.ascontiguousarray(turned(rgb_of(picture), round(picture.rotation / 90)))
