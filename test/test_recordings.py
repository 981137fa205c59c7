"""Bags, videos and photos, as recorders, phones and power cuts leave them."""

import shutil
import tempfile
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
from mcap.writer import CompressionType, Writer
from PIL import Image
from rosbags.typesys import get_types_from_msg

from suplid_ros import BadFrame, SuplidError
from suplid_ros.base.threads import STOPPING, ahead
from suplid_ros.images.depth import BitDepth
from suplid_ros.recordings.bags import unpacking
from suplid_ros.recordings.frames import Frame
from suplid_ros.recordings.opening import find_recordings, open_recording
from suplid_ros.settings.commands import FrameRange

from making import (
    ROS1,
    ROS2,
    START,
    camera,
    compressed_image,
    drive_geometry,
    horse,
    numbered,
    save,
    transform,
    write_bag,
    write_video,
)

FRAMES = numbered(30)


def read(path, **frame_range):
    return [frame.decode() for frame in open_recording(path, FrameRange(**frame_range))]


def write_mcap(path, messages, ros1=False, compression=CompressionType.ZSTD):
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=20_000, compression=compression)
        writer.start()
        schema = writer.register_schema(
            "sensor_msgs/Image" if ros1 else "sensor_msgs/msg/Image",
            "ros1msg" if ros1 else "ros2msg",
            b"",
        )
        channel = writer.register_channel(messages[0][0], "ros1" if ros1 else "cdr", schema)
        for _, time, message in messages:
            data = (ROS1.serialize_ros1 if ros1 else ROS2.serialize_cdr)(
                message, message.__msgtype__
            )
            writer.add_message(channel, time, bytes(data), time)
        writer.finish()
    return path


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *((storage, mode) for storage in ("mcap", "sqlite3") for mode in (None, "FILE", "MESSAGE")),
        *(("ros1", kind) for kind in (None, "BZ2", "LZ4")),
    ],
)
def test_every_kind_of_bag_gives_its_frames_and_stamps(tmp_path, storage, compression):
    messages = camera(FRAMES, store=ROS1 if storage == "ros1" else ROS2)
    path = write_bag(
        tmp_path / ("é 1.bag" if storage == "ros1" else "é 1"), messages, storage, compression
    )
    before = sorted(tmp_path.rglob("*"))
    for given in [
        path,
        *(path.iterdir() if path.is_dir() else ()),
    ]:  # Also a bare part, and metadata.yaml.
        recording = open_recording(given)
        frames = list(recording)
        assert np.array_equal([frame.decode() for frame in frames], FRAMES)
        assert (frames[12].stamp, frames[12].seconds, frames[12].frame_id) == (
            START + 12 * 10**8,
            1.2,
            "cam",
        )
        assert (recording.length, recording.damage) == (30, None)
    assert sorted(tmp_path.rglob("*")) == before


def test_mcap_holding_ros1_messages(tmp_path):
    assert np.array_equal(
        read(write_mcap(tmp_path / "a.mcap", camera(FRAMES, store=ROS1), ros1=True)), FRAMES
    )


def test_a_split_bag_is_read_in_order(tmp_path):
    (tmp_path / "drive").mkdir()
    messages = camera(FRAMES)
    for part in range(15):
        write_mcap(tmp_path / "drive" / f"drive_{part}.mcap", messages[2 * part : 2 * part + 2])
    assert np.array_equal(read(tmp_path / "drive"), FRAMES)
    assert np.array_equal(read(tmp_path / "drive", start=1, end=2, stride=4), FRAMES[12:20:4])


