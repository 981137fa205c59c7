"""Whether a camera has frozen.

A real sensor's noise changes many pixels, even in compressed video of a standstill. So only exact
copies count as freezing.
"""

import zlib
from collections import deque

import numpy as np

from suplid_ros.base.errors import BlindFrame
from suplid_ros.base.stamps import SECOND
from suplid_ros.images.pixels import Pixels, sparse
from suplid_ros.images.quality import without_captions

RECENT = 8  # Frames to compare with. A hung driver may go round its few buffers for ever.
# An encoder's key frame stirs a frozen picture a little: fewer of its values than this share, by
# more than so many levels.
STIRRED_SHARE, STIRRED_LEVELS = 0.1, 12


class FreezeWatch:
    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=RECENT)
        self._changed_at = self._repeated_at = 0
        self._frozen: Pixels | None = None  # A sample of the picture that it is stuck on.

    def is_repeat(self, rgb: Pixels, time: int, seconds_allowed: float) -> bool:
        """Raises BlindFrame once the frames have been repeats for longer than is allowed."""
        sample = np.ascontiguousarray(sparse(without_captions(rgb)))
        checksum, allowed = zlib.crc32(sample.data), seconds_allowed * SECOND
        if checksum in self._recent:
            self._repeated_at = time
        else:
            self._recent.append(checksum)
            if time - self._repeated_at > allowed or not self._is_only_stirred(sample):
                self._changed_at, self._frozen = time, None
                return False
        if time - self._changed_at <= allowed:
            return True
        self._frozen = sample if self._frozen is None else self._frozen
        raise BlindFrame(
            "The camera is frozen: its picture has not changed for "
            f"{(time - self._changed_at) / SECOND:.0f} s. "
            "Restart its driver. For a simulator with no noise, set frozen_after to 0."
        )

    def forget(self) -> None:
        """A bag that loops shows its frames again, which is no fault."""
        self._recent = deque(list(self._recent)[-1:], RECENT)

    def _is_only_stirred(self, sample: Pixels) -> bool:
        if self._frozen is None or self._frozen.shape != sample.shape:
            return False
        changed = np.abs(sample.astype(int) - self._frozen) > STIRRED_LEVELS
        return bool(changed.mean() < STIRRED_SHARE)
