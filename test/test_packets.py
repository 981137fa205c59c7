"""H.264 and H.265 in bags, and Foxglove's own schemas."""

import base64
import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.writer import Writer

from suplid_ros import BadFrame
from suplid_ros.images.bitstream import Bits, _frame_num_bits
from suplid_ros.images.messages import FOXGLOVE_RAW
from suplid_ros.images.packets import PacketDecoder
from suplid_ros.recordings.opening import open_recording
from suplid_ros.recordings.records import Message, Topic
from suplid_ros.settings.commands import FrameRange

from making import ROS1, ROS2, SECOND, START, camera, compressed_image, write_bag
from packets import FFMPEG, FOXGLOVE, encoded, packet_message, rolling, which

FRAMES = rolling(40)
PACKETS = encoded(FRAMES)
IMAGE = "sensor_msgs/msg/CompressedImage"


def bag_of(tmp_path, packets, storage="mcap", **message):
    store = ROS1 if storage == "ros1" else ROS2
    messages = camera(packets, make=packet_message, store=store, **message)
    return write_bag(tmp_path / "a.bag", messages, storage)


def shown(recording):
    """Which frame each one shows: "refused" if none, and None if it is a wrong picture."""
    pictures = (frame.try_decode("unknown") for frame in recording)
    return ["refused" if isinstance(p, BadFrame) else which(p, FRAMES) for p in pictures]


@pytest.mark.parametrize(
    ("codec", "kind", "label", "storage"),
    [
        ("h264", IMAGE, "h264", "sqlite3"),
        ("h265", IMAGE, "H265", "mcap"),
        ("h264", FOXGLOVE, "h264", "ros1"),
        ("h265", FOXGLOVE, "h265", "mcap"),
        ("h264", FFMPEG, "libx264", "mcap"),
        ("h265", FFMPEG, "hevc_nvenc", "mcap"),
        ("h265", FFMPEG, "hevc;nv12;bgr8;bayer_rggb8", "mcap"),
    ],
)
def test_each_wrapping_gives_every_frame(tmp_path, codec, kind, label, storage):
    path = bag_of(tmp_path, encoded(FRAMES[:10], codec), storage, kind=kind, label=label)
    recording = open_recording(path)
    assert shown(recording) == list(range(10))
    last = list(recording)[-1]
    assert (last.index, last.seconds, last.stamp) == (9, 0.9, START + 9 * SECOND // 10)
    assert (last.frame_id, recording.damage) == ("cam", None)


@pytest.mark.parametrize("codec", ["h264", "h265"])
@pytest.mark.parametrize("more", ["", "bframes=3:b-adapt=0"])
def test_any_range_gives_its_own_frames_in_order(tmp_path, codec, more):
    path = bag_of(tmp_path, encoded(FRAMES, codec, more), label=codec)
    assert shown(open_recording(path)) == list(range(40))
    late = open_recording(path, FrameRange(start=2.9, end=3.8, stride=3))
    assert shown(late) == [frame.index for frame in late] == [30, 33, 36]
    assert next(iter(late.contents(()))).index > 8  # So the opening was not decoded.


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_a_bag_that_begins_between_key_frames_starts_at_the_first_and_says_so(tmp_path, codec):
    recording = open_recording(bag_of(tmp_path, encoded(FRAMES[:12], codec)[3:], label=codec))
    assert shown(recording) == [8, 9, 10, 11]
    assert "5 frames before its first key frame" in recording.damage


@pytest.mark.parametrize(
    ("codec", "more"),
    [("h264", ""), ("h264", "cqm=jvt"), ("h264", "cabac=0:8x8dct=0:slices=3"), ("h265", "")],
)
def test_after_a_lost_packet_no_frame_is_given_until_a_key_frame(tmp_path, codec, more):
    packets = encoded(FRAMES[:10], codec, more)
    recording = open_recording(bag_of(tmp_path, packets[:3] + packets[4:], label=codec))
    assert shown(recording) == [0, 1, 2, *["refused"] * 4, 8, 9]


@given(st.sets(st.integers(0, 23), max_size=4), st.sampled_from(["", "intra-refresh=1"]))
def test_whatever_is_lost_each_packet_is_answered_once_and_never_wrongly(lost, more):
    decoder, answers = PacketDecoder(), []
    for index, data in enumerate(encoded(FRAMES[:24], more=more)):
        if index not in lost:
            answers += decoder.feed(SimpleNamespace(format="h264", data=data), index)
    answers += decoder.restart()
    assert [index for index, _ in answers] == sorted(set(range(24)) - lost)
    for index, decode in answers:
        try:
            assert which(decode(), FRAMES) == index
        except BadFrame:
            assert min(lost) < index


def test_parameter_sets_may_come_once_in_a_message_of_their_own(tmp_path):
    def split(packet):
        at = max(packet.find(b"\0\0\1\x65"), 0)
        return packet[:at], packet[at:]

    recording = open_recording(
        bag_of(tmp_path, [split(PACKETS[0])[0]] + [split(p)[1] for p in PACKETS])
    )
    assert shown(recording) == list(range(40))
    assert shown(open_recording(recording.path, FrameRange(start=3.9))) == [38, 39]


def test_frame_num_is_found_past_scaling_lists():
    """An SPS put together by hand from the standard's table."""
    start = "0110011101100100" + "0" * 16 + "10101101"
    lists = "1" + "1" * 16 + "1000010001" + "0" * 6  # One in full, and one that ends at once.
    bits = (start + lists + "00110").ljust(96, "0")
    assert _frame_num_bits(Bits(int(bits, 2).to_bytes(12, "big"))) == 5 + 4


@given(st.sampled_from(["h264", "h265"]), st.data())
@settings(max_examples=150)
def test_fuzzed_packets_are_decoded_or_refused(label, draw):
    decoder = PacketDecoder()
    for index, data in enumerate(map(bytearray, PACKETS[:3])):
        for _ in range(draw.draw(st.integers(0, 3))):
            data[draw.draw(st.integers(0, min(len(data), 40) - 1))] = draw.draw(st.integers(0, 255))
        message = SimpleNamespace(format=label, data=data[: draw.draw(st.integers(0, 9000))])
        for _, decode in decoder.feed(message, index):
            try:
                assert decode().shape[2] == 3
            except BadFrame:
                continue


@pytest.mark.parametrize(("label", "complaint"), [("vp9", "only H.264"), ("h264", "Annex B")])
def test_video_that_is_not_read_names_its_cause(tmp_path, label, complaint):
    (frame,) = open_recording(
        bag_of(tmp_path, [b"\0\0\0\x09abcdefghi"], kind=FOXGLOVE, label=label)
    )
    with pytest.raises(BadFrame, match=complaint):
        frame.decode()


def test_a_camera_in_several_transports_counts_once(tmp_path):
    messages = camera(PACKETS[:2], "/cam/image/foxglove", packet_message, kind=FOXGLOVE)
    messages += camera(FRAMES[:2], "/cam/image/compressed", compressed_image)
    path = write_bag(tmp_path / "a", messages)
    for asked, found in (
        ("", "compressed"),
        ("cam/image", "compressed"),
        ("/cam/image/foxglove", "foxglove"),
    ):
        assert open_recording(path, FrameRange(topic=asked)).topic.name == f"/cam/image/{found}"


# Each field's protobuf number, from Foxglove's published schemas.
NUMBERS = {
    "CompressedVideo": {"frame_id": 2, "data": 3, "format": 4},
    "CompressedImage": {"frame_id": 4, "data": 2, "format": 3},
    "RawImage": {"frame_id": 7, "width": 2, "height": 3, "encoding": 4, "step": 5, "data": 6},
}


def as_protobuf(schema, values):
    kinds, pool = descriptor_pb2.FieldDescriptorProto, descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    file = descriptor_pb2.FileDescriptorProto(name="a", dependency=[timestamp_pb2.DESCRIPTOR.name])
    fields = file.message_type.add(name=schema).field
    fields.add(name="timestamp", number=1, type_name=".google.protobuf.Timestamp")
    types = {str: kinds.TYPE_STRING, bytes: kinds.TYPE_BYTES, int: kinds.TYPE_FIXED32}
    for name, number in NUMBERS[schema].items():
        fields.add(name=name, number=number, type=types[type(values[name])])
    pool.Add(file)
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(schema))
    return kind(timestamp={"seconds": 7, "nanos": 9}, **values).SerializeToString()


