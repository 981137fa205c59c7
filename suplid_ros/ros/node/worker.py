"""A thread that always works on the newest frame."""

import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple


class Job(NamedTuple):
    frame: Any
    arrival: float


class InHand(NamedTuple):
    """When the frame that is being worked on arrived, and when the work began."""

    arrival: float
    start: float


class Worker:
    """Calls `work(frame, arrival_time)` for the newest frame offered; older ones are dropped.

    All times are on the steady clock, so a looping bag or a missing /clock cannot stall it.
    """

    def __init__(
        self, work: Callable[[Any, float], None], max_rate: Callable[[], float], name: str
    ) -> None:
        self._work, self._max_rate = work, max_rate
        self._newest: Job | None = None
        self.in_hand: InHand | None = None
        self._stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def offer(self, frame: Any) -> bool:
        """Returns whether this pushed out a frame that was still waiting."""
        with self._changed:
            dropped, self._newest = self._newest is not None, Job(frame, time.monotonic())
            self._changed.notify()
        return dropped

    def stop(self) -> None:
        """Returns at once. The frame in hand is finished, and no other is started."""
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def whereabouts(self) -> str:
        """The thread's innermost calls, which tell a stalled GPU from a stalled reader."""
        frame = sys._current_frames().get(self._thread.ident or 0)
        if frame is None:
            return "no call, as its thread has died"
        calls = traceback.extract_stack(frame, limit=4)
        return ", from ".join(
            f"{call.name} ({call.filename}:{call.lineno})" for call in calls[::-1]
        )

    def _run(self) -> None:
        started = -float("inf")
        while (job := self._take(started)) is not None:
            started = time.monotonic()
            self.in_hand = InHand(job.arrival, started)
            self._work(job.frame, job.arrival)
            self.in_hand = None  # Not in a `finally`, so a thread that dies shows as stalled.

    def _take(self, last_start: float) -> Job | None:
        with self._changed:
            while not self._stopped:
                rate = self._max_rate()
                early = last_start + 1 / rate - time.monotonic() if rate else 0
                if self._newest is not None and early <= 0:
                    job, self._newest = self._newest, None
                    return job
                self._changed.wait(early if early > 0 else None)
        return None
