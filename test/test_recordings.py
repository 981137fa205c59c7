"""Bags, videos and photos, as recorders, phones and power cuts leave them."""

import json
import shutil
import tempfile
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
from mcap.writer import CompressionType, Writer
from PIL import Image, ImageOps
from rosbags.typesys import get_types_from_msg

from suplid_ros import BadFrame, SuplidError
from suplid_ros.base.threads import STOPPING, ahead
from suplid_ros.images.depth import BitDepth
from suplid_ros.recordings.bags import unpacking
from suplid_ros.recordings.frames import RecordedFrame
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
    raw_image,
    save,
    transform,
    write_bag,
    write_video,
)
from packets import encoded, rolling, which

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
    frames = [frame.try_decode("unknown") for frame in recording]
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
    capture = cv2.VideoCapture(str(path))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    assert np.abs(capture.read()[1][..., ::-1].astype(int) - upright).mean() < 4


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
    frames = [
        item for item in recording.read(recording.companions) if isinstance(item, RecordedFrame)
    ]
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
    assert sum(isinstance(item, RecordedFrame) for item in touched) <= max(60 - 10 * start + 21, 12)
    fixed = {topic for topic in late.companions if topic.name != "/tf"}
    assert fixed <= {item.topic for item in touched if not isinstance(item, RecordedFrame)}


def test_reading_on_another_thread_stops_for_ctrl_c(tmp_path):
    recording = open_recording(write_video(tmp_path / "a.mp4", FRAMES), FrameRange(start=99))
    STOPPING.set()
    try:
        with pytest.raises(KeyboardInterrupt):
            list(ahead(recording))
    finally:
        STOPPING.clear()


@pytest.mark.parametrize("name", ["a.h264", "a.flv", "a.m2ts"])
def test_a_video_is_read_whatever_it_is_called(tmp_path, name):
    frames = rolling(6)
    path = write_video(tmp_path / name, frames)
    assert list(find_recordings(tmp_path)) == [path]
    recording = open_recording(path.rename(tmp_path / "clip.dat"))
    assert [(f.seconds, which(f.decode(), frames)) for f in recording] == [
        (n / 10, n) for n in range(6)
    ]
    assert recording.damage is None


def test_long_text_is_not_drawn_as_a_video(tmp_path):
    (tmp_path / "a.txt").write_text("Notes on Monday's drive.\n" * 900)
    with pytest.raises(SuplidError, match="cannot be read as a video"):
        open_recording(tmp_path / "a.txt")


@pytest.mark.parametrize("offset", [0, 600])
def test_joined_clips_play_one_after_the_other(tmp_path, offset):
    frames = rolling(20)
    with (tmp_path / "joined.ts").open("wb") as joined:
        for part, later in ((frames[:10], 0), (frames[10:], offset)):
            shift = {"output_ts_offset": str(later)}
            joined.write(write_video(tmp_path / "a.ts", part, muxing=shift).read_bytes())
    for start in (0, 1):
        recording = open_recording(tmp_path / "joined.ts", FrameRange(start=start))
        found = [(f.index, f.seconds, which(f.decode(), frames)) for f in recording]
        assert found == [(n, n / 10, n) for n in range(10 * start, 20)]
        assert recording.damage is None


@pytest.mark.parametrize(
    "kept", [np.s_[:-100], np.s_[: -188 * 3], np.r_[: 188 * 100, -188 * 400 : 0]]
)
def test_a_transport_stream_with_data_missing_says_so(tmp_path, kept):
    path = write_video(tmp_path / "a.ts", FRAMES)
    path.write_bytes(np.fromfile(path, np.uint8)[kept].tobytes())
    recording = open_recording(path)
    pictures = [frame.try_decode("unknown") for frame in recording]
    assert sum(not isinstance(picture, BadFrame) for picture in pictures) < 30
    assert "cut off or damaged" in recording.damage


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1", "split"])
@pytest.mark.parametrize("jump", [-60, -1.5, 10**8])
def test_a_clock_that_jumps_loses_and_shuffles_no_frame(tmp_path, storage, jump):
    store = ROS1 if storage == "ros1" else ROS2
    times = [START + n * 10**8 + int(jump * 10**9) * (n >= 15) for n in range(30)]
    messages = [
        ("/cam", t, raw_image(rgb, t, store=store)) for t, rgb in zip(times, FRAMES, strict=True)
    ]
    if storage == "split":
        (path := tmp_path / "a").mkdir()
        for number, part in enumerate((messages[:15], messages[15:])):
            write_mcap(path / f"a_{number}.mcap", part)
    else:
        path = write_bag(tmp_path / "a.bag", messages, storage, in_order=False)
    recording = open_recording(path)
    assert [(f.seconds, f.decode()[0, 0, 0]) for f in recording] == [(n / 10, n) for n in range(30)]
    assert recording.damage is None
    assert np.array_equal(read(path, start=2.5), FRAMES[25:])


