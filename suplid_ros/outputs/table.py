"""Every output: its name, its type, and how an Observation gives it."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from suplid_ros.detection.result import Result
from suplid_ros.images.fields import Fields, header_fields, image_fields, jpeg_fields
from suplid_ros.images.messages import COMPRESSED_IMAGE, IMAGE
from suplid_ros.images.pixels import Pixels
from suplid_ros.monitor.observation import Observation
from suplid_ros.outputs import autoware, clouds, markers, vision


class Options(NamedTuple):
    """What a message may need besides the observation."""

    obstacle_height: float
    encode_jpeg: Callable[[Pixels], bytes]
    class_names: Sequence[str]


class Output(NamedTuple):
    type: str
    body: Callable[[Observation, Options], Fields]  # All but the header.
    # With no geometry it is not sent, as an empty one would mean a clear road.
    needs_ground: bool = False
    # It is only for looking at, and uses no torch, so that another thread may draw it.
    is_overlay: bool = False
    is_latched: bool = False  # It is the same for every frame.

    def fields(self, observation: Observation, options: Options) -> Fields | None:
        if self.needs_ground and observation.ground.problem:
            return None
        body = self.body(observation, options)
        if self.type == markers.MARKER_ARRAY:  # The one type with no header of its own.
            return body
        return {"header": header_fields(observation.stamp, observation.frame_id), **body}


def mask_fields(result: Result) -> Fields:
    """The mask needs no more than the detector's result, so the node sends it first."""
    return image_fields(result.mask_image, "mono8")


def _image(attribute: str, encoding: str, is_overlay: bool = False) -> Output:
    picture = attrgetter(attribute)
    return Output(IMAGE, lambda seen, _: image_fields(picture(seen), encoding), False, is_overlay)


# In the order of publishing: what a vehicle acts on comes before what people look at.
OUTPUTS = {
    "mask": Output(IMAGE, lambda seen, _: mask_fields(seen.result)),
    "objects": Output(vision.DETECTIONS_3D, lambda seen, _: vision.objects(seen), True),
    "tracked_objects": Output(
        autoware.TRACKED_OBJECTS, lambda seen, _: autoware.objects(seen), True
    ),
    "obstacles": Output(
        clouds.CLOUD, lambda seen, o: clouds.obstacles(seen, o.obstacle_height), True
    ),
    "clearing": Output(
        clouds.CLOUD, lambda seen, o: clouds.clearing(seen, o.obstacle_height), True
    ),
    "detections": Output(vision.DETECTIONS_2D, lambda seen, _: vision.detections(seen)),
    "markers": Output(markers.MARKER_ARRAY, lambda seen, _: markers.markers(seen), True),
    "label_info": Output(
        vision.LABEL_INFO, lambda _, o: vision.label_info(o.class_names), is_latched=True
    ),
    "heatmap": _image("result.heatmap", "mono8"),
    "score": _image("result.score", "32FC1"),
    "classes": _image("result.classes_with_anomaly", "mono8"),
    "overlay": _image("overlay", "rgb8", is_overlay=True),
    "overlay/compressed": Output(
        COMPRESSED_IMAGE, lambda seen, o: jpeg_fields(o.encode_jpeg(seen.overlay)), is_overlay=True
    ),
}
