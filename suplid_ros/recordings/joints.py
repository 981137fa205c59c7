"""Clips that were joined end to end, as dashcams' .ts files are, each with a clock of its own."""

from collections.abc import Iterator

import av
import av.container
import av.format

LONGEST_STEP = 10  # Seconds. FFmpeg's own tool takes a longer one for a joint too.


class Joints:
    def __init__(self, container: av.container.InputContainer) -> None:
        self._container = container
        self._joints = self._breaks = 0

    @property
    def has_holes(self) -> bool:
        """Whether data was lost among the packets so far. A joint looks like such a loss."""
        return self._breaks > self._joints

    def packets(self) -> Iterator[av.Packet]:
        """The video's, with each clip's times moved to follow on from those of the clip before."""
        stream = self._container.streams.video[0]
        may_jump = self._container.format.flags & av.format.Flags.ts_discont.value
        second = float(1 / (stream.time_base or 1))
        period = round(second / (stream.guessed_rate or 25))
        longest = max(LONGEST_STEP * second, 2 * period)
        shift, last, end = 0, None, 0
        for packet in self._container.demux(stream):
            self._breaks += packet.is_corrupt
            if may_jump and packet.dts is not None and packet.pts is not None:
                if last is not None and not 0 <= packet.dts - last <= longest:
                    shift, self._joints = end - packet.pts, self._joints + 1
                last = packet.dts
                packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                end = max(end, packet.pts + period)
            yield packet
