"""A result as the node's image topics, for the node and for bags written without ROS."""

from collections.abc import Callable
from typing import NamedTuple

from suplid_ros.detection.result import Result
from suplid_ros.images.bodies import Body, image_body, jpeg_body
from suplid_ros.images.codecs import encode_jpeg
from suplid_ros.images.messages import COMPRESSED_IMAGE, IMAGE
from suplid_ros.images.pixels import Pixels


class ImageTopic(NamedTuple):
    picture: Callable[[Result], Pixels]
    encoding: str
    # Whether it is drawn on the host from `Result.regions`, which any thread may do.
    is_overlay: bool = False

    @property
    def type(self) -> str:
        return COMPRESSED_IMAGE if self.encoding == "jpeg" else IMAGE

    def body(self, result: Result, encode: Callable[[Pixels], bytes] = encode_jpeg) -> Body:
        picture = self.picture(result)
        if self.type == IMAGE:
            return image_body(picture, self.encoding)
        return jpeg_body(encode(picture))


IMAGE_TOPICS = {
    "mask": ImageTopic(lambda result: result.mask_image, "mono8"),
    "heatmap": ImageTopic(lambda result: result.heatmap, "mono8"),
    "score": ImageTopic(lambda result: result.score, "32FC1"),
    "classes": ImageTopic(lambda result: result.classes_with_anomaly, "mono8"),
    "overlay": ImageTopic(lambda result: result.overlay, "rgb8", is_overlay=True),
    "overlay/compressed": ImageTopic(lambda result: result.overlay, "jpeg", is_overlay=True),
}
