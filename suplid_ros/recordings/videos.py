"""Video files."""

import itertools
import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av
import av.container
import cv2
import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.stamps import SECOND
from suplid_ros.base.threads import stop_if_asked
from suplid_ros.images.pixels import Pixels, check_size
from suplid_ros.images.turning import turned
from suplid_ros.recordings.frames import Frame, Recording
from suplid_ros.recordings.records import Topic
from suplid_ros.settings.commands import FrameRange

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg", ".ts", ".mts")
# Before release 19, PyAV refuses a whole file for one tag that is not UTF-8 unless told otherwise.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__[:2]) < 19 else {}
MILLISECOND = Fraction(1, 1000)


class Video(Recording):
    def __init__(self, path: Path, frame_range: FrameRange) -> None:
        super().__init__(path, frame_range)
        with self._opened() as container:
            if not container.streams.video:
                raise SuplidError(f"{path} has no video stream. Give a file with pictures in it.")
            stream = container.streams.video[0]
            check_size(stream.codec_context.width, stream.codec_context.height)
            self.length = stream.frames or None

    def _opened(self) -> av.container.InputContainer:
        try:
            # A playlist saved under a video's name must not make FFmpeg open the network.
            return av.open(
                f"file:{self.path}",
                options={"protocol_whitelist": "file"},
                **ANY_TAGS,
            )
        except av.FFmpegError as error:
            raise SuplidError(
                f"{self.path} cannot be read as a video ({error.strerror}). It may be empty, or "
                "cut off before its index was written; try another copy."
            ) from None

    def contents(self, companions: Collection[Topic]) -> Iterator[Frame]:
        with self._opened() as container:
            stream = container.streams.video[0]
            period = 1 / float(stream.guessed_rate or 25)
            passed: list[float] = []  # The times of the packets before the start.
            first, index = None, 0
            for picture in self._pictures(container, passed):
                if first is None and passed and picture.time is not None:
                    first, index = min(passed), sum(time < picture.time for time in passed)
                time = index * period if picture.time is None else picture.time
                first = time if first is None else first
                seconds = max(0.0, time - first)
                yield Frame(index, seconds, round(seconds * SECOND), partial(_upright, picture))
                index += 1

    def _pictures(
        self, container: av.container.InputContainer, passed: list[float]
    ) -> Iterator[av.VideoFrame]:
        stream = container.streams.video[0]
        packets, reached, broken = 0, 0.0, False
        try:
            for packet, is_needed in _from(container.demux(stream), self.frame_range.start, passed):
                packets += packet.size > 0
                try:
                    for picture in stream.decode(packet) if is_needed else ():
                        reached = max(reached, picture.time or 0)
                        yield picture
                except av.InvalidDataError:
                    broken = True
        except av.FFmpegError:
            broken = True
        reached = max([reached, *passed])
        # MP4 and AVI state how many frames they hold; Matroska only how long they last.
        stated = re.findall(r"\d+(?:\.\d+)?", stream.metadata.get("DURATION", ""))
        lasts = sum(float(part) * 60**power for power, part in enumerate(reversed(stated)))
        last_frame = max(1.0, 2 * reached / max(packets - 1, 1))  # Long, in a time-lapse.
        if broken or packets < stream.frames or (packets > 1 and reached + last_frame < lasts):
            self.damage = f"{self.path} is cut off or damaged; the frames that it has were read."


def _from(
    packets: Iterator[av.Packet], start: float, passed: list[float]
) -> Iterator[tuple[av.Packet, bool]]:
    """Each packet, and whether the frames from `start` seconds on need it to be decoded.

    Seeking would lose count of the frames, and reading a packet takes a hundredth of decoding it.
    `passed` gains the time of each packet up to the start.
    """
    held: list[av.Packet] = []  # Since the last key frame that is not after the start.
    first = math.inf
    for packet in packets if start else ():
        stop_if_asked()
        if packet.pts is not None and packet.time_base and not packet.is_discard:
            passed.append(float(packet.pts * packet.time_base))
            first = min(first, passed[-1])
        is_there = packet.pts is None or (bool(passed) and passed[-1] - first > start)
        if packet.is_keyframe and not is_there:
            yield from ((earlier, False) for earlier in held)
            held = []
        held.append(packet)
        if is_there:
            break
    yield from ((packet, True) for packet in itertools.chain(held, packets))


def _upright(picture: av.VideoFrame) -> Pixels:
    check_size(picture.width, picture.height)
    # Phones store their frames sideways, with the anticlockwise turn that sets them right.
    turns = round(picture.rotation / 90)
    # FFmpeg scales a format of 10 or 12 bits itself, but one of 16 may hold fewer.
    deep = any(component.bits == 16 for component in picture.format.components)
    rgb = picture.to_ndarray(format="rgb48le" if deep else "rgb24")
    return np.ascontiguousarray(turned(rgb, turns))


class VideoWriter:
    """Adds frames to an H.264 stream that keeps the first frame's size."""

    def __init__(self, container: av.container.OutputContainer) -> None:
        self._container = container
        self._stream = container.add_stream(
            "libx264", rate=25, options={"preset": "ultrafast", "crf": "26"}
        )
        self._stream.codec_context.time_base = MILLISECOND
        self._stream.codec_context.thread_type = "FRAME"
        self._last_tick = -1

    def add(self, rgb: Pixels, seconds: float) -> None:
        stream, codec = self._stream, self._stream.codec_context
        if self._last_tick < 0:
            codec.height, codec.width = (side + side % 2 for side in rgb.shape[:2])  # For 4:2:0.
        if rgb.shape[:2] != (codec.height, codec.width):
            rgb = cv2.resize(rgb, (codec.width, codec.height))
        yuv: Pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)  # Five times as fast as FFmpeg's.
        picture = av.VideoFrame.from_ndarray(yuv, "yuv420p")
        self._last_tick = max(self._last_tick + 1, round(seconds / MILLISECOND))
        picture.pts, picture.time_base = self._last_tick, MILLISECOND
        self._container.mux(stream.encode(picture))

    def flush(self) -> None:
        if self._last_tick >= 0:
            self._container.mux(self._stream.encode())


@contextmanager
def writing_video(path: Path) -> Iterator[VideoWriter]:
    with av.open(f"file:{path}", "w", format="mp4") as container:
        writer = VideoWriter(container)
        yield writer
        writer.flush()
