"""What a packet of H.264 or H.265 holds, read from its headers without decoding it.

A packet is a series of NAL units, each after a start code (ITU-T H.264 and H.265, Annex B).
"""

import re
from typing import NamedTuple

START_CODE = re.compile(b"\0\0\1(?=.)", re.DOTALL)
HEADER_BYTES = 512  # As much of a unit as is ever read.
H264_SLICE, H264_IDR, H264_SEI, H264_SPS = 1, 5, 6, 7
RECOVERY_POINT = b"\6"  # A kind of SEI, where a stream with no key frames may be joined.
HEVC_PICTURES, HEVC_KEY_FRAMES, HEVC_RASL, HEVC_SPS = range(32), range(16, 22), (8, 9), 33
PLAIN_PROFILES = (66, 77, 88)  # Baseline, Main and Extended, whose SPS names no chroma format.


class Contents(NamedTuple):
    has_picture: bool
    can_start: bool  # Decoding may begin here, given the parameter sets.
    stands_alone: bool  # It is a key frame, and brings its own parameter sets.
    refers_past_key: bool = False  # To a frame from before the last key frame.


def is_annex_b(data: bytes) -> bool:
    return re.match(b"\0{2,}\1.", data, re.DOTALL) is not None


def units_of(data: bytes) -> list[bytes]:
    return [data[code.end() : code.end() + HEADER_BYTES] for code in START_CODE.finditer(data)]


def contents_of(units: list[bytes], codec: str) -> Contents:
    if codec == "hevc":
        kinds = {unit[0] >> 1 & 63 for unit in units}
        is_key = not kinds.isdisjoint(HEVC_KEY_FRAMES)
        return Contents(
            has_picture=not kinds.isdisjoint(HEVC_PICTURES),
            can_start=is_key,
            stands_alone=is_key and HEVC_SPS in kinds,
            refers_past_key=not kinds.isdisjoint(HEVC_RASL),
        )
    kinds = {unit[0] & 31 for unit in units}
    recovers = any(unit[0] & 31 == H264_SEI and unit[1:2] == RECOVERY_POINT for unit in units)
    return Contents(
        has_picture=bool(kinds & {H264_SLICE, H264_IDR}),
        can_start=recovers or bool(kinds & {H264_IDR, H264_SPS}),
        stands_alone=kinds >= {H264_IDR, H264_SPS},
    )


class LossWatch:
    """Notices a lost H.264 frame by the gap in frame_num (7.4.3).

    FFmpeg fills such a gap in silence, and the frames after it then show a road that is not there.
    """

    def __init__(self) -> None:
        self._bits = 0  # Of frame_num, once an SPS has said.
        self._last: int | None = None  # That of the last frame that others may refer to.

    def follows_a_loss(self, units: list[bytes]) -> bool:
        lost = False
        for unit in units:
            kind, is_reference = unit[0] & 31, unit[0] >> 5
            if kind == H264_SPS:
                self._bits = _frame_num_bits(Bits(unit))
            elif kind in (H264_SLICE, H264_IDR) and 0 < self._bits <= 16:
                bits = Bits(unit)
                bits.skip_numbers(3)  # The first macroblock, the slice's type and its PPS.
                number = bits.fixed(self._bits)
                if kind == H264_SLICE and self._last is not None:
                    lost |= (number - self._last) % 2**self._bits > 1
                self._last = number if is_reference else number - 1
        return lost


class Bits:
    """A unit's payload. Past its end, it reads as ones."""

    def __init__(self, unit: bytes) -> None:
        payload = unit[1:].replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(payload, "big"), 8 * len(payload)

    def fixed(self, count: int) -> int:
        self._left -= count
        return (self._value >> self._left if self._left >= 0 else -1) & (2**count - 1)

    def number(self) -> int:
        """In Exp-Golomb code."""
        zeros = 0
        while not self.fixed(1):
            zeros += 1
        return int(2**zeros - 1 + self.fixed(zeros))

    def skip_numbers(self, count: int) -> None:
        for _ in range(count):
            self.number()


def _frame_num_bits(sps: Bits) -> int:
    """By 7.3.2.1.1."""
    profile = sps.fixed(24) >> 16
    sps.skip_numbers(1)
    if profile not in PLAIN_PROFILES:
        is_444 = sps.number() == 3
        sps.fixed(is_444)
        sps.skip_numbers(2)  # The bit depths.
        if sps.fixed(2) & 1:
            for index in range(12 if is_444 else 8):
                if sps.fixed(1):
                    _skip_scaling_list(sps, 16 if index < 6 else 64)
    return sps.number() + 4


def _skip_scaling_list(sps: Bits, length: int) -> None:
    scale = 8
    for _ in range(length):
        code = sps.number()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if not scale:  # The rest repeat the last.
            return
