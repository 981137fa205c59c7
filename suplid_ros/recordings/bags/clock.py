"""A bag's own time, which goes on steadily where the recorder's clock jumps."""

from itertools import pairwise

from suplid_ros.base.stamps import SECOND

LONGEST_PAUSE = 3600 * SECOND  # A longer one is a clock being set.
JITTER = SECOND  # By how much a recorder may write its messages out of order.


class BagClock:
    def __init__(self, elapsed: int = 0, recorded: int | None = None) -> None:
        """To start part-way, give a time and what the recorder's clock said then."""
        self._elapsed, self._recorded, self._stamp = elapsed, recorded, 0
        self._period = SECOND // 10

    def seconds_at(self, recorded: int, stamp: int) -> float:
        """Since the first frame, for each frame in turn. Its stamp bridges a jump, if it can."""
        if self._recorded is not None:
            logged, stamped = recorded - self._recorded, stamp - self._stamp
            if self._recorded and -JITTER <= logged <= 0:
                recorded = self._recorded
            else:
                # Under simulated time, a recorder logs 0 until it hears /clock.
                steps = (logged, stamped) if self._recorded else (stamped, logged)
                self._period = next((s for s in steps if 0 < s <= LONGEST_PAUSE), self._period)
                self._elapsed += self._period
        self._recorded, self._stamp = recorded, stamp
        return self._elapsed / SECOND


def is_steady(times: list[int]) -> bool:
    """Whether frames that were recorded then keep those very times."""
    return times[0] > 0 and all(0 <= b - a <= LONGEST_PAUSE for a, b in pairwise(times))


def steps_back(times: list[int]) -> bool:
    return any(later < earlier - JITTER for earlier, later in pairwise(times))
