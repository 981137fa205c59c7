"""Colour, SLIC, pooling and refinement, each against a plain version of itself."""

import numpy as np
import pytest
import skimage
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from suplid_ros.scoring import refinement
from suplid_ros.scoring.colour import resized_lab
from suplid_ros.scoring.pooling import mean_by_label, pool, pool_grid
from suplid_ros.scoring.resampling import resize, source_lines, upsampled_argmax
from suplid_ros.scoring.superpixels import grid_superpixels, skimage_superpixels, superpixel_count

PHOTO = torch.from_numpy(skimage.data.astronaut())


def test_lab_matches_scikit_image():
    lab = resized_lab(PHOTO, PHOTO.shape[:2]).permute(1, 2, 0)
    np.testing.assert_allclose(lab, skimage.color.rgb2lab(PHOTO.numpy()), atol=0.01)


def test_grid_slic_follows_colour_as_well_as_scikit_image():
    lab = resized_lab(PHOTO, (512, 512))

    def colour_error(cut):
        labels = F.interpolate(cut.labels[None, None].float(), (512, 512), mode="nearest-exact")[
            0, 0
        ].long()
        means, _ = mean_by_label(lab, labels, cut.count)
        return (lab.permute(1, 2, 0) - means[labels]).norm(dim=2).mean()

    assert colour_error(grid_superpixels(PHOTO, 1300)) < 1.1 * colour_error(
        skimage_superpixels(PHOTO, 1300)
    )


def test_no_superpixel_crosses_a_sharp_edge():
    rgb = torch.zeros(64, 64, 3, dtype=torch.uint8)
    rgb[:, 27:] = 200
    labels = grid_superpixels(rgb, 64).labels
    assert not set(labels[:, :27].flatten().tolist()) & set(labels[:, 27:].flatten().tolist())


@given(
    st.integers(1, 90),
    st.integers(1, 90),
    st.integers(0, 900),
    st.integers(1, 40),
    st.booleans(),
    st.booleans(),
)
def test_pooling_is_the_mean_of_the_upsampled_features(height, width, wanted, cells, aligned, grid):
    rgb, count = (
        PHOTO[100 : 100 + height, 150 : 150 + width],
        superpixel_count((height, width), wanted),
    )
    cut = (grid_superpixels if grid else skimage_superpixels)(rgb, count)
    features = torch.randn(cells, 1 + cells // 2, 5)
    lines = source_lines(cut.size, features.shape, aligned)
    if grid:
        assert count / 2 <= cut.count <= 2 * count
        means, colours, sizes = pool_grid(
            features, cut.lab, cut.labels, cut.size[0] // cut.lattice[0], lines
        )
    else:
        means, colours, sizes = pool(features, cut.lab, cut.labels, cut.count, lines)
    upsampled = resize(features.permute(2, 0, 1), cut.size, aligned)
    assert sizes.sum() == cut.labels.numel()
    for label in cut.labels.unique():
        mine = cut.labels == label
        torch.testing.assert_close(means[label], upsampled[:, mine].mean(1), atol=1e-3, rtol=0)
        torch.testing.assert_close(colours[label], cut.lab[:, mine].mean(1), atol=1e-2, rtol=0)


@pytest.mark.parametrize("aligned", [False, True])
def test_classes_are_the_argmax_of_the_upsampled_logits(aligned):
    logits = torch.randn(19, 5, 7)
    assert torch.equal(
        upsampled_argmax(logits, (33, 41), aligned).long(),
        resize(logits, (33, 41), aligned).argmax(0),
    )


@given(st.integers(1, 14), st.integers(1, 14), st.integers(0, 3))
def test_refinement_is_a_softmax_mean_over_the_window(rows, columns, rounds):
    count = rows * columns
    appearance, colours = (
        F.normalize(1 + 0.3 * torch.randn(count, 8)),
        50 + 4 * torch.randn(count, 3),
    )
    scores, sizes = torch.randn(count), (torch.arange(count) % 7 != 3).float()
    places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).view(-1, 2)
    logits = appearance @ appearance.T / 0.06 - torch.cdist(
        colours.double(), colours.double()
    ) ** 2 / (2 * 4**2)
    far = (places[:, None] - places).abs().amax(2) > 4
    weights = logits.masked_fill(far | (sizes == 0), -torch.inf).softmax(1)
    expected = weights.matrix_power(rounds) @ scores.double()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(refinement, "BAND", 60)
        refined = refinement.refine(
            scores,
            appearance=appearance,
            colours=colours,
            sizes=sizes,
            lattice=(rows, columns),
            rounds=rounds,
        )
    torch.testing.assert_close(refined.double(), expected, atol=2e-3, rtol=0)
