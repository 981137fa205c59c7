"""Write frames to an MP4 file."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import av.container
import cv2

from suplid_ros.images.pixels import Pixels

MILLISECOND = Fraction(1, 1000)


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
