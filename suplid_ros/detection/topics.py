"""The node's image topics, for the node and for bags written without ROS."""

from typing import Any

from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.messages import COMPRESSED_IMAGE, IMAGE

# Quickest first, since they are published in this order.
IMAGE_TOPICS = {
    "mask": IMAGE,
    "heatmap": IMAGE,
    "score": IMAGE,
    "classes": IMAGE,
    "overlay": IMAGE,
    "overlay/compressed": COMPRESSED_IMAGE,
}
_SOURCES = {
    "mask": ("mask_image", "mono8"),
    "heatmap": ("heatmap", "mono8"),
    "score": ("score", "32FC1"),
    "classes": ("classes_with_anomaly", "mono8"),
    "overlay": ("overlay", "rgb8"),
}


def image_fields(topic: str, result: Any) -> tuple[dict[str, Any], memoryview]:
    """The message for one topic of a detector's result: its plain fields, and its data."""
    if topic == "overlay/compressed":
        return {"format": "rgb8; jpeg compressed bgr8"}, memoryview(encode_jpeg(result.overlay))
    attribute, encoding = _SOURCES[topic]
    pixels = getattr(result, attribute)
    height, width = pixels.shape[:2]
    fields = {"height": height, "width": width, "encoding": encoding, "is_bigendian": 0}
    return {**fields, "step": pixels.nbytes // height}, memoryview(pixels).cast("B")
