"""The settings as ROS parameters."""

import sys
from itertools import pairwise
from pathlib import Path

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from suplid_ros.settings.node import PARAMETERS, Parameters
from suplid_ros.settings.params_file import read_sections
from suplid_ros.settings.schema import Setting, refuse_misspelt, refuse_unknown

ROWS = {row.name: row for row in PARAMETERS}
ROS_OWN = ("qos_overrides.", "start_type_description_service")


def declare_parameters(node: Node) -> Parameters:
    """Declare every setting, and return the values that the node was started with."""
    # rclpy has no public list of these, and drops a misspelt one in silence.
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    addressed = _addressed_to(node.get_name())
    for name in given:
        if name in ROWS or node.has_parameter(name) or name.startswith(ROS_OWN):
            continue
        # A /** section may be shared with other nodes, so there only a near miss is an error.
        (refuse_unknown if name in addressed else refuse_misspelt)([name], ROWS)
        node.get_logger().warning(f"There is no setting {name!r}, so it is ignored.")
    parameters = Parameters.pick(given)
    for name, value in parameters.values().items():
        node.declare_parameter(name, value, _descriptor(ROWS[name]), ignore_override=True)
    return parameters


def _addressed_to(node_name: str) -> set[str]:
    """The parameters that our files give to this node by name. An empty file is refused.

    rclpy merges all sections into the overrides, and keeps neither them nor the files' names.
    """
    files = [Path(value) for flag, value in pairwise(sys.argv) if flag == "--params-file"]
    return {
        parameter
        for file in files
        for name, section in read_sections(file).items()
        if name.endswith(f"/{node_name}")
        for parameter in section
    }


def _descriptor(row: Setting) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=row.about,
        additional_constraints=row.allowed,
        read_only=not row.live,
        dynamic_typing=row.kind is float,  # So that `threshold 1` is taken as 1.0.
    )
    if row.between:
        low, high = (row.kind(limit) for limit in row.between)
        if row.kind is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
