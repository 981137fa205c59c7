"""The objects as Autoware's perception messages."""

import hashlib

from suplid_ros.images.fields import Fields
from suplid_ros.monitor.observation import Observation
from suplid_ros.outputs.placing import Placed, placed_objects

TRACKED_OBJECTS = "autoware_perception_msgs/msg/TrackedObjects"
# ObjectClassification's. Any other class is 0, UNKNOWN.
LABELS = {"car": 1, "truck": 2, "bus": 3, "motorcycle": 5, "bicycle": 6, "rider": 6, "person": 7}
# For bags.
DEFINITIONS = {
    f"autoware_perception_msgs/msg/{name}": fields
    for name, fields in {
        "ObjectClassification": "uint8 label, float32 probability",
        "Shape": "uint8 type, geometry_msgs/Polygon footprint, geometry_msgs/Vector3 dimensions",
        "TrackedObjectKinematics": "geometry_msgs/PoseWithCovariance pose_with_covariance, "
        "geometry_msgs/TwistWithCovariance twist_with_covariance, "
        "geometry_msgs/AccelWithCovariance acceleration_with_covariance, "
        "uint8 orientation_availability, bool is_stationary",
        "TrackedObject": "unique_identifier_msgs/UUID object_id, float32 existence_probability, "
        "ObjectClassification[] classification, TrackedObjectKinematics kinematics, Shape shape",
        "TrackedObjects": "std_msgs/Header header, TrackedObject[] objects",
    }.items()
}


def objects(observation: Observation) -> Fields:
    return {"objects": [_object(observation, each) for each in placed_objects(observation)]}


def _object(observation: Observation, placed: Placed) -> Fields:
    each, has_odometry = placed.object, observation.ground.has_odometry
    # Autoware takes a velocity to be over the ground, which only odometry can give.
    velocity = placed.velocity if has_odometry else 0j
    # The first half keeps two cameras' ids apart.
    uuid = hashlib.sha256(observation.frame_id.encode()).digest()[:8] + each.id.to_bytes(8, "big")
    return {
        "object_id": {"uuid": list(uuid)},
        "existence_probability": each.confidence,
        "classification": [{"label": LABELS.get(each.class_name.lower(), 0), "probability": 1.0}],
        "kinematics": {
            "pose_with_covariance": {"pose": placed.pose, "covariance": placed.covariance},
            "twist_with_covariance": {
                "twist": {"linear": {"x": velocity.real, "y": velocity.imag}}
            },
            "is_stationary": has_odometry and not velocity,
        },
        "shape": {"dimensions": placed.size},
    }
