import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from suplid_ros.evaluation.components import ComponentScores, Smallest
from suplid_ros.evaluation.pixels import count_pixels, pixel_metrics


@given(
    st.integers(0, 999),
    st.sampled_from([1e-3, 1, 3000]),
    st.floats(-2, 2),
    st.floats(0, 4),
    st.booleans(),
)
def test_pixel_metrics_match_scikit_learn(seed, scale, offset, gap, ties):
    rng = np.random.default_rng(seed)
    labels = rng.choice(np.uint8([0, 1, 255]), 200_000, p=[0.85, 0.05, 0.1])
    scores = rng.normal(size=len(labels)) + offset + gap * (labels == 1)
    scores = np.float32(scale * (scores.round(1) if ties else scores))
    frames = zip(
        torch.from_numpy(scores).split(30_000), torch.from_numpy(labels).split(30_000), strict=True
    )
    ours = pixel_metrics(sum(count_pixels(*frame) for frame in frames))

    truth, scores = labels[labels != 255], scores[labels != 255]
    false, true, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    precision, recall, _ = metrics.precision_recall_curve(truth, scores)
    expected = {
        "ap": metrics.average_precision_score(truth, scores),
        "auroc": metrics.roc_auc_score(truth, scores),
        "fpr95": false[np.argmax(true >= 0.95)],
        "best_f1": np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9)),
    }
    for name, value in expected.items():
        assert getattr(ours, name) == pytest.approx(100 * value, abs=0.05), name
    assert 100 * metrics.f1_score(truth, scores >= ours.best_threshold) == pytest.approx(
        ours.best_f1, abs=0.05
    )


def scores_of(truth, flagged, smallest=(1, 1)):
    scores = ComponentScores(Smallest(*smallest))
    labels = np.uint8([[{".": 0, "#": 1, "?": 255}[mark] for mark in truth]])
    scores.add(np.array([[mark == "#" for mark in flagged]]), labels)
    return scores


def test_one_prediction_over_two_objects():
    scores = scores_of("####..##...#....", "..######......##")
    # The first object has 2 covered of its 4, and 2 spill on no object. The second: 2 of 2 + 2.
    assert scores.sious == pytest.approx([2 / 6, 2 / 4, 0])
    assert scores.ppvs == pytest.approx([4 / 6, 0])
    # Up to 0.30: TP 2, FN 1, FP 1. To 0.50: 1, 2, 1. From 0.55: no TP.
    mean_f1 = (2 * 4 / 6 + 4 * 2 / 5) / 11
    assert scores.metrics().as_json() == pytest.approx(
        {"siou": 100 * 5 / 18, "ppv": 100 / 3, "mean_f1": 100 * mean_f1}
    )


def test_void_is_cleared_before_components_are_found():
    scores = scores_of("###??...", "#######.")
    assert (scores.sious, scores.ppvs) == ([1], [1, 0])


def test_small_predictions_vanish_and_small_objects_become_void():
    scores = scores_of("####..#....###", "##...###...###", smallest=(3, 2))
    assert (scores.sious, scores.ppvs) == ([0, 1], [0, 1])
