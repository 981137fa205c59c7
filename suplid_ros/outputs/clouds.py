"""The point clouds that mark and clear a costmap."""

from typing import Any

import numpy as np

from suplid_ros.images.fields import Fields
from suplid_ros.monitor.observation import Observation

CLOUD = "sensor_msgs/msg/PointCloud2"
POINT = np.dtype([(name, "<f4") for name in "xyz"])
OBSTACLE_POINT = np.dtype([*POINT.descr, ("score", "<f4"), ("id", "<u4")])
FIELD_TYPES = {"<f4": 7, "<u4": 6}  # PointField's FLOAT32 and UINT32.


def obstacles(observation: Observation, height: float) -> Fields:
    """Where each object meets the ground, seen or remembered, with its score and id."""
    parts = [np.empty(0, OBSTACLE_POINT)]
    for each in observation.objects:
        assert each.outline is not None
        parts.append(part := np.empty(len(each.outline), OBSTACLE_POINT))
        part["x"], part["y"], part["z"] = observation.ground.to_optical(each.outline, height).T
        part["score"], part["id"] = observation.result.score_of(each.strength), each.id
    return _cloud(np.concatenate(parts))


def clearing(observation: Observation, height: float) -> Fields:
    """A costmap clears along the rays to a cloud's points, so an empty cloud clears nothing."""
    points = observation.ground.to_optical(observation.clearing, height)
    return _cloud(np.ascontiguousarray(points, "<f4").view(POINT))


def _cloud(records: Any) -> Fields:
    return {
        "height": 1,
        "width": len(records),
        "fields": [
            {"name": name, "offset": offset, "datatype": FIELD_TYPES[kind.str], "count": 1}
            for name, (kind, offset) in records.dtype.fields.items()
        ],
        "point_step": records.itemsize,
        "row_step": records.nbytes,
        "is_dense": True,
        "data": memoryview(records.tobytes()),
    }
