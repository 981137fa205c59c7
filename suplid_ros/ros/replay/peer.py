"""Our node as another process sees it, through its diagnostics."""

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from suplid_ros.ros.node.diagnostics import status_name

ANY = "any"


class Peer:
    """Is kept up to date while `node` spins."""

    def __init__(self, node: Node, name: str) -> None:
        """`name` is the other node's, fully qualified."""
        self._status_name = status_name(name)
        self._values: dict[str, str] = {}
        self._settled: list[str] = []
        self.subscription = node.create_subscription(
            DiagnosticArray, "/diagnostics", self._on_report, 10
        )

    def has_listener(self, output: str = ANY) -> bool:
        """Whether that output reaches someone, and no other listener is just joining.

        Only the node can tell: discovery may show us a listener seconds before it shows the node.
        """
        return bool(self._settled) if output == ANY else output in self._settled

    @property
    def has_lost_a_frame(self) -> bool:
        return any(
            int(self._values.get(f"{kind}_frames", 0)) for kind in ("bad", "blind", "failed")
        )

    def _on_report(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name == self._status_name:
                before = self._values.get("listeners")
                self._values = {pair.key: pair.value for pair in status.values}
                self._settled = (
                    before.split() if before and before == self._values.get("listeners") else []
                )
