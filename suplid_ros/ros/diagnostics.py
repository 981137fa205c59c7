"""What the node tells /diagnostics."""

import statistics
import time
from collections import Counter, deque

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from suplid_ros.settings.node import NodeSettings

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
WINDOW = 3.0  # Seconds that a late or failed frame stays in the verdict.
COUNTS = ("received", "scored", "skipped", "bad", "failed")


class Diagnostics:
    """Counts frames and judges the last few seconds, on the steady clock."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.last_arrival: float | None = None
        self.working_since: float | None = None  # The arrival of the frame in hand.
        self._finished: deque[tuple[float, float]] = deque(maxlen=4096)  # When, and its latency.
        self._failure = (-float("inf"), "")

    def received(self, pushed_out_another: bool) -> None:
        self.last_arrival = time.monotonic()
        self.counts["received"] += 1
        self.counts["skipped"] += pushed_out_another

    def scored(self, arrival: float) -> None:
        now = time.monotonic()
        self.counts["scored"] += 1
        self._finished.append((now, now - arrival))

    def lost(self, count: str, reason: str) -> None:
        self.counts[count] += 1
        self._failure = (time.monotonic(), reason)

    def status(self, topic: str, settings: NodeSettings, device: str) -> DiagnosticStatus:
        now = time.monotonic()
        latencies = [latency for end, latency in self._finished.copy() if end > now - WINDOW]
        level, message = self._verdict(now, latencies, topic, settings)
        values = {
            "rate_hz": f"{len(latencies) / WINDOW:.1f}",
            "latency_ms": f"{1000 * statistics.median(latencies):.1f}" if latencies else "",
            **{f"{count}_frames": str(self.counts[count]) for count in COUNTS},
            "topic": topic,
            "device": device,
        }
        pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
        return DiagnosticStatus(level=level, message=message, hardware_id=device, values=pairs)

    def _verdict(
        self, now: float, latencies: list[float], topic: str, settings: NodeSettings
    ) -> tuple[bytes, str]:
        if self.last_arrival is None:
            return WARN, f"Waiting for images on {topic}."
        if now - self.last_arrival > settings.input_timeout:
            return ERROR, f"No images on {topic} for {now - self.last_arrival:.0f} s."
        failed_at, reason = self._failure
        if failed_at > (self._finished[-1][0] if self._finished else -float("inf")):
            return ERROR, reason
        if failed_at > now - WINDOW:
            return WARN, f"A recent frame was lost: {reason}"
        slowest = max([*latencies, now - (self.working_since or now)])
        if slowest > settings.late_after:
            return WARN, f"Frames are late: up to {1000 * slowest:.0f} ms from arrival to output."
        return OK, "Scoring." if latencies else "Receiving images."
