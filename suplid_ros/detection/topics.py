"""A result as the node's image topics, for the node and for bags written without ROS."""

from collections.abc import Callable
from typing import NamedTuple

from suplid_ros.detection.result import Result
from suplid_ros.images.bodies import Body, image_body, jpeg_body
from suplid_ros.images.messages import COMPRESSED_IMAGE, IMAGE


class ImageTopic(NamedTuple):
    type: str
    body: Callable[[Result], Body]


# Quickest first, since they are published in this order.
IMAGE_TOPICS = {
    "mask": ImageTopic(IMAGE, lambda result: image_body(result.mask_image, "mono8")),
    "heatmap": ImageTopic(IMAGE, lambda result: image_body(result.heatmap, "mono8")),
    "score": ImageTopic(IMAGE, lambda result: image_body(result.score, "32FC1")),
    "classes": ImageTopic(IMAGE, lambda result: image_body(result.classes_with_anomaly, "mono8")),
    "overlay": ImageTopic(IMAGE, lambda result: image_body(result.overlay, "rgb8")),
    "overlay/compressed": ImageTopic(COMPRESSED_IMAGE, lambda result: jpeg_body(result.overlay)),
}
