"""The vision_msgs outputs."""

from collections.abc import Sequence

from suplid_ros.detection.result import HEATMAP_TOP
from suplid_ros.images.fields import Fields, header_fields
from suplid_ros.monitor.observation import Observation, Sighting
from suplid_ros.outputs.placing import Placed, placed_objects

DETECTIONS_2D = "vision_msgs/msg/Detection2DArray"
DETECTIONS_3D = "vision_msgs/msg/Detection3DArray"
LABEL_INFO = "vision_msgs/msg/LabelInfo"
# For bags. They are the same from Humble on.
DEFINITIONS = {
    f"vision_msgs/msg/{name}": fields
    for name, fields in {
        "Point2D": "float64 x, float64 y",
        "Pose2D": "Point2D position, float64 theta",
        "BoundingBox2D": "Pose2D center, float64 size_x, float64 size_y",
        "BoundingBox3D": "geometry_msgs/Pose center, geometry_msgs/Vector3 size",
        "ObjectHypothesis": "string class_id, float64 score",
        "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis, "
        "geometry_msgs/PoseWithCovariance pose",
        "Detection2D": "std_msgs/Header header, ObjectHypothesisWithPose[] results, "
        "BoundingBox2D bbox, string id",
        "Detection3D": "std_msgs/Header header, ObjectHypothesisWithPose[] results, "
        "BoundingBox3D bbox, string id",
        "Detection2DArray": "std_msgs/Header header, Detection2D[] detections",
        "Detection3DArray": "std_msgs/Header header, Detection3D[] detections",
        "VisionClass": "uint16 class_id, string class_name",
        "LabelInfo": "std_msgs/Header header, VisionClass[] class_map, float32 threshold",
    }.items()
}


def objects(observation: Observation) -> Fields:
    header = header_fields(observation.stamp, observation.frame_id)
    return {"detections": [_object(header, each) for each in placed_objects(observation)]}


def detections(observation: Observation) -> Fields:
    header = header_fields(observation.stamp, observation.frame_id)
    return {"detections": [_detection(header, each) for each in observation.regions]}


def label_info(class_names: Sequence[str]) -> Fields:
    names = enumerate([*class_names, "anomaly"])
    return {"class_map": [{"class_id": id, "class_name": name} for id, name in names]}


def _object(header: Fields, placed: Placed) -> Fields:
    each = placed.object
    guess = {
        "hypothesis": {"class_id": each.class_name, "score": each.confidence},
        "pose": {"pose": placed.pose, "covariance": placed.covariance},
    }
    box = {"center": placed.pose, "size": placed.size}
    return {"header": header, "id": str(each.id), "results": [guess], "bbox": box}


def _detection(header: Fields, sighting: Sighting) -> Fields:
    region = sighting.region
    guess = {
        "class_id": "anomaly_on_road" if region.on_road else "anomaly",
        "score": min(max(region.score / HEATMAP_TOP, 0.0), 1.0),  # It must be 0 to 1.
    }
    x, y, width, height = map(float, region.box)
    centre = {"position": {"x": x + width / 2, "y": y + height / 2}}
    box = {"center": centre, "size_x": width, "size_y": height}
    return {
        "header": header,
        "id": str(sighting.id),
        "results": [{"hypothesis": guess}],
        "bbox": box,
    }
