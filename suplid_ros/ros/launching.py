"""Launch files that share no arguments with a file that includes them.

launch keeps every file's arguments in one table. So ours would take a parent's `model` for its
own, and leave an empty `params_file` for Nav2 to trip over.
"""

import inspect
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.params_file import require_a_section
from suplid_ros.settings.schema import Setting, refuse_misspelt

Values = dict[str, Any]


def own_scope(rows: Sequence[Setting], start: Callable[[Values], list[Any]]) -> LaunchDescription:
    """`start` is given those of the arguments that were passed to this very file."""

    def with_own_arguments(context: LaunchContext) -> list[Any]:
        typed = _passed(context)
        refuse_misspelt(typed, [row.name for row in rows])
        return start({row.name: row.parsed(typed[row.name]) for row in rows if typed.get(row.name)})

    # Declared for --show-args. An empty one counts as not given, and so leaves the YAML alone.
    declarations = [
        DeclareLaunchArgument(row.name, default_value="", description=row.help) for row in rows
    ]
    return LaunchDescription(
        [GroupAction([*declarations, OpaqueFunction(function=with_own_arguments)])]
    )


def params_files(given: str) -> list[str]:
    """The `params_file` argument, checked, as the start of a Node's `parameters`."""
    if not (file := os.path.expanduser(given)):
        return []
    if not os.path.isfile(file):
        raise SuplidError(f"params_file {file} does not exist. Check the path.")
    require_a_section(Path(file))
    return [file]


def _passed(context: LaunchContext) -> dict[str, str]:
    """The arguments of the nearest include, which for `ros2 launch` are the command line's.

    launch has no API that tells a file what included it: an include only writes its arguments into
    the one table, where a parent's look the same. But launch visits its actions by recursion,
    so that include is among our callers' variables.
    """
    table = context.launch_configurations
    for caller in inspect.stack(0):
        for value in caller.frame.f_locals.values():
            if isinstance(value, IncludeLaunchDescription):
                names = (normalize_to_list_of_substitutions(n) for n, _ in value.launch_arguments)
                own = {perform_substitutions(context, name) for name in names}
                return {name: table[name] for name in own}
    return dict(table)
