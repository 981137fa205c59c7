"""One camera over time: ids, persistence and ranges."""

import numpy as np
import pytest
import torch

from suplid_ros import BadFrame, Detector, SuplidError
from suplid_ros.recordings import drive
from suplid_ros.recordings.opening import open_recording
from suplid_ros.regions.components import Box, Region
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.stream.geometry import CameraGeometry
from suplid_ros.stream.lens import Calibration
from suplid_ros.stream.monitor import Monitor
from suplid_ros.stream.recorded import observe
from suplid_ros.stream.tracking import Tracker

from making import QUICK, SECOND, START, camera, camera_info, horse, range_of, write_bag


def region(x, y=10, side=20):
    return Region(Box(x, y, side, side), side * side, 2.0, True, np.ones((side, side), bool))


def ids(frames, period, persistence=1):
    """`frames` lists where each one's regions are, and `period` is in seconds."""
    tracker = Tracker()
    return [
        list(tracker.update([region(x) for x in xs], round(index * period * SECOND), persistence))
        for index, xs in enumerate(frames)
    ]


def test_ids_last_through_motion_and_a_short_gap():
    frames = [[0, 100], [105, 8], [], [110], [], [], [], [110]]
    assert ids(frames, 0.1) == [[1, 2], [2, 1], [], [2], [], [], [], [3]]


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_an_absence_is_measured_in_time_and_not_in_frames(rate):
    for seconds, id in ((0.1, 1), (0.4, 2)):
        assert ids([[0], *[[]] * round(seconds * rate), [0]], 1 / rate)[-1] == [id]


def test_one_missed_frame_is_forgiven_on_a_slow_machine_but_a_long_gap_is_not():
    assert ids([[0], [], [0]], 1.0)[-1] == [1]
    assert ids([[0], [0]], 9.0) == [[1], [2]]


def test_persistence_holds_a_region_back():
    assert ids([[0], [5], [10], [15], [500]], 0.1, persistence=3) == [[], [], [1], [1], []]


def test_frames_too_far_apart_to_confirm_each_other_do_not_hide_everything():
    assert ids([[0], [0], [0]], 9.0, persistence=3) == [[], [2], [3]]


@pytest.fixture
def seen(detector):
    """Shows the horse to one Monitor, and gives the ids that it reports."""
    monitor = Monitor(Detector(**QUICK), StreamSettings(frozen_after=0))

    def show(stamp, received=None):
        observation = monitor.update(horse()[0], round(stamp * SECOND), CameraGeometry(), received)
        return [sighting.id for sighting in observation.sightings]

    return show


def test_a_looping_bag_starts_afresh_and_never_reuses_an_id(seen):
    assert [seen(stamp) for stamp in (10, 10.1, 0, 0.1)] == [[1], [1], [2], [2]]


def test_arrival_measures_time_where_the_stamp_stands_still(seen):
    assert [seen(0, received * SECOND) for received in (50, 51, 60)] == [[1], [1], [2]]


def test_only_what_is_on_the_road_is_placed_and_settings_change_between_frames(detector):
    detector = Detector(**QUICK)
    monitor = Monitor(detector, StreamSettings())
    rgb, geometry = horse()[0], CameraGeometry(Calibration.from_message(camera_info()))
    blind = monitor.update(rgb, START, geometry)
    assert (blind.view, blind.sightings[0].range) == (None, None)
    assert "camera_height" in blind.ground_problem

    monitor.settings = StreamSettings(camera_height=drive.CAMERA_HEIGHT)
    (placed,) = monitor.update(rgb, START + 1, geometry).sightings
    assert placed.range == pytest.approx(range_of(placed.region.box), rel=0.02)

    with pytest.raises(BadFrame):
        monitor.update(rgb[..., 0], START + 2, geometry)
    monitor.detector = detector.with_flagging(Settings(road_polygon="0.8,0.5 1,0.5 1,1 0.8,1"))
    (beside,) = monitor.update(rgb, START + 3, geometry).sightings
    assert (beside.id, beside.region.on_road, beside.place) == (placed.id, False, None)


@pytest.mark.parametrize(("roll", "turns"), [(180, 2), (90, 3), (-90, 1)])
def test_a_turned_camera_finds_the_same_and_gets_it_back_its_own_way_up(roll, turns):
    def seen(turns, roll):
        rgb = np.ascontiguousarray(np.rot90(horse()[0], -turns))
        geometry = CameraGeometry(Calibration.from_message(camera_info(turns=turns)))
        settings = StreamSettings(camera_height=drive.CAMERA_HEIGHT, camera_roll=roll)
        return Monitor(Detector(**QUICK), settings).update(rgb, START, geometry)

    upright, turned = seen(0, 0), seen(turns, roll)
    for name in ("score", "mask", "classes"):
        expected = getattr(upright.result, name)
        assert (np.rot90(getattr(turned.result, name), turns) == expected).mean() > 0.999
    (sighting,) = turned.sightings
    assert sighting.region.on_road
    assert sighting.range == pytest.approx(upright.sightings[0].range)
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
    assert seen(3) == singly == [(n, "blind" if n == 4 else 1) for n in range(8)]
    assert sizes == [3] + [1] * (4 if fits == 3 else 7)