@pytest.mark.parametrize(
    "kind", ["mcap", "plain mcap", "sqlite3", "ros1", "lz4 ros1", "mkv", "avi"]
)
def test_a_recording_cut_off_gives_the_frames_it_has_and_says_so(tmp_path, kind):
    if "mcap" in kind:
        compression = CompressionType.NONE if "plain" in kind else CompressionType.ZSTD
        path = write_mcap(tmp_path / "a.mcap", camera(FRAMES), compression=compression)
    elif "ros1" in kind:
        path = write_bag(
            tmp_path / "a.bag", camera(FRAMES, store=ROS1), "ros1", "LZ4" if "lz4" in kind else None
        )
    elif kind == "sqlite3":
        path = next(write_bag(tmp_path / "a", camera(FRAMES), kind).glob("*.db3"))
    else:
        path = write_video(tmp_path / f"a.{kind}", FRAMES, rate=5)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    recording = open_recording(path)
    frames = [frame.decode() for frame in recording]
    assert 10 <= len(frames) < 30
    assert "cut off" in recording.damage
    assert kind in ("mkv", "avi") or np.array_equal(frames, FRAMES[: len(frames)])


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.db3.zstd", "a.mp4", "a.txt"])
@pytest.mark.parametrize("content", [b"", b"not what its name says" * 9])
def test_empty_and_wrong_files_are_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SuplidError, match=name):
        read(tmp_path / name)


