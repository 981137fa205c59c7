"""The objects as RViz shows them."""

from collections.abc import Iterator

import numpy as np

from suplid_ros.images.fields import Fields, header_fields
from suplid_ros.monitor.observation import Observation
from suplid_ros.outputs.placing import Placed, placed_objects, xyz
from suplid_ros.world.observing import UNKNOWN

MARKER_ARRAY = "visualization_msgs/msg/MarkerArray"
ARROW, CUBE, SPHERE_LIST, TEXT_VIEW_FACING = 0, 1, 7, 9  # Marker's types,
DELETEALL = 3  # and one of its actions.
EDGE_POINTS = 24
RED, GREEN, WHITE = (1.0, 0.15, 0.15), (0.35, 0.85, 0.5), (1.0, 1.0, 1.0)


def markers(observation: Observation) -> Fields:
    """In place of the last frame's. What is only remembered is faint."""
    common = {"header": header_fields(observation.stamp, observation.frame_id)}
    parts = [
        common | {"id": placed.object.id} | marker
        for placed in placed_objects(observation)
        for marker in _markers_of(placed, observation)
    ]
    return {"markers": [common | {"action": DELETEALL}, *parts]}


def _markers_of(placed: Placed, observation: Observation) -> Iterator[Fields]:
    each, ground = placed.object, observation.ground
    assert each.outline is not None
    colour, solid = RED if each.class_name == UNKNOWN else GREEN, 1.0 if each.seen else 0.4

    def marker(name: str, type: int, scale: Fields, rgba: tuple[float, ...]) -> Fields:
        return {
            "ns": name,
            "type": type,
            "scale": scale,
            "color": dict(zip("rgba", rgba, strict=True)),
        }

    edge = ground.to_optical(each.outline[:: 1 + len(each.outline) // EDGE_POINTS]).tolist()
    yield marker("edge", SPHERE_LIST, xyz([0.15] * 3), (*colour, solid)) | {
        "points": [xyz(point) for point in edge]
    }
    yield marker("box", CUBE, placed.size, (*colour, solid / 2)) | {"pose": placed.pose}
    middle = np.array(list(placed.pose["position"].values()))
    above = middle + (placed.size["z"] / 2 + 0.6) * ground.mounted.up
    # RViz draws a space far too wide.
    name = "" if each.class_name == UNKNOWN else f"_{each.class_name}"
    yield marker("range", TEXT_VIEW_FACING, {"z": 0.6}, (*WHITE, solid)) | {
        "pose": {"position": xyz(above.tolist())},
        "text": f"#{each.id}{name}\n{each.range:.1f}m",
    }
    if placed.velocity:  # To where it will be in a second.
        ends = [xyz([0.0] * 3), xyz([placed.velocity.real, placed.velocity.imag, 0.0])]
        yield marker("velocity", ARROW, xyz([0.1, 0.3, 0.4]), (*colour, solid)) | {
            "pose": placed.pose,
            "points": ends,
        }
