"""The confidences, and each guidance's formula and sign."""

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special, stats
from scipy.spatial.distance import cdist

from suplid_ros.scoring.confidence import MEASURES
from suplid_ros.scoring.guidance import anomaly_score, make_measure
from suplid_ros.scoring.outliers import fine_evidence
from suplid_ros.settings.detector import CONFIDENCES, GUIDANCES


@given(st.lists(st.floats(-80, 80, width=32), min_size=2, max_size=19))
def test_confidences_match_scipy(values):
    logits = np.array(values)
    expected = {
        "energy": special.logsumexp(logits),
        "msp": special.softmax(logits).max(),
        "max_logit": logits.max(),
        "kl": -special.log_softmax(logits).mean(),
        "entropy": 1 - stats.entropy(special.softmax(logits)) / np.log(len(logits)),
        "none": 1,
    }
    for name, measure in MEASURES.items():
        assert measure(torch.tensor(values)).item() == pytest.approx(expected[name], abs=1e-4)


@pytest.mark.parametrize("guidance", GUIDANCES)
@pytest.mark.parametrize("confidence", CONFIDENCES)
def test_an_unsure_model_raises_the_score(guidance, confidence):
    sure, unsure = torch.tensor([9.0, 0, 0]), torch.tensor([1.0, 1, 0])
    known, unknown = anomaly_score(
        torch.full((2,), 4.0),
        MEASURES[confidence](torch.stack([sure, unsure], 1)),
        guidance,
        confidence,
    )
    assert unknown > known


@pytest.mark.parametrize("guidance", ["weighted", "distance", "knn", "nnguide"])
def test_a_negative_confidence_does_not_turn_the_guidance_round(guidance):
    low, high = anomaly_score(torch.tensor([2.0, 9.0]), torch.full((2,), -3.0), guidance, "energy")
    assert low > high


def test_each_guidance_follows_its_formula():
    rows, queries = F.normalize(torch.randn(90, 6)), F.normalize(torch.randn(5, 6))
    labels, weights, energies = torch.arange(90) % 3, 2 + torch.rand(90), 5 + torch.rand(90)
    confidence, k = 3 + torch.rand(5), 12
    z, c, s = queries.double().numpy(), rows.double().numpy(), confidence.double().numpy()
    plain = np.sort(cdist(z, c))[:, :k]
    scaled = np.sort(cdist(z, c * weights.numpy()[:, None]))[:, 1 : k + 1]
    means = np.stack([c[labels == label].mean(0) for label in range(3)])
    precision = np.linalg.inv(np.cov((c - means[labels]).T, bias=True))
    log_confidence = 1.5 * np.log(np.logaddexp(0, s))
    expected = {
        "none": -s,
        "direct": np.log(-1 / np.log(plain / plain[:, -1:]).mean(1)) - log_confidence,
        "weighted": s / np.log(scaled / scaled[:, -1:]).mean(1),
        "distance": -s * scaled.mean(1),
        "knn": -s * np.sort(z @ c.T)[:, -k:].mean(1),
        "nnguide": -s * np.sort(z @ c.T * energies.numpy())[:, -k:].mean(1),
        "mahalanobis": np.log(cdist(z, means, "mahalanobis", VI=precision).min(1)) - log_confidence,
    }
    for guidance in GUIDANCES:
        measured = make_measure(guidance, rows, labels, weights, energies, k)(queries)
        np.testing.assert_allclose(
            anomaly_score(measured, confidence, guidance, "energy"),
            expected[guidance],
            rtol=2e-3,
            atol=2e-3,
        )


@given(st.integers(0, 999))
def test_outlier_evidence_follows_its_formula(seed):
    rng = np.random.default_rng(seed)
    (outlier, works), road = rng.normal(-4, 3, (2, 22, 12)), rng.random((11, 6)) > 0.5

    def nearby(plane, window):
        total, count = (
            ndimage.uniform_filter(x, window, mode="constant") for x in (plane, np.ones_like(plane))
        )
        return total / count

    near_road = cv2.resize(nearby(road.astype(float), 9), (12, 22))
    expected = 0.07 * (outlier + 7.6) + 0.4 * np.logaddexp(0, works + 1)
    expected += near_road * (0.13 + 0.21 * np.maximum(outlier - nearby(outlier, 15), 0))
    found = fine_evidence(torch.tensor(np.stack([outlier, works])), torch.tensor(road).double())
    np.testing.assert_allclose(found, expected, atol=1e-5)
