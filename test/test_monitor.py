"""One camera over time, with the real model: from frames to objects in metres."""

import dataclasses

import numpy as np
import pytest
import torch

from suplid_ros import BadFrame, Calibration, Detector, Frame, Monitor, Pose, SuplidError
from suplid_ros.monitor.recorded import observe
from suplid_ros.recordings import drive
from suplid_ros.recordings.opening import open_recording
from suplid_ros.settings.commands import FrameRange
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import StreamSettings

from making import (
    QUICK,
    SECOND,
    START,
    camera,
    camera_info,
    empty_road,
    horse,
    range_of,
    write_bag,
)

CALIBRATION = Calibration.from_message(camera_info())


@pytest.fixture(scope="module")
def quick(detector):
    return Detector(**QUICK)


def driven(index, rgb=None):
    """A frame of the built-in drive, with its calibration and its odometry."""
    odometry = Pose.planar(drive.HORSE_START - drive.horse_range(index), 0)
    rgb = horse(index)[0] if rgb is None else rgb
    return Frame(rgb, START + index * SECOND // 10, CALIBRATION, odometry=odometry)


@pytest.mark.parametrize("stride", [2, 5])
def test_the_horse_is_one_object_of_its_true_place_and_size(quick, stride):
    monitor = Monitor(quick, camera_height=drive.CAMERA_HEIGHT)
    kept = [(index, monitor.update(driven(index))) for index in range(19, 30, stride)]
    for index, observation in kept:  # Each is read only now, after all the later frames.
        (found,) = observation.objects
        assert (found.id, found.class_name, found.seen) == (1, "unknown", True)
        assert found.box == observation.result.regions[0].box
        assert abs(found.x - drive.horse_range(index)) < found.range_error < 3
        assert found.y == pytest.approx(-drive.HORSE_LEFT - found.width / 2, abs=0.4)
        assert (found.vx, found.vy) == (0, 0)
    assert drive.HORSE_TALL < found.height < drive.HORSE_TALL + 0.6  # A mask is a little fat.
    with pytest.raises(dataclasses.FrozenInstanceError):
        observation.objects = ()


def test_it_is_remembered_under_the_pictures_edge_but_not_where_the_road_is_seen_free(quick):
    def last_objects(indices):
        monitor = Monitor(quick, camera_height=drive.CAMERA_HEIGHT, frozen_after=0)
        monitor.update(driven(29))
        return [monitor.update(driven(index, empty_road())) for index in indices][-1].objects

    (kept,) = last_objects([40, 45, 50])  # The frame's bottom is at 6.9 m.
    assert (kept.id, kept.seen, kept.box) == (1, False, None)
    assert kept.x == pytest.approx(drive.horse_range(50), abs=0.7)
    assert last_objects([31, 33]) == ()


def test_an_object_just_beyond_max_range_keeps_its_outline(quick):
    monitor = Monitor(quick, camera_height=drive.CAMERA_HEIGHT, frozen_after=0)
    (near,) = monitor.update(driven(29)).objects
    monitor.settings = monitor.settings.changed(max_range=near.range - 0.2)
    observation = monitor.update(dataclasses.replace(driven(29), stamp=START + 3 * SECOND))
    (found,) = observation.objects
    assert abs(found.outline).min() == pytest.approx(near.range, abs=0.1)
    assert abs(observation.clearing).max() < near.range


def test_with_no_geometry_it_is_followed_in_the_picture(quick):
    monitor = Monitor(quick)
    for index in (19, 24, 29):
        (found,) = monitor.update(Frame(horse(index)[0], index * SECOND // 10)).objects
        assert (found.id, found.range, found.x, found.width) == (1, None, None, None)


def test_people_and_vehicles_are_objects_but_never_in_the_mask(detector, samples):
    rgb = list(open_recording(samples / "drive", FrameRange(stride=210)))[1].decode()
    geometry = {"camera_height": 1.23, "camera_pitch": -2.54, "focal_length": 800.0}
    observation = Monitor(detector, **geometry).update(Frame(rgb, 0))
    nearest = observation.objects[0]
    assert (nearest.class_name, observation.result.is_empty) == ("car", True)
    assert 1.1 < nearest.height < 2.2
    assert nearest.y > 3
    assert Monitor(detector, road_users=False, **geometry).update(Frame(rgb, 0)).objects == ()


@pytest.fixture
def seen(quick):
    """Shows the horse to one Monitor, and gives the ids that it reports."""
    monitor = Monitor(quick, frozen_after=0)

    def show(stamp, **more):
        observation = monitor.update(Frame(horse()[0], round(stamp * SECOND), **more))
        return [each.id for each in observation.objects]

    return show


def test_a_looping_bag_or_a_cut_starts_afresh_and_never_reuses_an_id(seen):
    assert [seen(stamp) for stamp in (10, 10.1, 0, 0.1)] == [[1], [1], [2], [2]]
    assert seen(0.2, is_cut=True) == [3]


def test_arrival_measures_time_where_the_stamp_stands_still(seen):
    assert [seen(0, received=at * SECOND) for at in (50, 51, 60)] == [[1], [1], [2]]


def test_only_what_is_on_the_road_is_placed_and_settings_change_between_frames(quick):
    monitor, rgb = Monitor(quick), horse()[0]
    unplaced = monitor.update(Frame(rgb, START, CALIBRATION))
    assert unplaced.sightings[0].range is None
    assert "camera_height" in unplaced.ground.problem

    monitor.settings = StreamSettings(camera_height=drive.CAMERA_HEIGHT)
    observation = monitor.update(Frame(rgb, START + 1, CALIBRATION))
    (placed,), (found,) = observation.sightings, observation.objects
    assert placed.range == pytest.approx(range_of(placed.region.box), rel=0.02)
    assert found.range == pytest.approx(placed.range, rel=0.02)  # The guess has left no trace.

    with pytest.raises(BadFrame):
        monitor.update(Frame(rgb[..., 0], START + 2, CALIBRATION))
    monitor.detector = quick.with_flagging(Settings(road_polygon="0.8,0.5 1,0.5 1,1 0.8,1"))
    (beside,) = monitor.update(Frame(rgb, START + 3, CALIBRATION)).sightings
    assert (beside.id, beside.region.on_road, beside.range) == (placed.id, False, None)


@pytest.mark.parametrize(("roll", "turns"), [(180, 2), (90, 3), (-90, 1)])
def test_a_turned_camera_finds_the_same_and_gets_it_back_its_own_way_up(quick, roll, turns):
    def seen(turns, roll):
        rgb = np.ascontiguousarray(np.rot90(horse()[0], -turns))
        frame = Frame(rgb, START, Calibration.from_message(camera_info(turns=turns)))
        return Monitor(quick, camera_height=drive.CAMERA_HEIGHT, camera_roll=roll).update(frame)

    upright, turned = seen(0, 0), seen(turns, roll)
    for name in ("score", "mask", "classes"):
        expected = getattr(upright.result, name)
        assert (np.rot90(getattr(turned.result, name), turns) == expected).mean() > 0.999
    (found,) = turned.objects
    assert found[6:14] == pytest.approx(upright.objects[0][6:14])
    assert len(turned.clearing) == pytest.approx(len(upright.clearing), abs=3)
    assert len(turned.clearing) > 300


@pytest.mark.parametrize("fits", [1, 3])
def test_a_recording_gives_the_same_in_batches_even_if_they_do_not_fit(tmp_path, monkeypatch, fits):
    frames = [horse(index, 224)[0] for index in range(22, 30)]
    frames[4], frames[6] = 0 * frames[4], horse(28, 256)[0]
    recording = open_recording(write_bag(tmp_path / "bag", camera(frames)))
    detector, sizes = Detector(**QUICK), []
    compute_all = detector.compute_all

    def limited(frames, hook):
        sizes.append(len(frames))
        if len(frames) > fits:
            raise torch.OutOfMemoryError
        return compute_all(frames, hook)

    def seen(batch):
        detector.batch = batch
        return [
            (frame.index, "blind" if isinstance(got, SuplidError) else got.sightings[0].id)
            for frame, got in observe(recording, Monitor(detector, StreamSettings()))
        ]

    singly = seen(1)
    monkeypatch.setattr(detector, "compute_all", limited)
    # A frame of another size may be another camera's.
    assert seen(3) == singly == list(enumerate([1, 1, 1, 1, "blind", 1, 2, 3]))
    assert sizes == ([3, 3, 1, 1] if fits == 3 else [3, 1, 1, 1, 3, 1, 1, 1, 1])
