"""From a scan's page to a quieter detector and a data set."""

import json
import os
import subprocess

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from suplid_ros import Detector
from suplid_ros.base.text import shell_word
from suplid_ros.cli.main import run
from suplid_ros.images.codecs import read_photo
from suplid_ros.regions.runs import mask_of, runs_of
from suplid_ros.scan.embeddings import EMBEDDINGS, Embeddings, packed, read_examples, unit
from suplid_ros.scan.grouping import _leaders, group

from making import QUICK, QUICK_FLAGS, camera, horse, with_a_crate, write_bag

HORSE, CRATES = "it's <b>$(a) horse", ("crate 1", "crate 2")


def road(index):
    return horse(-20_000 - index)[0]


@pytest.fixture(scope="module")
def scanned(tmp_path_factory, detector):
    """A fleet's folder and its scan. At 2 frames a second, one horse passes and two crates."""
    folder = tmp_path_factory.mktemp("triage")
    frames = [road(0), horse(28)[0], horse(29)[0], road(1)]
    write_bag(folder / "fleet" / HORSE, camera(frames, rate=2))
    for number, name in enumerate(CRATES):
        write_bag(folder / "fleet" / name, camera([with_a_crate(road(5 * number))]))
    assert run(["scan", str(folder / "fleet"), "-o", str(folder / "scan"), *QUICK_FLAGS]) == 0
    return folder


def events_of(output):
    return pq.read_table(output / "events.parquet").to_pylist()


def marks_file(path, scan, **marks):
    """`marks` gives the recordings whose one event has each mark."""
    keys = {event["recording"]: event["crop"].split("/")[1] for event in events_of(scan)}
    content = {"kind": "suplid marks", "version": 1, "scan": str(scan)}
    content |= {
        mark: {keys[name]: [1] for name in marks.get(mark, ())} for mark in ("normal", "real")
    }
    path.write_text(json.dumps(content), "utf-8-sig")
    return path


def test_like_events_share_a_group(scanned):
    groups = {event["recording"]: event["group"] for event in events_of(scanned / "scan")}
    assert groups[CRATES[0]] == groups[CRATES[1]] != groups[HORSE]


def test_marks_teach_one_group_away_and_leave_the_other_as_it_was(suplid, scanned, tmp_path):
    marks = marks_file(tmp_path / "marks.json", scanned / "scan", normal=CRATES[:1])
    assert suplid("coreset", marks, "-o", tmp_path / "taught")[0] == 0
    taught = "--coreset-file", tmp_path / "taught"
    assert (
        suplid("scan", scanned / "fleet", "-o", tmp_path / "again", *taught, *QUICK_FLAGS)[0] == 0
    )
    (left,) = events_of(tmp_path / "again")
    (before,) = [event for event in events_of(scanned / "scan") if event["recording"] == HORSE]
    assert (left["recording"], left["score"]) == (HORSE, pytest.approx(before["score"], abs=0.01))

    # Teaching from that second scan adds to what it had been taught.
    marks = marks_file(tmp_path / "more.json", tmp_path / "again", normal=[HORSE])
    assert suplid("coreset", marks, "-o", tmp_path / "twice")[0] == 0
    twice = Detector(coreset_file=tmp_path / "twice", **QUICK)
    assert not twice.detect(with_a_crate(horse()[0])).regions


def test_nothing_like_a_real_find_is_learnt(suplid, scanned, tmp_path):
    marks = marks_file(tmp_path / "m.json", scanned / "scan", normal=CRATES[:1], real=CRATES[1:])
    assert suplid("coreset", marks, "-o", tmp_path / "taught")[0] == 0
    assert Detector(coreset_file=tmp_path / "taught", **QUICK).detect(with_a_crate(road(5))).regions


def test_real_finds_open_as_coco_with_the_detectors_own_mask(suplid, scanned, tmp_path):
    marks, out = marks_file(tmp_path / "m.json", scanned / "scan", real=[HORSE]), tmp_path / "out"
    assert suplid("export", marks, "-o", out)[0] == 0
    data = COCO(out / "annotations/instances_default.json")
    ((image,), (annotation,)) = data.imgs.values(), data.anns.values()
    rgb = horse({0.5: 28, 1.0: 29}[image["seconds"]])[0]
    assert np.abs(read_photo(out / "images/default" / image["file_name"]) - 1.0 * rgb).mean() < 3
    assert (data.annToMask(annotation) == Detector(**QUICK).detect(rgb).mask).all()
    encoded = data.annToRLE(annotation)
    assert coco_mask.toBbox(encoded).tolist() == annotation["bbox"]
    assert coco_mask.area(encoded) == annotation["area"]
    assert "add --overwrite" in suplid("export", marks, "-o", out)[2]
    assert suplid("export", marks, "-o", out, "--overwrite")[0] == 0
    (tmp_path / "mine/images").mkdir(parents=True)
    assert "not from" in suplid("export", marks, "-o", tmp_path / "mine", "--overwrite")[2]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"kind": "other"}, "not a file of marks"),
        ({"normal": [1]}, "not a file of marks"),
        ({"version": 2}, "Upgrade"),
        ({"scan": "/no/such/scan"}, "Put the file in that scan's folder"),
        ({"normal": {"../..": [1]}}, "no longer holds"),
        ({"normal": {}}, "No event is marked as normal"),
    ],
)
def test_bad_marks_name_their_cause(suplid, scanned, tmp_path, changes, complaint):
    marks = marks_file(tmp_path / "m.json", scanned / "scan", normal=CRATES)
    marks.write_text(json.dumps(json.loads(marks.read_bytes()) | changes))
    assert complaint in suplid("coreset", marks, "-o", tmp_path / "taught")[2]
    assert not (tmp_path / "taught").exists()


