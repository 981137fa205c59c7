"""Components, and the road test."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from suplid_ros.images.turning import turned_points
from suplid_ros.regions.components import Box, Region
from suplid_ros.regions.labelling import Levels, TiledScore, painted
from suplid_ros.regions.road import Surroundings, is_on_road
from suplid_ros.scoring.resampling import any_above, upsampled_argmax


def components(score, *levels):
    return TiledScore(torch.tensor(score, dtype=torch.float32)).components(Levels(*levels))


SIZES = st.tuples(st.integers(1, 150), st.integers(1, 150))


@given(st.integers(0, 999), SIZES, st.sampled_from([0, 1, 3]), st.integers(0, 12), st.booleans())
@settings(max_examples=200)
def test_cores_grow_and_specks_are_dropped_as_scipy_would(seed, size, blur, min_area, grows):
    """Blurred noise has rings, islands in holes, and clusters that reach into each other's box."""
    random = np.random.default_rng(seed)
    score = ndimage.gaussian_filter(random.normal(size=size), blur)
    score = np.float32(score / np.abs(score).max())
    threshold = float(np.float32(random.uniform(-0.2, 0.9)))
    edge = float(np.float32(threshold - 0.2 * grows))
    labels, count = ndimage.label(score > edge, np.ones((3, 3)))
    cores = np.bincount(labels[score > threshold], minlength=count + 1)
    kept = [label for label in range(1, count + 1) if cores[label] >= max(min_area, 1)]

    found = components(score, threshold, edge, min_area)
    assert (painted(found, size, 7) == 7 * np.isin(labels, kept)).all()
    assert len(found) == len(kept)
    windows = ndimage.find_objects(labels)
    for box, pixels, peak in found:
        (label,) = set(labels[box.window][pixels])
        assert (box.window, peak) == (windows[label - 1], score[labels == label].max())


@given(SIZES, SIZES, st.integers(1, 30), st.booleans())
def test_the_classes_are_the_argmax_of_the_resized_logits(own, size, count, aligned):
    logits = torch.randn(count, *own, generator=torch.Generator().manual_seed(count))
    resized = F.interpolate(logits[None], size, mode="bilinear", align_corners=aligned)[0]
    chosen = resized.gather(0, upsampled_argmax(logits, size, aligned)[None].long())
    torch.testing.assert_close(chosen[0], resized.amax(0), atol=1e-3, rtol=0)


@given(SIZES, SIZES)
def test_a_place_is_suspect_if_any_of_its_pixels_is(one, other):
    size, small = np.maximum(one, other).tolist(), np.minimum(one, other).tolist()
    score = torch.randn(size, generator=torch.Generator().manual_seed(0))
    assert (any_above(score, 2, small) == (F.adaptive_max_pool2d(score[None], small) > 2)).all()


@pytest.mark.parametrize(
    ("box", "on_road"),
    [
        (Box(90, 60, 20, 80), True),  # Tall, with only its feet on the road.
        (Box(90, 20, 20, 30), False),  # In the sky.
        (Box(10, 130, 20, 20), False),  # On the verge.
        (Box(40, 130, 40, 20), True),  # Half on the road.
        (Box(80, 170, 30, 30), True),  # Cut by the frame's edge.
        (Box(0, 120, 200, 80), True),  # Fills the view.
    ],
)
def test_a_region_is_on_the_road_if_road_lies_under_and_beside_it(box, on_road):
    road, flagged = np.zeros((2, 200, 200), bool)
    road[100:, 60:140] = flagged[box.window] = True
    assert is_on_road(box, Surroundings(road & ~flagged, flagged, road & False)) == on_road


def test_a_region_whose_foot_is_behind_the_bonnet_is_on_the_road_but_a_reflection_is_not():
    def judged(box):
        road, flagged, bonnet = np.zeros((3, 200, 200), bool)
        road[100:170] = bonnet[170:] = flagged[box.window] = True
        return is_on_road(box, Surroundings(road, flagged, bonnet))

    assert judged(Box(90, 130, 20, 40))
    assert judged(Box(90, 130, 20, 45))  # A mask is a little fat.
    assert not judged(Box(90, 175, 20, 12))


@given(st.integers(0, 3), st.integers(0, 99))
def test_a_turned_region_has_the_same_box_and_feet_as_its_upright_self(turns, seed):
    upright = np.zeros((40, 60), bool)
    x, y = np.random.default_rng(seed).integers(0, 20, 2)
    upright[y : y + 20, x : x + 3] = upright[y : y + 5, x : x + 30] = True
    sent = np.ascontiguousarray(np.rot90(upright, -turns))
    ((box, pixels, _),), ((own_box, own_pixels, _),) = (
        components(mask * 1.0, 0.5, 0.5, 0) for mask in (upright, sent)
    )
    assert own_box.turned(sent.shape, turns) == box
    edge = Region(own_box, 0, 2.0, True, own_pixels, turns).bottom_edge
    expected = Region(box, 0, 2.0, True, pixels).bottom_edge
    np.testing.assert_allclose(turned_points(edge, sent.shape, turns), expected)


@pytest.mark.parametrize("flipped", [False, True])
def test_the_bottom_edge_follows_a_barrier_into_the_distance(flipped):
    rows, columns = np.indices((100, 150))
    barrier = rows <= 25 + columns // 10 * 5 + 4  # Its foot climbs to the left, in steps.
    feet = 29.5 + np.arange(150) // 10 * 5
    order = slice(None, None, -1 if flipped else 1)
    edge = Region(Box(0, 0, 150, 100), 0, 2.0, True, barrier[:, order]).bottom_edge
    np.testing.assert_allclose(edge[:, 1], feet[order], atol=8)


def test_the_bottom_edge_stays_near_the_feet():
    pixels = np.ones((100, 30), bool)
    pixels[40:, 5:25] = False  # A belly.
    edge = Region(Box(7, 50, 30, 100), 0, 2.0, True, pixels).bottom_edge
    assert edge[[0, 15, 29]].tolist() == [[7, 149.5], [22, 139.5], [36, 149.5]]