def test_a_real_pause_in_a_bag_is_kept(tmp_path):
    messages = [("/cam", START + s * 10**9, raw_image(FRAMES[0], 0)) for s in (0, 1, 601)]
    assert [f.seconds for f in open_recording(write_bag(tmp_path / "a", messages))] == [0, 1, 601]


@pytest.mark.parametrize("pattern", ["a_{}.mcap", "{}_a_2026_05_04-10_00_00.mcap"])
@pytest.mark.parametrize(("listed", "gone"), [(False, None), (False, 1), (True, 1), (True, 10)])
def test_the_parts_of_a_bag_are_one_and_a_missing_one_is_named(tmp_path, pattern, listed, gone):
    (bag := tmp_path / "a").mkdir()
    names, there = [pattern.format(n) for n in range(11)], [n for n in range(11) if n != gone]
    for number in there:
        write_mcap(bag / names[number], camera(FRAMES)[number : number + 1])
    if listed:
        facts = {"rosbag2_bagfile_information": {"relative_file_paths": names}}
        (bag / "metadata.yaml").write_text(json.dumps(facts))
    assert list(find_recordings(tmp_path)) == [bag]
    recording = open_recording(bag)
    assert [frame.decode()[0, 0, 0] for frame in recording] == there
    assert (recording.damage is None) == (gone is None)
    assert not gone or "lacks 1 of its 11 parts" in recording.damage
    assert not listed or names[gone] in recording.damage


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
def test_a_photo_is_turned_as_pillow_would_even_if_a_tag_is_mistyped(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = orientation, "72"
    path = save(tmp_path / f"a.{suffix}", FRAMES[0], exif=exif.tobytes())
    with Image.open(path) as stored:
        expected = np.array(ImageOps.exif_transpose(stored))
    if suffix in ("jpg", "webp"):  # Its maker's name becomes its resolution, which is a fraction.
        path.write_bytes(path.read_bytes().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02", 1))
    assert np.array_equal(read(path), [expected])


def test_a_phones_photos_are_read_and_other_kinds_are_named(tmp_path):
    frames, exif = rolling(2), Image.Exif()
    exif[0x0112] = 6
    for name, rgb in zip(("1.HEIC", "2.avif"), frames, strict=True):
        save(tmp_path / name, np.rot90(rgb).copy(), quality=95, exif=exif.tobytes())
    for name in ("1.dng", "3.jxl"):
        (tmp_path / name).write_text("unread")
    recording = open_recording(tmp_path)
    assert [which(frame.decode(), frames) for frame in recording] == [0, 1]
    assert recording.damage.startswith(f"1 pictures, such as {tmp_path / '3.jxl'}")
    for name in ("1.HEIC", "2.avif"):
        (tmp_path / name).unlink()
    with pytest.raises(SuplidError, match="2 pictures"):
        open_recording(tmp_path)
    video = write_video(tmp_path / "a.mp4", frames)
    assert open_recording(tmp_path).path == video


@pytest.mark.parametrize("lost", [1, 3, 9])
def test_a_bare_stream_that_lacks_a_frame_gives_no_smeared_one(tmp_path, lost):
    frames = rolling(20)
    packets = encoded(frames)
    (tmp_path / "a.h264").write_bytes(b"".join(packets[:lost] + packets[lost + 1 :]))
    recording = open_recording(tmp_path / "a.h264")
    pictures = [frame.try_decode("unknown") for frame in recording]
    whole = [which(rgb, frames) for rgb in pictures if not isinstance(rgb, BadFrame)]
    assert whole[-4:] == [16, 17, 18, 19]
    assert set(whole) <= set(range(lost)) | set(range(lost // 8 * 8 + 8, 20))
    assert "damaged" in recording.damage
