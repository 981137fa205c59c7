"""The vision_msgs outputs. Import this only where that package is installed."""

from collections.abc import Sequence

from std_msgs.msg import Header
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    LabelInfo,
    ObjectHypothesisWithPose,
    VisionClass,
)

from suplid_ros.detection.result import HEATMAP_TOP
from suplid_ros.stream.observation import Sighting

__all__ = ["Detection2DArray", "LabelInfo", "to_detections", "to_label_info"]


def to_detections(header: Header, sightings: list[Sighting]) -> Detection2DArray:
    return Detection2DArray(
        header=header, detections=[_detection(header, sighting) for sighting in sightings]
    )


def to_label_info(header: Header, class_names: Sequence[str]) -> LabelInfo:
    classes = [
        VisionClass(class_id=id, class_name=name)
        for id, name in enumerate([*class_names, "anomaly"])
    ]
    return LabelInfo(header=header, class_map=classes)


def _detection(header: Header, sighting: Sighting) -> Detection2D:
    region, guess = sighting.region, ObjectHypothesisWithPose()
    guess.hypothesis.class_id = "anomaly_on_road" if region.on_road else "anomaly"
    guess.hypothesis.score = min(max(region.score / HEATMAP_TOP, 0.0), 1.0)  # It must be 0 to 1.
    detection = Detection2D(header=header, id=str(sighting.id), results=[guess])
    x, y, width, height = map(float, region.box)
    centre = detection.bbox.center.position
    centre.x, centre.y = x + width / 2, y + height / 2
    detection.bbox.size_x, detection.bbox.size_y = width, height
    return detection
