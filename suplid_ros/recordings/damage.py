"""Which of a video's pictures FFmpeg has patched up, and so do not show the road as it was."""

import av
import av.container

from suplid_ros.images.bitstream import LossWatch, units_of

LONGEST_GROUP = 300  # Frames within which a stream with no key frames has refreshed itself.
UNINDEXED = ("mpegts", "h264")  # Nothing in these formats shows a whole frame to be missing.


class Damage:
    """It is carried from each picture to the next, until a key frame."""

    def __init__(self, container: av.container.InputContainer) -> None:
        is_h264 = container.streams.video[0].codec_context.name == "h264"
        self._losses = LossWatch() if is_h264 and container.format.name in UNINDEXED else None
        self.is_found = False
        self._lasts = 0
        self._awaits_key = False  # Pictures lag their packets, so an older key frame may yet come.

    def note(self) -> None:
        self.is_found, self._lasts = True, LONGEST_GROUP

    def check(self, packet: av.Packet) -> None:
        self._awaits_key &= not packet.is_keyframe
        if self._losses and self._losses.follows_a_loss(units_of(bytes(packet))):
            self.note()
            self._awaits_key = True

    def spares(self, picture: av.VideoFrame) -> bool:
        is_fresh = picture.key_frame and not self._awaits_key
        self._lasts = 0 if is_fresh else max(self._lasts - 1, 0)
        if picture.is_corrupt:
            self.note()
        return not self._lasts
