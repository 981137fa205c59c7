"""Training views: what is pasted, and whether the labels follow it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from suplid_ros import SuplidError
from suplid_ros.base.classes import CLASS_NAMES
from suplid_ros.datasets.legends import membership
from suplid_ros.datasets.sampling import choose_scenes
from suplid_ros.datasets.scenes import Scene, find_scenes
from suplid_ros.datasets.synthesis.composing import Outliers
from suplid_ros.datasets.synthesis.cutouts import find_cutouts
from suplid_ros.datasets.synthesis.pasting import Spot, paste
from suplid_ros.datasets.synthesis.view import OUTLIER, ROADWORKS, View
from suplid_ros.fit.targets import outlier_targets, sample_patches
from suplid_ros.fit.views import ViewPlan
from suplid_ros.models.head import CELLS
from suplid_ros.settings.commands import BuildSettings

from making import cutout, labelled_set, save

LEGEND = {0: ("road",), 1: ("sky",), 255: (), OUTLIER: (), ROADWORKS: ()}


def grey_road(size=(56, 84)):
    ids = np.zeros(size, np.uint16)
    return View(np.full((*size, 3), 100, np.uint8), ids, dict(LEGEND), ids == 0)


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    folder = labelled_set(tmp_path_factory.mktemp("set"))
    bare = [Scene.unlabelled(save(folder / "tiny.png", np.zeros((9, 40, 3), np.uint8)))] * 2
    return choose_scenes([find_scenes(folder), bare], BuildSettings(), 10)


@given(st.integers(0, 999), st.integers(-30, 120), st.integers(-10, 90), st.floats(1, 200))
def test_the_label_is_where_the_thing_is(seed, x, y, side):
    view = grey_road()
    paste(view, cutout(), Spot(x, y, side), OUTLIER, np.random.default_rng(seed))
    red, green = view.rgb[..., 0].astype(int), view.rgb[..., 1]
    assert (red > green + 10)[view.ids == OUTLIER].all()
    # Only its soft rim may lie outside the label.
    assert (red - green)[view.ids != OUTLIER].max(initial=0) < 0.75 * max((red - green).max(), 80)
    assert not (view.ids[max(y, 0) :] == OUTLIER).any()


@given(st.integers(0, 10**6))
@settings(max_examples=60)
def test_a_view_follows_from_its_number_and_every_label_has_a_meaning(split, number):
    plan = ViewPlan(split, Outliers(drawn=True), 224, seed=3)
    view, again = plan.view(number), plan.view(number)
    assert np.array_equal(view.rgb, again.rgb)
    assert (view.rgb.dtype, view.rgb.shape) == (np.uint8, (*view.ids.shape, 3))
    assert set(np.unique(view.ids).tolist()) <= set(view.legend)


@pytest.mark.parametrize(
    ("drawn", "cutouts", "pasted"),
    [(False, False, set()), (False, True, {OUTLIER}), (True, False, {OUTLIER, ROADWORKS})],
)
def test_only_what_was_asked_for_is_pasted(split, tmp_path, drawn, cutouts, pasted):
    files = [save(tmp_path / "ball.png", cutout())] * cutouts
    plan = ViewPlan(split, Outliers(files, drawn), 224, seed=0)
    seen = {value for number in range(24) for value in np.unique(plan.view(number).ids).tolist()}
    assert seen & {OUTLIER, ROADWORKS} == pasted


def test_targets_line_up_with_the_outlier_heads_cells():
    view, cell = grey_road(), 14 // CELLS
    view.ids[:cell, cell : 2 * cell] = OUTLIER
    view.ids[2 * cell : 3 * cell, 4 * cell : 4 * cell + 2] = ROADWORKS
    view.ids[-cell:] = 255
    shares, weights = (
        F.pixel_shuffle(part.float().T.reshape(-1, 4, 6), CELLS)
        for part in outlier_targets(view, (4, 6))
    )
    expected = torch.zeros(2, 4 * CELLS, 6 * CELLS)
    expected[0, 0, 1], expected[:, 2, 4] = 1, 2 / cell
    torch.testing.assert_close(shares, expected, atol=1e-3, rtol=0)
    assert not weights[:, -1].any()
    assert weights[0, 0, 1] > 10 * weights[0, 0, 0] == 10


def test_the_classifier_sees_no_patch_of_an_outlier_or_of_two_labels():
    view = grey_road()
    view.ids[:21], view.ids[42:, :14] = 1, OUTLIER
    numbers = torch.arange(24).view(4, 6, 1, 1)
    patches, allowed = sample_patches(view, numbers, ("sky", "road"), 99, torch.Generator())
    assert patches.flatten().tolist() == [*range(6), *range(12, 18), *range(19, 24)]
    assert allowed.tolist() == [[True, False]] * 6 + [[False, True]] * 11


def test_a_partly_labelled_set_keeps_its_bare_photos_as_normal(tmp_path):
    folder = labelled_set(tmp_path)
    (folder / "labels" / "1.png").unlink()
    (folder / "classes.txt").write_text("road\n*\ncar | bus\nown car\n" + "sky\n" * 7)
    first, bare, _ = find_scenes(folder)
    allowed = [
        np.array(CLASS_NAMES)[row].tolist() for row in membership(first.legend, CLASS_NAMES)[:4]
    ]
    assert allowed == [["road"], list(CLASS_NAMES), ["car", "bus"], ["car"]]
    assert membership(bare.legend, CLASS_NAMES)[bare.read()[1]].all()


def test_held_out_and_calibrating_scenes_are_never_learnt_from(split, tmp_path):
    scenes = [replace(split.learning[0], photo=tmp_path / f"{n}.png") for n in range(10, 60)]
    chosen = choose_scenes([scenes[:40], scenes[40:]], BuildSettings(hold_out="1*|2[0-3].*"), 99)
    learning, calibrating = ({int(s.photo.stem) for s in part} for part in chosen[:2])
    assert learning ^ calibrating == set(range(24, 60))
    assert calibrating
    assert sum(chosen.chances) == pytest.approx(1)


@pytest.mark.parametrize(
    ("pixels", "complaint"),
    [
        (None, "holds no cut-outs"),
        (cutout()[..., :3], "no transparent background"),
        (cutout() * 0, "wholly transparent"),
    ],
)
def test_bad_cutouts_are_named(tmp_path, pixels, complaint):
    if pixels is not None:
        save(tmp_path / "animals" / "cow.png", pixels)
    with pytest.raises(SuplidError, match=complaint):
        find_cutouts([tmp_path])
