"""What the node tells /diagnostics."""

import statistics
import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from suplid_ros.base.errors import BadFrame, BlindFrame, explained
from suplid_ros.ros.node.worker import InHand
from suplid_ros.settings.node import NodeSettings

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
WINDOW = 3.0  # Seconds that a late or failed frame stays in the verdict.
# A frame has stalled once it has taken this many times as long as the slowest of the last few.
STALL_FACTOR, RECENT_FRAMES = 4, 20
FIRST_FRAME = 15.0  # Seconds allowed instead while there is none to compare with.


@dataclass
class Counts:
    """Every frame that is received ends in one of the others."""

    received: int = 0
    scored: int = 0
    skipped: int = 0  # A newer one came before its turn.
    unheard: int = 0  # Nobody was listening to any output.
    bad: int = 0  # It could not be read.
    blind: int = 0  # It did not show the road.
    failed: int = 0


class Finished(NamedTuple):
    at: float
    latency: float


class Failure(NamedTuple):
    at: float
    reason: str


class Verdict(NamedTuple):
    level: bytes
    message: str


class Diagnostics:
    """Counts frames and judges the last few seconds, on the steady clock."""

    def __init__(self) -> None:
        self.counts = Counts()
        self.last_arrival: float | None = None
        self._recent_latencies: deque[float] = deque(maxlen=RECENT_FRAMES)
        self._finished: deque[Finished] = deque(maxlen=4096)
        self._failure = Failure(-float("inf"), "")

    def received(self, pushed_out_another: bool) -> None:
        self.last_arrival = time.monotonic()
        self.counts.received += 1
        self.counts.skipped += pushed_out_another

    def scored(self, arrival: float) -> None:
        now = time.monotonic()
        self.counts.scored += 1
        self._finished.append(Finished(now, now - arrival))
        self._recent_latencies.append(now - arrival)

    def lost(self, error: Exception) -> None:
        if isinstance(error, BlindFrame):
            self.counts.blind += 1
        elif isinstance(error, BadFrame):
            self.counts.bad += 1
        else:
            self.counts.failed += 1
        self._failure = Failure(time.monotonic(), explained(error))

    def is_stalled(self, in_hand: InHand | None, settings: NodeSettings) -> bool:
        recent = self._recent_latencies.copy()
        allowed = max(settings.input_timeout, STALL_FACTOR * max(recent) if recent else FIRST_FRAME)
        return in_hand is not None and time.monotonic() - in_hand.start > allowed

    def status(
        self,
        topic: str,
        settings: NodeSettings,
        device: str,
        listeners: list[str],
        in_hand: InHand | None,
    ) -> DiagnosticStatus:
        now = time.monotonic()
        latencies = [latency for end, latency in self._finished.copy() if end > now - WINDOW]
        level, message = self._verdict(now, latencies, topic, settings, bool(listeners), in_hand)
        values = {
            "rate_hz": f"{len(latencies) / WINDOW:.1f}",
            "latency_ms": f"{1000 * statistics.median(latencies):.1f}" if latencies else "",
            **{f"{name}_frames": str(count) for name, count in vars(self.counts).items()},
            "listeners": " ".join(listeners),
            "topic": topic,
            "device": device,
        }
        pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
        return DiagnosticStatus(level=level, message=message, hardware_id=device, values=pairs)

    def _verdict(
        self,
        now: float,
        latencies: list[float],
        topic: str,
        settings: NodeSettings,
        heard: bool,
        in_hand: InHand | None,
    ) -> Verdict:
        if in_hand and self.is_stalled(in_hand, settings):
            return Verdict(
                ERROR,
                f"The detector has stalled: one frame has taken {now - in_hand.start:.0f} s, "
                "and nothing is published. Restart the node if this lasts.",
            )
        if self.last_arrival is None:
            return Verdict(WARN, f"Waiting for images on {topic}.")
        if now - self.last_arrival > settings.input_timeout:
            return Verdict(ERROR, f"No images on {topic} for {now - self.last_arrival:.0f} s.")
        failed_at, reason = self._failure
        if failed_at > (self._finished[-1].at if self._finished else -float("inf")):
            return Verdict(ERROR, reason)
        if failed_at > now - WINDOW:
            return Verdict(WARN, f"A recent frame was lost: {reason}")
        slowest = max([*latencies, now - in_hand.arrival if in_hand else 0])
        if slowest > settings.late_after:
            return Verdict(
                WARN, f"Frames are late: up to {1000 * slowest:.0f} ms from arrival to output."
            )
        if not heard:
            return Verdict(OK, "Nobody listens to an output, so frames are not scored.")
        return Verdict(OK, "Scoring." if latencies else "Receiving images.")


def status_name(node_name: str) -> str:
    """From the node's fully qualified name."""
    return f"{node_name}: detector"
