"""Read a ROS parameter file with no ROS."""

from pathlib import Path
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.node import PARAMETERS
from suplid_ros.settings.schema import refuse_unknown


def read_params_file(path: Path) -> dict[str, Any]:
    import yaml

    try:
        with path.open("rb") as file:
            nodes = yaml.safe_load(file)
        sections = [
            nodes[name]["ros__parameters"]
            for name in ("/**", "suplid", "/suplid", "/**/suplid")
            if name in nodes
        ]
        values = {str(name): value for section in sections for name, value in section.items()}
    except yaml.YAMLError as error:
        raise SuplidError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except (KeyError, TypeError, AttributeError):
        sections = []
    if not sections:
        raise SuplidError(
            f"{path} has no `ros__parameters` under `/**` or `suplid`. See config/suplid.yaml."
        )
    refuse_unknown(values, [row.name for row in PARAMETERS])
    return values
