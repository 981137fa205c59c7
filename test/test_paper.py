"""The paper mode against the recipe written out in NumPy, from the coreset to the score map."""

import numpy as np
import pytest
import skimage
import torch
import yaml
from scipy import ndimage, special, stats
from scipy.spatial.distance import cdist

from suplid_ros import Detector
from suplid_ros.settings.detector import CONFIDENCES

from making import TinyNetwork, save
from waiting import ROOT

K, M = 30, 40
PAPER = ROOT / "config" / "paper.yaml"
TRAINING = skimage.transform.resize(skimage.data.coffee(), (560, 840), preserve_range=True).astype(
    np.uint8
)
LABELS = np.uint8(np.indices((560, 840))[1] // 280)
TEST = skimage.data.astronaut()[:200, 100:380]


def lid(queries, rows):
    radii = np.sort(cdist(queries, rows))[:, 1 : K + 1]
    return -K / np.log(radii / radii[:, -1:]).sum(1)


def superpixels_of(rgb):
    """Each pixel's superpixel, and each superpixel's unit embedding and five confidences."""
    pixels = (rgb / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        maps = TinyNetwork()(torch.tensor(pixels).permute(2, 0, 1)[None].float())
    logits, features = (
        ndimage.zoom(
            part[0].double().numpy(),
            (1, *np.divide(rgb.shape[:2], part.shape[2:])),
            order=1,
            mode="nearest",
        )
        for part in maps
    )
    cut = skimage.segmentation.slic(
        rgb / rgb.max(),
        rgb[..., 0].size // 200,
        compactness=1,
        sigma=3,
        start_label=0,
        enforce_connectivity=False,
    )
    ids, cut = np.unique(cut, return_inverse=True)
    per_pixel = {
        "energy": special.logsumexp(logits, 0),
        "msp": special.softmax(logits, 0).max(0),
        "max_logit": logits.max(0),
        "kl": -special.log_softmax(logits, 0).mean(0),
        "entropy": stats.entropy(special.softmax(logits, 0)) / np.log(19),
    }
    cut, index = cut.reshape(rgb.shape[:2]), np.arange(len(ids))
    embeddings = np.stack([ndimage.mean(plane, cut, index) for plane in features], 1)
    confidences = {name: ndimage.mean(plane, cut, index) for name, plane in per_pixel.items()}
    return cut, embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True), confidences


@pytest.fixture(scope="module")
def weighted_coreset():
    cut, embeddings, _ = superpixels_of(TRAINING)
    embeddings = embeddings.astype(np.float16).astype(float)  # As a coreset file stores them.
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    labels = np.array([np.bincount(LABELS[cut == id]).argmax() for id in range(len(embeddings))])
    rows = []
    for label in range(3):
        members = embeddings[labels == label]
        weights = lid(members, members)
        lowest = weights.argsort()[:M]
        rows.append(members[lowest] * weights[lowest, None])
    return np.concatenate(rows)


@pytest.fixture(scope="module")
def coreset_file(tmp_path_factory):
    from suplid_ros.cli.main import run

    folder = tmp_path_factory.mktemp("paper")
    for name in "ab":  # One to learn from, and one to calibrate on.
        save(folder / "images" / f"{name}.png", TRAINING)
        save(folder / "labels" / f"{name}.png", LABELS)
    arguments = f"--model making:TinyNetwork --device cpu -k {K} -m {M} --params-file".split()
    assert (
        run(
            [
                "coreset",
                str(folder),
                *arguments,
                str(PAPER),
                "-o",
                str(folder / "paper.safetensors"),
            ]
        )
        == 0
    )
    return folder / "paper.safetensors"


@pytest.mark.parametrize("confidence", CONFIDENCES)
def test_paper_mode_is_the_recipe(confidence, coreset_file, weighted_coreset):
    cut, embeddings, confidences = superpixels_of(TEST)
    guidance, s = lid(embeddings, weighted_coreset), confidences[confidence]
    scores = s / guidance if confidence == "entropy" else -s * guidance
    expected = ndimage.gaussian_filter(scores[cut], 1, truncate=3, mode="mirror")

    settings = yaml.safe_load(PAPER.read_text())["/**"]["ros__parameters"] | {"k": K, "m": M}
    detector = Detector(
        model=TinyNetwork(),
        device="cpu",
        coreset_file=coreset_file,
        confidence=confidence,
        **settings,
    )
    raw = detector.detect(TEST).score * detector.scorer.spread + detector.scorer.median
    np.testing.assert_allclose(raw, expected, rtol=0.005)
