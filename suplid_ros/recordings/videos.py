"""Video files."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import av.container
import cv2
import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.stamps import SECOND
from suplid_ros.images.pixels import Pixels, check_size
from suplid_ros.images.turning import turned
from suplid_ros.recordings.frames import Frame, Recording
from suplid_ros.recordings.records import Topic
from suplid_ros.settings.commands import FrameRange

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg", ".ts", ".mts")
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
            return av.open(f"file:{self.path}", options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise SuplidError(
                f"{self.path} cannot be read as a video ({error.strerror}). It may be empty, or "
                "cut off before its index was written; try another copy."
            ) from None

    def contents(self, companions: Collection[Topic]) -> Iterator[Frame]:
        with self._opened() as container:
            stream = container.streams.video[0]
            period = 1 / float(stream.guessed_rate or 25)
            first = None
            for index, picture in enumerate(self._pictures(container)):
                time = picture.time
                time = index * period if time is None else time
                first = time if first is None else first
                seconds = max(0.0, time - first)
                yield Frame(index, seconds, round(seconds * SECOND), partial(_upright, picture))

    def _pictures(self, container: av.container.InputContainer) -> Iterator[av.VideoFrame]:
        stream = container.streams.video[0]
        packets, reached, broken = 0, 0.0, False
        try:
            for packet in container.demux(stream):
                packets += packet.size > 0
                try:
                    for picture in stream.decode(packet):
                        reached = max(reached, picture.time or 0)
                        yield picture
                except av.InvalidDataError:
                    broken = True
        except av.FFmpegError:
            broken = True
        # MP4 and AVI state how many frames they hold; Matroska only how long they last.
        stated = re.findall(r"\d+(?:\.\d+)?", stream.metadata.get("DURATION", ""))
        lasts = sum(float(part) * 60**power for power, part in enumerate(reversed(stated)))
        last_frame = max(1.0, 2 * reached / max(packets - 1, 1))  # Long, in a time-lapse.
        if broken or packets < stream.frames or (packets > 1 and reached + last_frame < lasts):
            self.damage = f"{self.path} is cut off or damaged; the frames that it has were read."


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
        self._last_tick = -1

    def add(self, rgb: Pixels, seconds: float) -> None:
        stream, codec = self._stream, self._stream.codec_context
        if self._last_tick < 0:
            codec.height, codec.width = (side + side % 2 for side in rgb.shape[:2])  # For 4:2:0.
        if rgb.shape[:2] != (codec.height, codec.width):
            rgb = cv2.resize(rgb, (codec.width, codec.height))
        picture = av.VideoFrame.from_ndarray(rgb, format="rgb24")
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
