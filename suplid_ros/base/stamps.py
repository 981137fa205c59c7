"""Times, which are whole nanoseconds."""

from typing import Any

SECOND = 10**9


def nanoseconds(stamp: Any) -> int:
    """Of a builtin_interfaces Time, from rclpy or from rosbags."""
    return int(stamp.sec * SECOND + stamp.nanosec)