@pytest.fixture
def page(tab, scanned):
    tab.goto((scanned / "scan/index.html").as_uri())
    return tab


def test_the_page_filters_marks_remembers_and_saves(page, scanned, tmp_path):
    cards = page.locator(".card")
    one, two = (cards.filter(has_text=text) for text in ("1 event in", "2 events in 2 recordings"))
    assert HORSE in one.locator(".facts").inner_text()
    assert {"before", "after"} == set(one.locator(".strip figcaption").all_inner_texts())
    page.wait_for_function("[...document.images].every((image) => image.naturalWidth)")
    printed = subprocess.check_output(
        ["bash", "-c", f"printf '%s\\n' {one.locator('code').inner_text()}"]
    )
    assert f"bag:={scanned / 'fleet' / HORSE}\nstart:=0.00\nend:=3.00\n" in printed.decode()

    two.locator(".member [data-mark=real]").last.click()
    two.locator("header [data-mark=normal]").click()  # Which leaves that one real.
    page.reload()
    assert page.locator("#tally").inner_text() == "1 normal, 1 real"
    with page.expect_download() as download:
        page.click("#save")
    saved = json.loads(download.value.path().read_text())
    normal, real = ([name] for name in CRATES)
    expected = [
        json.loads(marks_file(tmp_path / "m", scanned / "scan", normal=a, real=b).read_bytes())
        for a, b in ((normal, real), (real, normal))
    ]
    assert saved in expected

    for choose, count in [
        (lambda: page.select_option("#marked", "none"), 1),
        (lambda: page.select_option("#marked", ""), 2),
        (lambda: page.select_option("#recording", label=HORSE), 1),
        (lambda: page.select_option("#place", "0"), 0),
        (lambda: page.select_option("#place", "1"), 1),
        (lambda: page.fill("#score", "9"), 0),
    ]:
        choose()
        assert cards.count() == count


def test_part_of_a_neighbour_that_shared_a_region_is_not_learnt(tmp_path):
    cone, bin = np.eye(2, dtype=np.float32)
    looks = {
        1: Embeddings(cone, np.array([cone, bin])),
        2: Embeddings(bin, bin[None]),
        3: Embeddings(cone, cone[None]),
    }
    (tmp_path / EMBEDDINGS).write_bytes(packed(looks))
    assert read_examples(tmp_path, [1], spacing=0.16).tolist() == [[1, 0]]
    assert len(read_examples(tmp_path, [1, 2], spacing=0.16)) == 3


@given(st.binary(min_size=1, max_size=12).filter(lambda name: 0 not in name))
def test_any_file_name_is_one_word_to_the_shell(name):
    command = f"printf %s {shell_word(os.fsdecode(name))}"
    assert subprocess.check_output(["bash", "-c", command.encode()]) == name


@given(st.integers(0, 999), st.floats(0, 1))
def test_runs_match_cocos(seed, share):
    mask = np.random.default_rng(seed).random((7, 9)) < share
    encoded = coco_mask.frPyObjects({"size": [7, 9], "counts": runs_of(mask)}, 7, 9)
    assert (coco_mask.decode(encoded) == mask).all()
    assert (mask_of(runs_of(mask), mask.shape) == mask).all()


@given(st.integers(0, 999), st.floats(0.02, 0.6))
def test_leaders_in_blocks_match_the_plain_loop(seed, within):
    vectors = unit(np.random.default_rng(seed).normal(size=(700, 4)))
    leaders, expected = [], []
    for vector in vectors:
        cosines = np.reshape(leaders, (-1, 4)) @ vector
        if cosines.max(initial=-2) < 1 - within:
            leaders.append(vector)
            cosines = np.append(cosines, np.float32(1))
        expected.append(cosines.argmax())
    assert _leaders(vectors, within).tolist() == expected


def test_noisy_sightings_of_a_few_kinds_make_that_many_groups():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 5, 1000)
    kinds = unit(unit(rng.normal(size=(5, 128)))[truth] + rng.normal(0, 0.043, (1000, 128)))
    found = group(kinds, spacing=0.16)
    assert len(set(found)) == len(set(zip(found, truth, strict=True))) == 5
