import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from suplid_ros import BadFrame, Detector, SuplidError
from suplid_ros.detection.embedder import Embedder
from suplid_ros.settings.detector import CONFIDENCES, GUIDANCES, Settings

from making import QUICK, covers, empty_road, horse, iou, save


def test_the_horse_is_found_on_the_road(detector):
    rgb, truth = horse(20, 896)
    result = detector.detect(rgb)
    assert iou(result.mask, truth) > 0.7
    assert (result.score.dtype, result.mask.dtype, result.classes.dtype) == (
        np.float32,
        bool,
        np.uint8,
    )
    assert [detector.class_names[id] for id in result.classes[[5, 490], 448]] == ["sky", "road"]
    (region,) = result.regions
    assert region.on_road
    assert region.area == result.mask.sum()
    assert region.score == result.score.max()
    np.testing.assert_allclose(region.box, cv2.boundingRect(np.uint8(truth)), atol=25)
    assert not detector.detect(empty_road(896)).mask.any()


def test_the_overlay_marks_the_region_and_leaves_the_rest(usual):
    (rgb, truth), result = horse(), usual
    assert (result.overlay[:60] == rgb[:60]).all()
    assert result.overlay[truth, 0].mean() > rgb[truth, 0].mean() + 40
    np.testing.assert_allclose(result.heatmap, (result.score * 255 / 4).clip(0, 255), atol=1)
    assert ((result.classes_with_anomaly == 19) == result.mask).all()


@pytest.fixture(scope="module")
def usual(detector):
    return detector.detect(horse()[0])


@pytest.mark.parametrize(
    "settings",
    [{"k": 200}, {"m": 200}, {"N": 280}, {"input_size": 336}, {"superpixels": "skimage"}],
)
def test_the_threshold_holds_as_settings_change(usual, settings):
    rgb, truth = horse()
    result = Detector(**settings).detect(rgb)
    assert covers(result.mask, truth)
    assert np.median(result.score[truth]) == pytest.approx(np.median(usual.score[truth]), abs=0.4)


@pytest.mark.parametrize(
    "settings",
    [{"guidance": name} for name in GUIDANCES]
    + [{"confidence": name} for name in (*CONFIDENCES, "none")]
    + [{"superpixels": "none"}, {"superpixels": "none", "guidance": "none"}],
    ids=json.dumps,
)
def test_every_score_is_higher_on_the_horse_and_calibrated_for_unseen_normal(detector, settings):
    rgb, truth = horse(width=224)
    whole = detector.coreset
    half = replace(
        whole,
        sample_embeddings=whole.sample_embeddings[::2],
        sample_confidences=whole.sample_confidences[::2],
    )
    changed = Detector(**settings, coreset_file=half)
    score = changed.detect(rgb).score
    assert np.median(score[truth]) > np.median(score[~truth]) + 0.15
    unseen = (
        whole.sample_embeddings[1::2].float(),
        changed.scorer.own_confidence(whole.sample_confidences[1::2]),
    )
    normal = changed.scorer(*(part.to(changed.device) for part in unseen)).cpu().numpy()
    assert (normal > 0).mean() == pytest.approx(0.5, abs=0.04)
    assert (normal > 1).mean() == pytest.approx(0.01, abs=0.007)


@pytest.mark.parametrize(
    ("guidance", "confidence"), [*((name, "energy") for name in GUIDANCES), ("direct", "msp")]
)
def test_each_score_has_a_default_threshold_that_finds_the_horse(detector, guidance, confidence):
    changed = Detector(guidance=guidance, confidence=confidence, **QUICK)
    rgb, truth = horse()
    mask = changed.detect(rgb).mask
    assert mask[truth].mean() > 0.5
    assert mask.sum() < 3 * truth.sum()


def test_the_score_is_a_mix_of_suplid_and_the_outlier_head(detector):
    rgb, truth = horse(width=224)
    suplid, head, mixed = (
        Detector(outlier_share=share, far_share=0).detect(rgb).score for share in (0, 1, 0.25)
    )
    np.testing.assert_allclose(mixed, 0.75 * suplid + 0.25 * head, atol=0.01)
    assert np.median(head[truth]) > 1.5 > 0.8 > np.median(head[~truth]) > -0.2


