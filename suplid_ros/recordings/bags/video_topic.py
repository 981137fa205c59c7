"""A bag's H.264 or H.265 packets, as frames."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from suplid_ros.base.errors import BadFrame
from suplid_ros.images.bitstream import contents_of, units_of
from suplid_ros.images.messages import codec_of
from suplid_ros.images.packets import Decoded, PacketDecoder
from suplid_ros.recordings.frames import RecordedFrame
from suplid_ros.recordings.records import Message

LEAD = 1.0  # Seconds to decode before the start, for B-frames that refer back past a key frame.
OPENING_BYTES = 4096  # Of a packet, which hold its headers.
MOST_HELD = 600  # Packets to keep undecoded, in the hope of a later key frame.


class VideoTopic:
    def __init__(self, start: float) -> None:
        self._start = start
        self._decoder: PacketDecoder[RecordedFrame] = PacketDecoder()
        # B-frames come out in another order than they went in, and take the places in turn.
        self._places: deque[RecordedFrame] = deque()
        self.left_out = 0  # Frames from before the first key frame, which nothing can decode.

    def decoded(
        self, items: Iterable[RecordedFrame | Message]
    ) -> Iterator[RecordedFrame | Message]:
        """Each frame given holds a packet. Those that the start does not need are not decoded."""
        held: list[RecordedFrame] = []
        for item in items:
            if isinstance(item, Message):
                yield item
                continue
            is_early = item.seconds < self._start - LEAD
            if is_early and _stands_alone(item):
                held.clear()
                yield from self._placed(self._decoder.restart())
            held.append(item)
            if not is_early or len(held) > MOST_HELD:
                for frame in held:
                    yield from self._feed(frame)
                held.clear()
        yield from self._placed(self._decoder.restart())

    def _feed(self, frame: RecordedFrame) -> Iterator[RecordedFrame]:
        assert frame.message
        try:
            packet = frame.message.parse()
        except BadFrame:  # The frame's own `decode` says so.
            yield from self._placed(self._decoder.restart())
            yield replace(frame, message=None)
            return
        self._places.append(frame)
        yield from self._placed(self._decoder.feed(packet, frame))
        if len(self._places) > self._decoder.waiting:  # It held only parameter sets.
            self._places.pop()

    def _placed(self, answers: Iterable[Decoded[RecordedFrame]]) -> Iterator[RecordedFrame]:
        for own, decode in answers:
            place = self._places.popleft()
            if self._decoder.has_started:
                yield replace(place, stamp=own.stamp, decode=decode, message=None)
            else:
                self.left_out += place.seconds >= self._start


def _stands_alone(frame: RecordedFrame) -> bool:
    assert frame.message
    with suppress(BadFrame):
        packet = frame.message.parse()
        return contents_of(
            units_of(bytes(packet.data[:OPENING_BYTES])), codec_of(packet)
        ).stands_alone
    return False
