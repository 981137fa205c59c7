"""What every kind of recording has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from suplid_ros.images.pixels import Pixels
from suplid_ros.settings.commands import FrameRange

SECOND = 10**9  # Stamps are in nanoseconds.


@dataclass(frozen=True)
class Frame:
    """One picture of a recording. Nothing is decoded until `decode` is called."""

    index: int
    seconds: float  # Since the recording's first frame.
    stamp: int
    decode: Callable[[], Pixels]  # Gives H x W x 3 uint8 RGB, or raises BadFrame.
    frame_id: str = "camera"
    title: str = ""
    recorded: int = 0  # When a bag took it in, which need not be near its stamp.

    @property
    def name(self) -> str:
        return self.title or f"{self.index:06d}"


class Recording(ABC):
    """A sequence of frames that is read as a stream."""

    def __init__(self, path: Path, frame_range: FrameRange) -> None:
        self.path, self.frame_range = path, frame_range
        self.length: int | None = None  # Frames in the whole recording, where that is known.
        self.damage: str | None = None  # Set, at the latest, once the frames have been read.

    @abstractmethod
    def all_frames(self) -> Iterator[Frame]: ...

    def __iter__(self) -> Iterator[Frame]:
        for frame in self.all_frames():
            if self.frame_range.is_over(frame.seconds):
                return
            if self.frame_range.holds(frame.index, frame.seconds):
                yield frame

    @property
    def expected_frames(self) -> int | None:
        """How many frames the range holds, for a progress bar."""
        if self.length is None or self.frame_range.start or self.frame_range.end:
            return None
        return len(range(0, self.length, self.frame_range.stride))
