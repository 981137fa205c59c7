"""Learning the vehicle's own body, in a drawn street whose truth is known."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suplid_ros.base.stamps import SECOND
from suplid_ros.camera.ego_mask import EgoMask
from suplid_ros.camera.outline import CLIMB, _best_line
from suplid_ros.regions.flagging import SceneMasks

SIZE = 180, 320
ROWS, COLUMNS = np.indices(SIZE)
BONNET = ROWS > 150 + ((COLUMNS - 160) / 45) ** 2
NOTHING = np.zeros(SIZE, bool)


def texture(seed, side=1200):
    blotches = cv2.resize(np.random.default_rng(seed).random((side // 8,) * 2), (side, side))
    return np.float32(40 + 170 * blotches)


SCENERY, PAINT = texture(0), texture(1)[:180, :320]


def box(x, y, width, height):
    inside = NOTHING.copy()
    inside[y : y + height, x : x + width] = True
    return inside


def show(body, steps, vehicles=NOTHING, suspect=NOTHING, mirror=NOTHING, passing=NOTHING):
    """Five frames a second. A step is how far the scene has slid by; the masks stay put."""
    for step in steps:
        thumbnail = SCENERY[500:680, 3 * step : 3 * step + 320].copy()
        thumbnail[mirror] = 0.15 * thumbnail[::-1][mirror]
        thumbnail[vehicles | suspect] = 0.25 * PAINT[vehicles | suspect]
        body.time = getattr(body, "time", 0) + SECOND // 5
        thumbnail[passing] = np.roll(PAINT, 4 * body.time * 5 // SECOND, 1)[passing]
        movable = vehicles | mirror
        free = (ROWS > 90) & ~movable & ~suspect
        body.add(thumbnail, SceneMasks(free, movable, suspect, NOTHING), body.time)
    return NOTHING if body.mask is None else body.mask


def learnt(steps=range(10), **scene):
    return show(EgoMask(SIZE), steps, **scene)


def with_margin(mask):
    return cv2.dilate(np.uint8(mask), np.ones((9, 9))) > 0


def is_just(mask, truth):
    return mask[truth].mean() > 0.99 and not mask[~with_margin(truth)].any()


def test_a_bonnet_is_learnt_in_two_seconds_although_it_mirrors_the_scene():
    assert is_just(learnt(mirror=BONNET), BONNET)
    assert not learnt().any()


def test_so_are_an_ornament_on_it_a_logo_and_a_fisheyes_corner():
    fittings = box(200, 125, 20, 30) | box(3, 3, 40, 14) | (ROWS + 320 - COLUMNS < 30)
    assert is_just(learnt(mirror=BONNET, suspect=fittings), BONNET | fittings)


@pytest.mark.parametrize("train", [NOTHING, ROWS < 120], ids=["alone", "a train crosses"])
def test_nothing_is_learnt_in_a_minute_of_standing(train):
    assert not learnt([0] * 300, mirror=BONNET, suspect=box(150, 125, 20, 30), passing=train).any()


def test_what_appears_at_a_stop_is_never_added():
    body, obstacle = EgoMask(SIZE), box(150, 125, 20, 30)
    show(body, range(10), mirror=BONNET)
    assert is_just(show(body, [9] * 300, mirror=BONNET, suspect=obstacle), BONNET)


@pytest.mark.parametrize("bonnet", [NOTHING, BONNET], ids=["no bonnet", "bonnet"])
@pytest.mark.parametrize("bottom", [130, 152, 180])
@pytest.mark.parametrize("width", [60, 180])
def test_a_vehicle_being_followed_and_its_load_are_never_masked(bonnet, bottom, width):
    ahead = box(160 - width // 2, 70, width, bottom - 70) & ~bonnet
    load = box(145, bottom - 25, 30, 25) & ~bonnet
    mask = learnt(range(60), mirror=bonnet, vehicles=ahead, suspect=load)
    assert not mask[ahead & ~with_margin(bonnet)].any()


def test_a_barrier_alongside_and_a_thing_that_keeps_its_distance_are_not_masked():
    barrier = (COLUMNS > 170) & (abs(ROWS - 90 - (COLUMNS - 160) / 2.5) < (COLUMNS - 160) / 6)
    assert not learnt(range(60), suspect=barrier | box(140, 120, 20, 30)).any()


def test_what_drives_off_at_a_stop_is_unlearnt():
    body, trailer = EgoMask(SIZE), box(130, 150, 60, 30)
    assert show(body, range(10), suspect=trailer)[trailer].all()
    assert not show(body, [9] * 15).any()


def test_a_model_that_wavers_at_a_stop_does_not_wear_the_body_away():
    body = EgoMask(SIZE)
    show(body, range(10), mirror=BONNET)
    for _ in range(40):
        show(body, [9] * 2)
        mask = show(body, [9] * 3, mirror=BONNET)
    assert is_just(mask, BONNET)


@given(st.integers(0, 999))
def test_the_line_is_the_best_of_all_lines(seed):
    gains = np.random.default_rng(seed).normal(size=(3, 5))
    totals = {
        line: gains[line, range(5)].sum() - CLIMB * np.abs(np.diff(line)).sum()
        for line in itertools.product(range(3), repeat=5)
        if np.abs(np.diff(line)).max() <= 1
    }
    assert totals[tuple(_best_line(gains))] == pytest.approx(max(totals.values()))