def test_the_one_colour_camera_is_picked(tmp_path):
    depth = camera([np.zeros((4, 4), np.uint16)], "/depth", encoding="16UC1")
    grey = camera([np.zeros((4, 4), np.uint8)], "/ir", encoding="mono8")
    colour = camera(FRAMES[:2], "/front") + camera(
        FRAMES[:2], "/front/compressed", compressed_image
    )
    assert open_recording(write_bag(tmp_path / "a", depth + grey + colour)).topic.name == "/front"
    assert open_recording(write_bag(tmp_path / "b", depth + grey)).topic.name == "/ir"
    two = write_bag(
        tmp_path / "c", colour + camera(FRAMES[5:6], "/rear/compressed", compressed_image)
    )
    with pytest.raises(SuplidError, match=r"(?s)several cameras.*/front \(rgb8, 2 frames\).*/rear"):
        open_recording(two)
    assert np.array_equal(read(two, topic="rear"), FRAMES[5:6])
    with pytest.raises(SuplidError, match="no images on /side"):
        read(two, topic="/side")
    with pytest.raises(SuplidError, match="only depth"):
        read(write_bag(tmp_path / "d", depth))


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_phone_video_keeps_its_rotation(tmp_path, rotation):
    upright = horse(width=256)[0]
    path = write_video(
        tmp_path / "IMG: 1.MOV", [np.rot90(upright, -rotation // 90).copy()] * 12, rotation=rotation
    )
    recording = open_recording(path)
    frames = list(recording)
    assert np.abs(frames[0].decode().astype(int) - upright).mean() < 4
    assert (frames[-1].seconds, recording.damage) == (pytest.approx(1.1), None)
    # OpenCV reads the same metadata with code of its own.
    assert np.abs(cv2.VideoCapture(str(path)).read()[1][..., ::-1].astype(int) - upright).mean() < 4


def test_a_time_lapse_is_not_taken_for_a_cut_video(tmp_path):
    recording = open_recording(write_video(tmp_path / "a.mkv", FRAMES[:4], rate=Fraction(1, 5)))
    assert [frame.seconds for frame in recording] == [0, 5, 10, 15]
    assert recording.damage is None


def test_photos_in_every_form_read_alike(tmp_path):
    rgb, exif = FRAMES[3], Image.Exif()
    exif[0x0112] = 6
    save(tmp_path / "1 exif.PNG", np.rot90(rgb).copy(), exif=exif)
    save(tmp_path / "2 alpha.png", np.dstack([rgb, np.full(rgb.shape[:2], 200, np.uint8)]))
    cv2.imwrite(str(tmp_path / "3 deep.png"), rgb[..., ::-1].astype(np.uint16) * 257)
    save(tmp_path / "9 grey.bmp", rgb[..., 0])
    save(tmp_path / "10 deep grey.png", rgb[..., 0].astype(np.uint16) * 257)
    for stray in ("notes.txt", "._1.png", "Thumbs.db"):
        (tmp_path / stray).write_text("stray")
    eight_bits = [BitDepth().to_eight_bits(pixels) for pixels in read(tmp_path)]
    assert np.array_equal(eight_bits, [rgb] * 3 + [np.repeat(rgb[..., :1], 3, 2)] * 2)


def test_photos_with_one_stem_keep_names_apart(tmp_path):
    for name in ("a.png", "a.jpg"):
        save(tmp_path / name, FRAMES[0])
    assert [frame.name for frame in open_recording(tmp_path)] == ["a.jpg", "a.png"]


def test_a_photo_cut_short_is_not_padded_with_grey(tmp_path):
    path = save(tmp_path / "a.jpg", horse()[0])
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(BadFrame, match="truncated"):
        read(path)


def test_recordings_are_found_at_any_depth(tmp_path):
    bag = write_bag(tmp_path / "bag", camera(FRAMES[:1]))
    photo = save(tmp_path / "monday" / "stills" / "a.png", FRAMES[0])
    bare = [
        shutil.copy(next(bag.glob("*.mcap")), tmp_path / "monday" / f"run_{n}.mcap")
        for n in (2, 10)
    ]
    (tmp_path / "monday" / "loop").symlink_to(tmp_path)
    assert list(find_recordings(tmp_path)) == [bag, *bare, photo.parent]
    with pytest.raises(SuplidError, match="4 recordings"):
        open_recording(tmp_path)


@pytest.mark.parametrize("given", ["folder", "one part"])
def test_a_compressed_part_is_unpacked_once_and_its_copy_removed(tmp_path, monkeypatch, given):
    messages = camera(FRAMES) + drive_geometry()
    bag = write_bag(tmp_path / "a", messages, "sqlite3", "FILE")
    (first,) = bag.glob("*.zstd")
    parts = (
        [first, Path(shutil.copy(first, bag / "a_1.db3.zstd"))] if given == "folder" else [first]
    )
    unpacked, unpack = [], unpacking.Unpacked
    monkeypatch.setattr(unpacking, "Unpacked", lambda part: unpacked.append(part) or unpack(part))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    recording = open_recording(bag if given == "folder" else first)
    frames = [item for item in recording.read(recording.companions) if isinstance(item, Frame)]
    assert len(frames) == 30 * len(parts)
    assert unpacked == parts
    assert list(tmp_path.iterdir()) == [bag]


def test_ros1s_older_name_for_a_tf_message_is_read(tmp_path):
    ROS1.register(
        get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf/msg/tfMessage")
    )
    old = ROS1.types["tf/msg/tfMessage"](transform("a", "b", (0, 0, 2), store=ROS1).transforms)
    recording = open_recording(
        write_bag(
            tmp_path / "a.bag", [("tf", START - 1, old), *camera(FRAMES[:1], store=ROS1)], "ros1"
        )
    )
    message, _ = recording.read(recording.companions)
    assert message.parse().transforms[0].transform.translation.z == 2


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1", "mp4", "mkv", "ts", "open.mp4"])
@pytest.mark.parametrize("start", [0.05, 3.0, 4.25, 5.9, 99])
def test_a_late_start_passes_over_the_rest_and_gives_the_same_frames(tmp_path, kind, start):
    frames = [np.roll(FRAMES[0], index, 1) for index in range(60)]
    if kind in ("mcap", "sqlite3", "ros1"):
        store = ROS1 if kind == "ros1" else ROS2
        path = write_bag(
            tmp_path / "a.bag", camera(frames, store=store) + drive_geometry(store), kind
        )
    else:
        groups = f"keyint=10:scenecut=0:open-gop={int('open' in kind)}"
        path = write_video(tmp_path / f"a.{kind}", frames, **{"x264-params": groups})
    late = open_recording(path, FrameRange(start=start, stride=2))
    expected = [f for f in open_recording(path) if f.seconds >= start and f.index % 2 == 0]
    assert [(f.index, f.seconds, f.decode().tobytes()) for f in late] == [
        (f.index, f.seconds, f.decode().tobytes()) for f in expected
    ]
    assert late.damage is None
    touched = list(late.contents(late.companions))
    assert sum(isinstance(item, Frame) for item in touched) <= max(60 - 10 * start + 21, 12)
    fixed = {topic for topic in late.companions if topic.name != "/tf"}
    assert fixed <= {item.topic for item in touched if not isinstance(item, Frame)}


def test_reading_on_another_thread_stops_for_ctrl_c(tmp_path):
    recording = open_recording(write_video(tmp_path / "a.mp4", FRAMES), FrameRange(start=99))
    STOPPING.set()
    try:
        with pytest.raises(KeyboardInterrupt):
            list(ahead(recording))
    finally:
        STOPPING.clear()
