"""Plain fields as the bytes that ROS 2 sends, with no ROS."""

from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from suplid_ros.images.fields import Fields
from suplid_ros.recordings.records import typestore


def serialised(type_name: str, fields: Fields) -> bytes:
    return bytes(typestore().serialize_cdr(_message(type_name, fields), type_name))


def _message(type_name: str, fields: Fields) -> Any:
    if type_name == "geometry_msgs/msg/Quaternion":
        fields = {"w": 1.0} | fields  # As its definition has it.
    _, layout = typestore().fielddefs[type_name]
    return typestore().types[type_name](*(_value(kind, fields.get(name)) for name, kind in layout))


def _value(kind: Any, given: Any) -> Any:
    node, detail = kind
    if node == Nodetype.NAME:
        return _message(detail, given or {})
    if node == Nodetype.BASE:
        return given or ("" if detail[0] == "string" else 0)
    item, length = detail
    if given is None:
        given = [0] * length if node == Nodetype.ARRAY else []
    if item[0] == Nodetype.BASE and item[1][0] != "string":
        return np.asarray(given, item[1][0])
    return [_value(item, each) for each in given]
