"""Components, and the road test."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from suplid_ros.regions.components import Box, Flagged, Region
from suplid_ros.regions.road import is_on_road


@given(st.integers(0, 999), st.integers(0, 12), st.booleans())
def test_cores_grow_and_specks_are_dropped_as_scipy_would(seed, min_area, grows):
    score = np.pad(np.random.default_rng(seed).random((20, 30)), ((3, 0), (5, 2)))
    reach = score > 0.7
    core = score > 0.85 if grows else reach
    labels, count = ndimage.label(reach, np.ones((3, 3)))
    expected = reach & (np.bincount(labels[core], minlength=count + 1)[labels] >= max(min_area, 1))
    flagged = Flagged(core, reach, min_area)
    assert (flagged.mask == expected).all()
    painted = np.zeros(score.shape, int)
    for box, pixels in flagged.components:
        painted[box.window] += pixels
    assert (painted == expected).all()
    assert len(flagged.components) == ndimage.label(expected, np.ones((3, 3)))[1]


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
    assert is_on_road(box, road & ~flagged, flagged) == on_road


def test_the_bottom_edge_stays_near_the_feet():
    pixels = np.ones((100, 30), bool)
    pixels[40:, 5:25] = False  # A belly.
    edge = Region(Box(7, 50, 30, 100), 0, 2.0, True, pixels).bottom_edge
    assert edge[[0, 15, 29]].tolist() == [[7, 149.5], [22, 139.5], [36, 149.5]]
