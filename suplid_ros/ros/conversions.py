"""Arrays and regions as ROS messages."""

import array
from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Vector3
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from suplid_ros.base.stamps import SECOND
from suplid_ros.images.bodies import Body, ImageBody, image_body
from suplid_ros.images.messages import COMPRESSED_IMAGE, IMAGE, UnnamedColours
from suplid_ros.recordings.frames import Frame
from suplid_ros.stream.geometry import Place
from suplid_ros.stream.lens import Points

MARKER_POINTS = 48
IMAGE_TYPES = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage}
POINT = np.dtype([(name, "<f4") for name in "xyz"])
OBSTACLE_POINT = np.dtype([*POINT.descr, ("score", "<f4"), ("id", "<u4")])
FIELD_TYPES = {"<f4": PointField.FLOAT32, "<u4": PointField.UINT32}


class Obstacle(NamedTuple):
    id: int
    score: float
    place: Place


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
    try:
        pixels = frame.decode()
    except UnnamedColours as unnamed:  # The node has the setting for these.
        return to_image(header, image_body(unnamed.pixels, f"{8 * unnamed.pixels.itemsize}UC3"))
    return to_image(header, image_body(pixels, f"rgb{8 * pixels.itemsize}"))


def to_cloud(header: Header, points: Points) -> PointCloud2:
    return _cloud(header, np.ascontiguousarray(points, "<f4").view(POINT))


def to_obstacle_cloud(header: Header, obstacles: list[Obstacle]) -> PointCloud2:
    """Each point also carries its obstacle's score and id."""
    parts = [np.empty(0, OBSTACLE_POINT)]
    for id, score, place in obstacles:
        parts.append(part := np.empty(len(place.points), OBSTACLE_POINT))
        part["x"], part["y"], part["z"] = place.points.T
        part["score"], part["id"] = score, id
    return _cloud(header, np.concatenate(parts))


def _cloud(header: Header, records: Any) -> PointCloud2:
    fields = [
        PointField(name=name, offset=offset, datatype=FIELD_TYPES[kind.str], count=1)
        for name, (kind, offset) in records.dtype.fields.items()
    ]
    return PointCloud2(
        header=header,
        height=1,
        width=len(records),
        fields=fields,
        point_step=records.itemsize,
        row_step=records.nbytes,
        is_dense=True,
        data=to_data(records.tobytes()),
    )


def to_markers(header: Header, obstacles: list[Obstacle]) -> MarkerArray:
    """Each obstacle's points and a label with its range, in place of the last frame's."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for id, _, place in obstacles:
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
