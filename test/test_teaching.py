"""`suplid coreset` on unlabelled recordings: it calms what it is shown, and nothing else."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from suplid_ros import Detector
from suplid_ros.coreset.file import Coreset
from suplid_ros.coreset.spacing import nearest_distances, spacing_of, spread
from suplid_ros.coreset.taught import Taught
from suplid_ros.images.codecs import read_photo

from making import QUICK, empty_road, horse, iou, save, with_a_crate, write_video

SIZE = "--input-size", 448


@pytest.fixture
def teach(suplid, tmp_path):
    """Gives what the command printed, and a detector with its coreset."""
    (tmp_path / "quick.yaml").write_text("/**:\n  ros__parameters:\n    far_share: 0.0\n")

    def call(frames, *flags):
        for index, rgb in enumerate(frames):
            save(tmp_path / "frames" / f"{index}.png", rgb)
        file, quick = tmp_path / "mine.safetensors", ("--params-file", tmp_path / "quick.yaml")
        status, printed, errors = suplid(
            "coreset", tmp_path / "frames", "-o", file, "--overwrite", *SIZE, *quick, *flags
        )
        assert status == 0, errors
        return printed, Detector(coreset_file=file, **QUICK)

    return call


@cache
def untaught(index=29):
    return Detector(**QUICK).detect(horse(index)[0])


def roads(count):
    return [horse(-20_000 - 4 * index)[0] for index in range(count)]


def test_what_is_in_every_frame_becomes_normal_and_is_shown_first(suplid, detector, tmp_path):
    video = write_video(tmp_path / "farm.mp4", [horse(index, 224)[0] for index in (24, 26, 28)])
    file, rgb = tmp_path / "mine.safetensors", horse(27, 224)[0]
    status, out, _ = suplid("coreset", video, "-o", file)
    assert status == 0
    assert detector.detect(rgb).mask.any()
    assert not Detector(coreset_file=file, m=100).detect(rgb).mask.any()
    first_tile = read_photo(tmp_path / "mine-learnt.jpg")[:280, :280].astype(int)
    red, green, blue = first_tile.transpose(2, 0, 1)
    assert ((red > green + 20) & (green > blue)).mean() > 0.05  # A brown coat.
    assert ("mine-learnt.jpg" in out, "left-out" in out) == (True, False)
    again = "coreset", video, "--coreset-file", file, "-o", file, "--overwrite"
    assert "replace an input" in suplid(*again)[2]


@pytest.mark.parametrize("place", [0, 2])
def test_a_stray_obstacle_is_left_out_and_shown_while_the_rest_is_learnt(teach, tmp_path, place):
    frames = roads(5)
    frames[place] = horse(27)[0]
    printed, taught = teach([with_a_crate(rgb) for rgb in frames])
    assert "mine-left-out.jpg" in printed
    assert (tmp_path / "mine-left-out.jpg").exists()
    truth = horse()[1]
    np.testing.assert_allclose(
        taught.detect(horse()[0]).score[truth], untaught().score[truth], atol=0.05
    )
    assert Detector(**QUICK).detect(with_a_crate(empty_road())).mask.any()
    assert not taught.detect(with_a_crate(empty_road())).mask.any()


def test_it_is_learnt_on_request_and_the_calibration_never_moves(teach, tmp_path, detector):
    printed, taught = teach([horse()[0]])
    assert ("Nothing was learnt" in printed, len(taught.coreset.examples)) == (True, 0)
    _, taught = teach([horse()[0]], "--learn-obstacles")
    assert not taught.detect(horse()[0]).mask.any()
    assert not (tmp_path / "mine-left-out.jpg").exists()
    assert (taught.scorer.median, taught.scorer.spread) == (
        detector.scorer.median,
        detector.scorer.spread,
    )


@pytest.mark.parametrize("scratch", [(), ("--from-scratch",)], ids=["extending", "from scratch"])
def test_what_the_ignore_mask_hides_is_not_learnt(teach, tmp_path, scratch):
    indices = range(25, 30)
    cover = cv2.dilate(np.uint8(sum(horse(n)[1] for n in indices) > 0), np.ones((5, 5)))
    mask = save(tmp_path / "mask.png", 255 * cover)
    _, taught = teach([horse(n)[0] for n in indices], "--ignore-mask", mask, *scratch)
    assert taught.detect(horse()[0]).mask[horse()[1]].mean() > 0.75


@pytest.mark.parametrize("stray", [None, 2], ids=["clean", "held out"])
def test_from_scratch_needs_only_the_backbone_and_survives_a_stray_thing(teach, stray):
    frames = roads(7)
    if stray:
        frames[stray] = horse(28)[0]
    printed, detector = teach(frames, "--from-scratch")
    rgb, truth = horse()
    result = detector.detect(rgb)
    assert ("left-out" in printed) == bool(stray)
    assert (detector.settings.model, detector.settings.confidence) == ("backbone", "none")
    assert result.mask[truth].mean() > 0.8
    assert iou(result.mask, truth) > 0.15
    assert all(region.on_road for region in result.regions)
    assert not detector.detect(empty_road()).mask.any()


def test_from_scratch_never_calibrates_on_a_stray_even_one_that_it_learns(teach):
    frames = roads(7)
    frames[2] = with_a_crate(frames[2])
    _, detector = teach(frames, "--from-scratch", "--learn-obstacles")
    assert detector.detect(horse()[0]).mask[horse()[1]].mean() > 0.8


def unit_vectors(seed, count, depth=6):
    vectors = np.random.default_rng(seed).normal(size=(count, depth))
    return np.float32(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


@given(st.integers(0, 999), st.integers(0, 80), st.floats(0.01, 0.8))
def test_spread_covers_them_all_with_none_too_close(seed, count, within):
    vectors = unit_vectors(seed, count)
    chosen = vectors[spread(vectors, 1000, within)]
    distances = cdist(vectors, chosen, "cosine").min(1, initial=np.inf)
    np.testing.assert_allclose(nearest_distances(vectors, chosen), distances, atol=1e-5)
    assert (distances <= within + 1e-5).all()
    assert (cdist(chosen, chosen, "cosine") + np.eye(len(chosen)) > within - 1e-5).all()
    assert len(spread(vectors, 5)) == min(count, 5)


def test_familiarity_falls_from_one_to_nothing_with_distance(detector, tmp_path):
    example, other = F.normalize(torch.eye(128)[:2])
    replace(detector.coreset, examples=example[None].half()).save(tmp_path / "mine")
    coreset = Coreset.load(tmp_path / "mine")
    cosines = 1 - spacing_of(coreset) * torch.tensor([0, 0.75, 1.175, 1.6, 5])[:, None]
    queries = cosines * example + (1 - cosines**2).sqrt() * other
    familiarity = Taught(coreset, torch.device("cpu")).familiarity(queries)
    assert familiarity.tolist() == pytest.approx([1, 1, 0.5, 0, 0], abs=1e-4)