def test_the_far_pass_raises_a_distant_horse_and_changes_nothing_near(detector):
    rgb, truth = horse(-250, 448)
    with_far, without = detector.detect(rgb).score, Detector(far_share=0).detect(rgb).score
    assert with_far[truth].mean() > without[truth].mean() + 0.1
    assert (with_far[-50:] == without[-50:]).all()


def test_m_is_a_limit_whatever_the_file_holds(detector, caplog):
    small = replace(detector.coreset, rows=detector.coreset.rows.first(100), m=100)
    exact, *larger = (Detector(m=m, coreset_file=small).scorer for m in (100, 200, 400))
    assert [scorer.median for scorer in larger] == [exact.median] * 2
    assert caplog.text.count("m is 100") == 2
    assert Detector(m=50, coreset_file=small).scorer.median != exact.median


def test_settings_go_in_whole_and_keywords_override_them(detector):
    changed = Detector(Settings(k=50, threshold=3), k=60)
    assert (changed.scorer.k, changed.settings.threshold) == (60, 3)


def test_other_flagging_shares_the_scoring_and_leaves_the_first_alone(detector):
    other, rgb = detector.with_flagging(Settings(threshold=0.5, grow=1, min_area=0)), horse()[0]
    assert other.scorer is detector.scorer
    assert other.runner is detector.runner
    result = detector.detect(rgb)
    assert (other.detect(rgb).mask == (result.score > 0.5)).all()
    assert result.mask.sum() < (result.score > 0.5).sum()


@pytest.mark.parametrize("superpixels", ["grid", "skimage", "none"])
def test_flat_and_tiny_frames_give_finite_scores(detector, superpixels):
    changed = Detector(superpixels=superpixels)
    for size in [(1, 1), (2, 300), (301, 3), (97, 131)]:
        for level in (0, 255):
            result = changed.detect(np.full((*size, 3), level, np.uint8))
            assert np.isfinite(result.score).all()
            assert result.score.shape == result.classes.shape == result.overlay.shape[:2] == size


def test_k_may_exceed_the_coreset(detector):
    small = Detector(k=10_000, m=2)
    assert small.scorer.k == 2 * 19 - 1
    assert np.isfinite(small.detect(horse()[0]).score).all()


def test_views_and_read_only_frames_score_alike(detector):
    rgb = horse(width=224)[0]
    view = np.ascontiguousarray(rgb[..., ::-1])[..., ::-1]
    view.flags.writeable = False
    assert (detector.detect(view).mask == detector.detect(rgb).mask).all()


@pytest.mark.parametrize(
    ("frame", "complaint"),
    [
        (np.zeros((4, 4, 3)), "uint8"),
        (np.zeros((4, 4), np.uint8), "shape"),
        ("road.png", "not str"),
        (np.zeros((0, 4, 3), np.uint8), "empty"),
        (np.broadcast_to(np.uint8(0), (16000, 16000, 3)), "8192"),
    ],
)
def test_bad_frames_are_refused(detector, frame, complaint):
    with pytest.raises(BadFrame, match=complaint):
        detector.detect(frame)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"treshold": 1}, "Did you mean threshold"),
        ({"n": 5}, "Did you mean N"),
        ({"k": 1}, "from 2 to 10000"),
        ({"k": 2.5}, "whole number"),
        ({"threshold": float("nan")}, "threshold must be"),
        ({"guidance": "lid"}, "one of auto, direct"),
        ({"device": "cuda:63"}, "torch sees"),
        ({"device": "tpu"}, "auto, cpu, cuda"),
        ({"model": "/no/such/model"}, "no model at"),
        ({"backbone": "/no/such/folder"}, "suplid download"),
        ({"model": "backbone"}, "suplid coreset DATA --model backbone"),
        ({"model": "novelty", "outlier_share": 0.5}, "not trained with outliers"),
        ({"road_polygon": "0,0 1,1"}, "three or more corners"),
        ({"ignore_mask": "/no/such.png"}, "ignore_mask: /no/such.png"),
        ({"guidance": "none", "confidence": "none"}, "one score"),
    ],
)
def test_bad_settings_name_their_cause(detector, settings, complaint):
    with pytest.raises(SuplidError, match=complaint):
        Detector(**settings)


