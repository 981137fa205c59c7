"""Arrays and regions as ROS messages."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Vector3
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from suplid_ros.base.stamps import SECOND
from suplid_ros.images.bodies import Body, ImageBody, image_body
from suplid_ros.images.messages import COMPRESSED_IMAGE, IMAGE
from suplid_ros.recordings.frames import Frame
from suplid_ros.stream.geometry import Place
from suplid_ros.stream.lens import Points

MARKER_POINTS = 48
IMAGE_TYPES = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage}


def to_time(nanoseconds: int) -> Time:
    return Time(sec=nanoseconds // SECOND, nanosec=nanoseconds % SECOND)


def to_data(buffer: Any) -> "array.array[int]":
    """rclpy takes an array.array as it is, but checks any other sequence byte by byte."""
    data = array.array("B")
    data.frombytes(buffer)
    return data


def to_image(header: Header, body: Body) -> Image | CompressedImage:
    kind = Image if isinstance(body, ImageBody) else CompressedImage
    return kind(header=header, **body._asdict() | {"data": to_data(body.data)})


def frame_to_image(frame: Frame) -> Image:
    header = Header(stamp=to_time(frame.stamp), frame_id=frame.frame_id)
    return to_image(header, image_body(frame.decode(), "rgb8"))


def to_cloud(header: Header, points: Points) -> PointCloud2:
    fields = [
        PointField(name=name, offset=4 * i, datatype=PointField.FLOAT32, count=1)
        for i, name in enumerate("xyz")
    ]
    return PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=fields,
        point_step=12,
        row_step=12 * len(points),
        is_dense=True,
        data=to_data(points.astype("<f4").tobytes()),
    )


def to_markers(header: Header, obstacles: dict[int, Place]) -> MarkerArray:
    """Each obstacle's points and a label with its range, in place of the last frame's."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for id, place in obstacles.items():
        points = place.points
        few = [
            Point(x=x, y=y, z=z) for x, y, z in points[:: 1 + len(points) // MARKER_POINTS].tolist()
        ]
        edge = Marker(header=header, ns="edge", id=id, type=Marker.SPHERE_LIST, points=few)
        edge.scale, edge.color = (
            Vector3(x=0.25, y=0.25, z=0.25),
            ColorRGBA(r=1.0, g=0.15, b=0.15, a=1.0),
        )
        label = Marker(
            header=header,
            ns="range",
            id=id,
            type=Marker.TEXT_VIEW_FACING,
            text=f"{place.range:.1f}m",
        )
        x, y, z = np.median(points, 0).tolist()
        label.pose.position = Point(x=x, y=y - 0.8, z=z)
        label.scale.z, label.color = 0.7, ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
        markers += [edge, label]
    return MarkerArray(markers=markers)
