"""Image messages from outside ROS's core: Foxglove's, and ffmpeg_image_transport's."""

import base64
import json
from types import SimpleNamespace
from typing import Any

from suplid_ros.base.errors import BadFrame
from suplid_ros.images.messages import FFMPEG_PACKET, FOXGLOVE_IMAGE, FOXGLOVE_RAW, FOXGLOVE_VIDEO

_STAMPED = "builtin_interfaces/Time timestamp, string frame_id"
DEFINITIONS = {
    FOXGLOVE_IMAGE: f"{_STAMPED}, uint8[] data, string format",
    FOXGLOVE_VIDEO: f"{_STAMPED}, uint8[] data, string format",
    FOXGLOVE_RAW: f"{_STAMPED}, uint32 width, uint32 height, string encoding, uint32 step, "
    "uint8[] data",
    FFMPEG_PACKET: "std_msgs/Header header, int32 width, int32 height, string encoding, "
    "uint64 pts, uint8 flags, bool is_bigendian, uint8[] data",
}
# Foxglove's own schemas, with the fields in the order of their protobuf numbers.
FIELDS = {
    FOXGLOVE_IMAGE: ("timestamp", "data", "format", "frame_id"),
    FOXGLOVE_VIDEO: ("timestamp", "frame_id", "data", "format"),
    FOXGLOVE_RAW: ("timestamp", "width", "height", "encoding", "step", "data", "frame_id"),
}
TEXTS, NUMBERS = ("format", "frame_id", "encoding"), ("width", "height", "step")


def parse_foreign(data: bytes, type: str, encoding: str) -> Any:
    """A Foxglove image in protobuf or JSON, with the fields of its ROS twin.

    Raises ValueError if it is damaged.
    """
    if type not in FIELDS or encoding not in ("protobuf", "json"):
        raise BadFrame(f"{type} in {encoding} is not read. Record it as CDR, protobuf or JSON.")
    try:
        found = _from_json(data) if encoding == "json" else _from_protobuf(data, FIELDS[type])
        time = {part: int(found.get("timestamp", {}).get(part, 0)) for part in ("sec", "nsec")}
        fields: dict[str, Any] = {
            "timestamp": SimpleNamespace(sec=time["sec"], nanosec=time["nsec"]),
            "data": memoryview(found.get("data", b"")),
        }
        fields |= {name: str(found.get(name, "")) for name in FIELDS[type] if name in TEXTS}
        fields |= {name: int(found.get(name, 0)) for name in FIELDS[type] if name in NUMBERS}
    except (AttributeError, OverflowError, RecursionError, TypeError) as error:
        raise ValueError(error) from None
    return SimpleNamespace(**fields)


def _from_json(data: bytes) -> dict[str, Any]:
    found = dict(json.loads(data))
    return found | {"data": base64.b64decode(found.get("data", ""))}


def _from_protobuf(data: bytes, names: tuple[str, ...]) -> dict[str, Any]:
    found = _by_number(data, names)
    texts = {name: found[name].decode() for name in TEXTS if name in found}
    return found | texts | {"timestamp": _by_number(found.get("timestamp", b""), ("sec", "nsec"))}


def _by_number(data: bytes, names: tuple[str, ...]) -> dict[str, Any]:
    from google.protobuf import empty_pb2, message, unknown_fields  # Few bags need it.

    try:
        fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(data))
    except message.DecodeError as error:
        raise ValueError(error) from None
    return {names[f.field_number - 1]: f.data for f in fields if f.field_number <= len(names)}
