"""A ROS node for the length of one command."""

from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from suplid_ros.base.errors import SuplidError


@contextmanager
def ros_node(name: str, ros_arguments: list[str]) -> Iterator[Node]:
    """Ctrl-C is left to Python."""
    try:
        rclpy.init(args=ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise SuplidError(f"ROS did not start: {error}") from None
    node = Node(name)
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
