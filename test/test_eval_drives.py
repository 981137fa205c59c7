"""`suplid eval` on drives: false objects, and approaches to marked and pasted things."""

import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suplid_ros import Calibration, Frame, Pose, SuplidError, TrackedObject
from suplid_ros.evaluation.approaches import Approach
from suplid_ros.evaluation.pasting import Placement, Thing, paste, placements
from suplid_ros.regions.components import Box
from suplid_ros.run.obstacle_marks import read_obstacles
from suplid_ros.settings.stream import StreamSettings

from making import QUICK_FLAGS, START, camera, drive_geometry, horse, odometry, save, write_bag


def bag_of(path, indices):
    """Of the built-in drive, at 2 frames and 4 metres a second."""
    frames = camera([horse(index)[0] for index in indices], rate=2)
    driven = [("/odom", at - 1, odometry(at, (2 * n, 0, 0))) for n, (_, at, _) in enumerate(frames)]
    return write_bag(path, frames + driven + drive_geometry())


def evaluated(suplid, *arguments):
    status, out, errors = suplid("eval", *arguments, "--json", *QUICK_FLAGS)
    assert status == 0, errors
    (found,) = json.loads(out).values()
    return found


def test_an_unknown_object_is_false_until_it_is_marked_as_real(suplid, tmp_path):
    bag = bag_of(tmp_path / "bag", [19, 24, 29])
    found = evaluated(suplid, bag)
    assert (found["false_objects"], found["false_per_minute"]) == (1, 60)
    assert found["false_per_kilometre"] == 250

    # As the report's button saves it.
    assert suplid("run", bag, "-o", tmp_path / "out", *QUICK_FLAGS)[0] == 0
    page = (tmp_path / "out/report.html").read_text()
    data = json.loads(re.search("const data = (.*);", page)[1])
    obstacles = [{"id": 1, "sightings": data["obstacles"]["1"]}]
    (marks := tmp_path / "obstacles.json").write_text(json.dumps(data | {"obstacles": obstacles}))
    found = evaluated(suplid, bag, "--obstacles", marks, "--persistence", 2, "-o", tmp_path / "e")
    (approach,) = found["approaches"]
    assert (found["false_objects"], approach["pasted"], approach["ids"]) == (0, False, 1)
    assert approach["first"] == approach["steady"] == pytest.approx(12.4, abs=0.7)
    assert (tmp_path / "e/approaches.png").read_bytes().startswith(b"\x89PNG")


def test_the_report_remembers_a_tick_and_saves_it(tab, suplid, tmp_path):
    bag = bag_of(tmp_path / "<!--<script>'a", [24, 29])
    assert suplid("run", bag, "-o", tmp_path / "out", *QUICK_FLAGS)[0] == 0
    tab.goto((tmp_path / "out/report.html").as_uri())
    assert tab.locator("#save").is_disabled()
    assert tab.locator(".approach circle[cx]").count() == 2
    tab.get_by_label("Real").check()
    tab.reload()
    with tab.expect_download() as saving:
        tab.click("#save")
    (mark,) = read_obstacles(saving.value.path())
    assert (mark.recording, mark.stamps) == (bag.name, [START, START + 5 * 10**8])


def test_a_pasted_thing_is_driven_up_to_and_called_pasted(suplid, tmp_path):
    rgb, mask = horse(29, 896)
    cutout = save(tmp_path / "horse.png", np.dstack([rgb, 255 * np.uint8(mask)]))
    bag = bag_of(tmp_path / "bag", range(-20_040, -19_999, 5))
    found = evaluated(suplid, bag, "--paste", f"{cutout}=1.7", "--max-range", 14, "-o", tmp_path)
    (approach,) = found["approaches"]
    assert (found["false_objects"], approach["ids"], approach["remembered"]) == (0, 1, True)
    assert approach["steady"] in (12, 14)
    assert approach["within_range_error"] == approach["sightings"] >= 3
    assert "horse.png, 1.7 m (pasted)" in (tmp_path / "results.md").read_text()
    assert "Give a longer one" in suplid("eval", bag, "--paste", f"{cutout}=1.7")[2]


@given(st.floats(8, 40), st.floats(-np.pi, np.pi), st.floats(0.3, 1.5))
def test_a_card_is_pasted_where_the_pinhole_formula_puts_it(distance, yaw, height):
    thing, lens = Thing("", height, np.ones((40, 20, 4), "f4")), Calibration.pinhole(640, 480, 500)
    frame = Frame(np.full((480, 640, 3), 99, "u1"), 0, lens, odometry=Pose.planar(3, 4, yaw))
    placed = Placement(thing, range(1), 3 + 4j + distance * np.exp(1j * yaw))
    pixels, found, box = paste(frame, placed, StreamSettings(camera_height=1.5))
    scale, dark = 500 / distance, (99 - pixels[..., 0].astype(float)) / 98
    rows, columns = np.indices(dark.shape)
    assert found == pytest.approx(distance)
    assert dark.sum() == pytest.approx((scale * height) ** 2 / 2, rel=0.2)
    middle = np.average(columns, weights=dark), np.average(rows, weights=dark)
    assert middle == pytest.approx((319.5, 239.5 + scale * (1.5 - height / 2)), abs=0.3)
    assert dark[box.window].sum() == pytest.approx(dark.sum())


def test_each_thing_gets_a_turn_although_the_drive_is_short():
    way = [(index, complex(0, index)) for index in range(25)]
    passes = [[tuple(each) for each in one] for one in placements(way, "abc", 10)]
    first, second = (range(10), 10j), (range(10, 20), 20j)
    assert passes == [[("a", *first), ("b", *second)], [("c", *first), ("a", *second)]]


def test_steady_is_from_the_last_gap_and_each_new_id_counts():
    approach, box = Approach("", True), Box(0, 0, 9, 9)
    for distance, id in zip(range(50, 0, -10), (0, 1, 0, 2, 2), strict=True):
        approach.add([TrackedObject(id, "unknown", True, 1, box, 1)] * bool(id), box, distance)
    assert (approach.first, approach.steady, approach.ids) == (40, 20, {1, 2})
    approach.add([], None, 3)
    assert (approach.steady, approach.is_remembered) == (20, False)


JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["id", "sightings"]), inner),
)


@given(JSON)
def test_a_damaged_marks_file_is_refused_with_a_message(tmp_path_factory, obstacles):
    marks = {"kind": "suplid obstacles", "version": 1, "recording": "a", "obstacles": [obstacles]}
    (file := tmp_path_factory.getbasetemp() / "obstacles.json").write_text(json.dumps(marks))
    with pytest.raises(SuplidError, match="Save obstacles"):
        read_obstacles(file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mark_lasts_between_its_sightings_however_it_was_saved(tmp_path, encoding):
    sightings = [[str(2 * 10**9), 20, 0, 30, 10], [str(10**9), 0, 0, 10, 10]]
    marks = {"kind": "suplid obstacles", "version": 1, "recording": "é"}
    text = json.dumps(
        marks | {"obstacles": [{"id": 7, "sightings": sightings}]}, ensure_ascii=False
    )
    (tmp_path / "a.json").write_text(text, encoding)
    (mark,) = read_obstacles(tmp_path / "a.json")
    assert (mark.recording, mark.box_at(15 * 10**8), mark.box_at(0)) == ("é", (10, 0, 20, 10), None)
