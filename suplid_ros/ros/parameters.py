"""The settings as ROS parameters."""

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from suplid_ros.settings.node import PARAMETERS, Parameters
from suplid_ros.settings.schema import Setting, refuse_misspelt

ROWS = {row.name: row for row in PARAMETERS}


def declare_parameters(node: Node) -> Parameters:
    """Declare every setting, and return the values that the node was started with."""
    # rclpy has no public list of these, and drops a misspelt one in silence.
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    for name in given:
        if name not in ROWS and not node.has_parameter(name):
            _reject_stranger(node, name)
    parameters = Parameters.pick(given)
    for name, value in parameters.values().items():
        node.declare_parameter(name, value, _descriptor(ROWS[name]), ignore_override=True)
    return parameters


def _reject_stranger(node: Node, name: str) -> None:
    # A YAML file's /** section may be shared with other nodes, so only a near miss is an error.
    refuse_misspelt([name], ROWS)
    node.get_logger().warning(f"There is no setting {name!r}, so it is ignored.")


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