def test_a_model_that_gives_nan_is_an_error_and_not_a_clear_road(detector, monkeypatch):
    layer = detector.model._head.embedding
    monkeypatch.setitem(layer._parameters, "bias", torch.nn.Parameter(layer.bias * torch.nan))
    with pytest.raises(BadFrame, match="NaN"):
        detector.detect(horse(width=80)[0])


def test_running_out_of_memory_is_survived(detector, monkeypatch):
    def exhausted(rgb, hook):
        raise torch.OutOfMemoryError

    with monkeypatch.context() as patch:
        patch.setattr(detector, "compute", exhausted)
        with pytest.raises(SuplidError, match="out of memory"):
            detector.detect(horse(width=96)[0])
    assert detector.detect(horse()[0]).regions


@pytest.mark.parametrize("form", ["grey", "zeros and ones", "white on clear", "16-bit"])
def test_the_ignore_mask_hides_its_white_pixels(detector, tmp_path, form):
    left = np.zeros((18, 32), np.uint8)
    left[:, :14] = 255
    pixels = {
        "grey": left,
        "zeros and ones": left // 255,
        "white on clear": np.dstack([np.full((18, 32, 3), 255, np.uint8), left]),
        "16-bit": left.astype(np.uint16) * 257,
    }[form]
    masked = Detector(ignore_mask=save(tmp_path / "bonnet.png", pixels), min_area=0, grow=1)
    result = masked.detect(horse(width=224)[0])
    above = result.score > masked.settings.threshold
    assert (result.mask == above & (np.arange(224) >= 98)).all()
    assert result.mask.any()
    with pytest.raises(BadFrame, match="not the shape"):
        masked.detect(np.zeros((64, 64, 3), np.uint8))


def test_a_polygon_stands_in_for_the_road(detector):
    for polygon, on_road in (("0,0.5 1,0.5 1,1 0,1", True), ("0.8,0.5 1,0.5 1,1 0.8,1", False)):
        assert (
            Detector(road_polygon=polygon, **QUICK).detect(horse()[0]).regions[0].on_road == on_road
        )


def test_frames_that_are_scored_together_get_their_own_scores(detector):
    frames = [horse(index, 160)[0] for index in (-250, 10, 29)]
    together = detector.score_all([np.rot90(rgb) for rgb in frames], turns=3)
    for rgb, scored in zip(frames, together, strict=True):
        assert np.abs(np.rot90(scored.score.cpu(), -1) - detector.detect(rgb).score).mean() < 0.02


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"preset": "fastest"}, (448, 0, 1200)),
        ({"preset": "fast"}, (532, 0.65, 1500)),
        ({"preset": "balanced"}, (896, 0.65, 4608)),
        ({"preset": "accurate"}, (1400, 0.65, 4608)),
        ({"preset": "fastest", "input_size": 140, "far_share": 0.5, "N": 3000}, (140, 0.5, 3000)),
    ],
    ids=str,
)
def test_a_preset_fills_in_only_what_was_left_at_its_default(detector, settings, expected):
    embedder = Embedder(detector.model, Settings(**settings))
    count = embedder.cut(torch.from_numpy(horse(width=1280)[0]).to(detector.device)).count
    given = embedder.settings.input_size, embedder.settings.far_share, count
    assert given == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("preset", ["fastest", "fast"])
def test_the_fast_presets_find_the_horse_and_nothing_else(detector, preset):
    quick, (rgb, truth) = Detector(preset=preset), horse(20, 1280)
    assert covers(quick.detect(rgb).mask, truth)
    assert not quick.detect(empty_road(1280)).regions
