"""What every kind of recording has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from suplid_ros.base.errors import BadFrame, explained
from suplid_ros.base.threads import stop_if_asked
from suplid_ros.images.messages import IMAGE, in_channel_order
from suplid_ros.images.pixels import Pixels
from suplid_ros.recordings.records import Message, Topic
from suplid_ros.settings.commands import FrameRange


@dataclass(frozen=True)
class RecordedFrame:
    """One picture of a recording. Nothing is decoded until `decode` is called."""

    index: int
    seconds: float  # Since the recording's first frame.
    stamp: int
    decode: Callable[[], Pixels]  # Gives H x W x 3 RGB, uint8 or uint16, or raises BadFrame.
    frame_id: str = "camera"
    title: str = ""
    recorded: int = 0  # When a bag took it in, which need not be near its stamp.
    message: Message | None = None  # As a bag stored it, if it can be published as it is.

    @property
    def name(self) -> str:
        return self.title or f"{self.index:06d}"

    @property
    def clock(self) -> int:
        """Its time on a bag's clock: when it was recorded, or else its stamp."""
        return self.recorded or max(self.stamp, 0)

    def try_decode(self, channel_order: str) -> Pixels | BadFrame:
        """The picture, or the reason that there is none."""
        try:
            return in_channel_order(self.decode, channel_order)
        except BadFrame as error:
            return error.with_traceback(None)
        except Exception as error:  # Such as too little memory. The next frame may be fine.
            return BadFrame(f"The frame could not be decoded. {explained(error)}")


class Recording(ABC):
    """A sequence of frames that is read as a stream."""

    def __init__(self, path: Path, frame_range: FrameRange) -> None:
        self.path, self.frame_range = path, frame_range
        self.length: int | None = None  # Frames in the whole recording, where that is known.
        self.damage: str | None = None  # Set, at the latest, once the frames have been read.
        self.camera_topic = ""  # In a bag.
        self.companions: list[Topic] = []  # A bag's camera_info, tf, odometry and clock.
        self.published_as = IMAGE  # The type of its frames in a replay.

    @abstractmethod
    def contents(self, companions: Collection[Topic]) -> Iterator[RecordedFrame | Message]:
        """The frames, and between them the messages on those of the `companions`.

        Frames before the start of the frame range may be left out, but are still counted.
        """

    def read(self, companions: Collection[Topic]) -> Iterator[RecordedFrame | Message]:
        """The contents up to the end of the frame range, less the frames that it leaves out."""
        for item in self.contents(companions):
            stop_if_asked()
            if isinstance(item, RecordedFrame) and self.frame_range.is_over(item.seconds):
                return
            if isinstance(item, Message) or self.frame_range.holds(item.index, item.seconds):
                yield item

    def __iter__(self) -> Iterator[RecordedFrame]:
        return (item for item in self.read(()) if isinstance(item, RecordedFrame))

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def expected_frames(self) -> int | None:
        """How many frames the range holds, for a progress bar."""
        if self.length is None or self.frame_range.start or self.frame_range.end:
            return None
        return len(range(0, self.length, self.frame_range.stride))