def as_json(schema, values):
    data = base64.b64encode(values["data"]).decode()
    return json.dumps(values | {"timestamp": {"sec": 7, "nsec": 9}, "data": data}).encode()


@pytest.mark.parametrize(("encoding", "serialise"), [("protobuf", as_protobuf), ("json", as_json)])
@pytest.mark.parametrize("schema", NUMBERS)
def test_foxgloves_own_schemas(tmp_path, schema, encoding, serialise):
    bgr = FRAMES[0][..., ::-1]
    values = {
        "CompressedVideo": {"format": "h264", "data": PACKETS[0]},
        "CompressedImage": {"format": "png", "data": cv2.imencode(".png", bgr)[1].tobytes()},
        "RawImage": {
            "width": 128,
            "height": 72,
            "encoding": "bgr8",
            "step": 384,
            "data": bgr.tobytes(),
        },
    }[schema]
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        named = writer.register_schema(f"foxglove.{schema}", encoding, b"")
        data = serialise(schema, values | {"frame_id": "é"})
        writer.add_message(writer.register_channel("cam", encoding, named), START, data, START)
        writer.finish()
    (frame,) = open_recording(tmp_path / "a.mcap")
    assert (which(frame.decode(), FRAMES), frame.stamp, frame.frame_id) == (0, 7 * SECOND + 9, "é")


@given(
    st.sampled_from(["protobuf", "json", "flatbuffer"]),
    st.binary(max_size=12)
    | st.sampled_from([b"[]", b'{"data": 1}', b'{"width": 1e999}', b"\x08\1"]),
)
@settings(max_examples=500)
def test_fuzzed_foxglove_messages_are_parsed_or_refused(encoding, data):
    try:
        parsed = Message(Topic("a", FOXGLOVE_RAW), 0, data, encoding).parse()
    except BadFrame:
        return
    assert np.issubdtype(type(parsed.width), int)
