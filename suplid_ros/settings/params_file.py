"""Read a ROS parameter file with no ROS."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.node import PARAMETERS
from suplid_ros.settings.schema import refuse_unknown

NODE = "suplid"


def read_params_file(path: Path) -> dict[str, Any]:
    """For the commands, which are as a node with no namespace."""
    sections = read_sections(path)
    own = [sections[name] for name in ("/**", f"/{NODE}", f"/**/{NODE}") if name in sections]
    if not own:
        raise _no_section(path)
    values = {name: value for section in own for name, value in section.items()}
    refuse_unknown(values, [row.name for row in PARAMETERS])
    return values


def require_a_section(path: Path) -> None:
    """ROS would start the node on its defaults, with no word, if the file were for other nodes."""
    if not any(name.rpartition("/")[2] in (NODE, "*", "**") for name in read_sections(path)):
        raise _no_section(path)


def read_sections(path: Path) -> dict[str, dict[str, Any]]:
    """Each `ros__parameters` in the file, by the absolute name of the nodes that it is for."""
    import yaml

    try:
        with path.open("rb") as file:
            sections = dict(_sections(yaml.safe_load(file), ""))
    except (yaml.YAMLError, RecursionError) as error:
        raise SuplidError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not sections:
        raise _no_section(path)
    return sections


def _sections(tree: Any, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key != "ros__parameters":
            yield from _sections(branch, f"{name}/{str(key).strip('/')}")
        elif name and isinstance(branch, dict):
            yield name, {str(parameter): value for parameter, value in branch.items()}


def _no_section(path: Path) -> SuplidError:
    return SuplidError(
        f"{path} has no `ros__parameters` under `/**` or `{NODE}`. See config/suplid.yaml."
    )
