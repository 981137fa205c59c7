"""Where the far pass looks, and how its score goes back."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from suplid_ros.detection.far import Window, blend, close_up, far_window


def road_to(x, y):
    """On 36 x 64 patches, a road that narrows to this point, given in shares of the frame."""
    corners = np.array([(x - 0.5, 1), (x, y), (x + 0.5, 1)]) * (64, 36)
    return torch.from_numpy(cv2.fillPoly(np.zeros((36, 64), "f"), [np.int32(corners)], 1))


@given(st.floats(0.1, 0.9), st.floats(0.2, 0.75))
def test_the_window_holds_the_end_of_the_road(x, y):
    rows, columns = far_window(road_to(x, y), (720, 1280))
    assert (len(rows), len(columns)) == (240, 640)
    assert rows[0] - 10 <= y * 720 <= rows[120]
    assert columns[0] + 100 < x * 1280 < columns[-1] - 100


@given(st.integers(1, 400), st.integers(1, 400), st.floats(-0.2, 1.2), st.floats(-0.2, 1.2))
def test_the_window_stays_in_any_frame(height, width, x, y):
    for span, side in zip(far_window(road_to(x, y), (height, width)), (height, width), strict=True):
        assert 0 <= span[0] <= span[-1] < side


def test_with_no_road_it_looks_at_the_middle():
    rows, columns = far_window(torch.zeros(36, 64), (720, 1280))
    assert (rows[0], columns[0]) == (280, 320)


@pytest.mark.parametrize(("input_size", "shape"), [(896, (120, 320, 3)), (160, (60, 160, 3))])
def test_the_close_up_has_twice_the_networks_scale(input_size, shape):
    rgb = torch.zeros(180, 320, 3, dtype=torch.uint8)
    rgb[50:80, 100:180] = 200
    part = close_up(rgb, Window(torch.arange(50, 110), torch.arange(100, 260)), input_size)
    expected = np.zeros(shape)
    expected[: shape[0] // 2, : shape[1] // 2] = 200
    assert np.abs(part.numpy() - expected).mean() < 1


def test_blending_changes_the_window_alone_and_has_no_seam():
    window = Window(torch.arange(100, 200), torch.arange(50, 250))
    mixed = blend(torch.ones(300, 400), torch.full((40, 80), 3.0), window, 0.75)
    assert mixed[110:190, 60:240].sub(2.5).abs().max() < 1e-5
    assert mixed.diff(dim=0).abs().max() < 0.3
    mixed[101:199, 51:249] = 1
    assert (mixed == 1).all()
