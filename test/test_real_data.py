"""Real photos, a real drive and others' bags. These need SUPLID_TEST_DATA."""

import json

import numpy as np
import pytest
import yaml

from suplid_ros import Detector
from suplid_ros.images.codecs import read_photo
from suplid_ros.monitor.recorded import accepted_frames
from suplid_ros.recordings.opening import open_recording
from suplid_ros.settings.commands import FrameRange
from suplid_ros.settings.stream import StreamSettings

from making import CUP, QUICK, QUICK_FLAGS, save, with_a_cup, write_video

# A point on each animal, and the pixels that the data set labels as anomalous.
ANIMALS = {
    "animals08": ((575, 575), 16_251),
    "animals12": ((350, 420), 120_061),
    "animals13": ((610, 460), 14_547),
    "animals16": ((640, 350), 287_315),
    "animals18": ((640, 530), 11_992),
    "animals29": ((330, 360), 64_771),
}


def test_the_animals_are_masked(detector, samples):
    for name, ((x, y), area) in ANIMALS.items():
        suited = detector if area < 15_000 else Detector(**QUICK)  # A large one needs no detail.
        result = suited.detect(read_photo(next(samples.glob(f"photos/{name}*"))))
        assert result.mask[y, x], name
        assert area / 2 < sum(r.area for r in result.regions if r.on_road) < 3 * area, name


def drive(samples, **frame_range):
    return [
        frame.decode() for frame in open_recording(samples / "drive", FrameRange(**frame_range))
    ]


def test_the_drive_is_quiet(detector, samples):
    assert not any(detector.detect(rgb).mask.any() for rgb in drive(samples, stride=210))


@pytest.mark.slow
def test_teaching_quietens_a_fixed_object_but_not_the_animals(detector, samples, suplid, tmp_path):
    frames = with_a_cup(drive(samples, stride=22))
    for index, rgb in enumerate(frames[: len(frames) // 2]):
        save(tmp_path / "first half" / f"{index}.png", rgb)
    (tmp_path / "quick.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": QUICK}}))
    mine, quick = tmp_path / "mine.safetensors", ("--params-file", tmp_path / "quick.yaml")
    assert suplid("coreset", tmp_path / "first half", "-o", mine, *quick)[0] == 0
    untaught, taught = Detector(**QUICK), Detector(coreset_file=mine, **QUICK)
    assert untaught.detect(frames[-1]).mask[CUP].mean() > 0.5
    assert not any(taught.detect(rgb).mask.any() for rgb in frames[len(frames) // 2 :: 4])
    for photo in samples.glob("photos/animals[12][39]*"):
        before, after = (one.detect(read_photo(photo)) for one in (untaught, taught))
        assert before.regions
        assert (after.mask == before.mask).all()


def test_no_real_frame_is_refused(samples):
    for folder in ("drive", "photos"):
        recording = open_recording(samples / folder)
        assert sum(1 for _ in accepted_frames(recording, StreamSettings())) == recording.length


def test_twelve_bits_in_sixteen_give_the_same_frame(samples):
    (twelve, *_), (sixteen, *_) = (
        accepted_frames(open_recording(samples / "awkward" / f"{name}.mcap"), StreamSettings())
        for name in ("bayer12", "bayer16_control")
    )
    np.testing.assert_allclose(twelve.picture.rgb, sixteen.picture.rgb, atol=1)


def test_a_thing_on_the_dashboard_is_learnt_shown_and_saved(detector, samples, suplid, tmp_path):
    frames = with_a_cup(drive(samples, stride=5, end=2.1))
    video, out = write_video(tmp_path / "a.mp4", frames, rate=5), tmp_path / "out"
    assert suplid("run", video, "-o", out, *QUICK_FLAGS)[0] == 0
    lines = [json.loads(line) for line in (out / "frames.jsonl").read_text().splitlines()]
    assert (len(lines[0]["regions"]), lines[-1]["regions"]) == (1, [])
    red, _, blue = list(open_recording(out / "overlay.mp4"))[-1].decode()[CUP].mean((0, 1))
    assert blue > red
    assert not Detector(ignore_mask=out / "body.png", **QUICK).detect(frames[0]).regions
    assert (read_photo(out / "body.png") > 0).mean() < 0.09


@pytest.mark.parametrize(
    ("bag", "frames"),
    [("ctu_raw.bag", 1), ("fiducials_aruco_images.bag", 1)],
)
def test_others_bags_give_masks(samples, suplid, tmp_path, bag, frames):
    assert suplid("run", samples / "bags" / bag, "-o", tmp_path, "--input-size", 224)[0] == 0
    lines = [json.loads(line) for line in (tmp_path / "frames.jsonl").read_text().splitlines()]
    assert [(tmp_path / line["mask"]).exists() for line in lines] == [True] * frames


@pytest.mark.parametrize(
    ("bag", "topic", "cause"),
    [
        ("ctu_compressedDepth.bag", "", "only depth"),
        ("ctu_raw.bag", "/spot/depth/frontleft/image", "16UC1 is depth"),
        ("ait_images_2x2", "", "The frame is"),
        ("rosbag2_empty", "", "is empty"),
        ("rosbag2_talker_mcap", "", "has no images"),
        ("rosbags_rs_all_types_mcap", "", "several cameras"),
        ("rosbags_rs_all_types_mcap", "/test/sensor_msgs/image", "cut short"),
        ("rosbags_rs_all_types_mcap", "/test/sensor_msgs/compressed_image", "cut short"),
    ],
)
def test_others_bags_without_pictures_name_the_cause(samples, suplid, tmp_path, bag, topic, cause):
    status, _, errors = suplid("run", samples / "bags" / bag, "-o", tmp_path, "--topic", topic)
    assert status == 1
    assert cause in errors
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "frame_range", "indices"),
    [
        ("h264_compressedimage.mcap", {}, range(10)),
        ("h264_foxglove.mcap", {}, range(10)),
        ("raw_stream.hevc", {}, range(10)),
        ("non_utf8_tag.mov", {}, range(5)),
        ("odd_exif", {}, range(3)),
        ("sim_time_zero.mcap", {}, range(10)),
        ("sim_time_zero.mcap", {"end": 0.5}, range(5)),
        ("joined.ts", {}, range(20)),
        ("joined.ts", {"start": 1}, range(10, 20)),
        ("new_split_names", {}, range(9)),
        ("8uc3.mcap", {}, range(5)),
    ],
    ids=str,
)
def test_awkward_recordings_show_a_red_box_under_a_blue_sky(samples, name, frame_range, indices):
    recording = open_recording(samples / "awkward" / name, FrameRange(**frame_range))
    frames = list(recording)
    assert [(frame.index, frame.seconds) for frame in frames] == [(n, n / 10) for n in indices]
    assert recording.damage is None
    for frame in frames:
        red, _, blue = frame.try_decode("bgr").astype(int).transpose(2, 0, 1)
        assert (blue - red)[:10, -40:].mean() > 40
        assert ((red - blue)[40:] > 100).sum() > 100
