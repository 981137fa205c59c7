"""Selecting rows, and the coreset file."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from suplid_ros import Detector, SuplidError
from suplid_ros.coreset.file import Coreset
from suplid_ros.coreset.reservoir import Reservoir
from suplid_ros.coreset.scorer import Scorer
from suplid_ros.coreset.selection import select
from suplid_ros.detection.loading import with_model_for
from suplid_ros.models.catalogue import BUNDLED
from suplid_ros.models.head import load_head
from suplid_ros.settings.commands import SELECTIONS
from suplid_ros.settings.detector import Settings

from making import horse

# Written by the first release. Later ones must open them whole, so never remake them.
RELEASED = Path(__file__).parent / "fixtures" / "format_1"


@pytest.fixture
def blobs():
    centres = F.normalize(torch.randn(8, 16))
    members = torch.cat([torch.zeros(500), torch.arange(140) % 7 + 1]).long()
    return F.normalize(centres[members] + 0.05 * torch.randn(640, 16)), centres


def test_lowest_lid_rows_come_first_and_carry_their_lid(blobs):
    pool = blobs[0]
    radii = np.sort(cdist(pool, pool))[:, 1:31]
    lids = -1 / np.log(radii / radii[:, -1:]).mean(1)
    rows = select(pool, torch.zeros(640), 3, "lid", 20, 30, seed=0)
    np.testing.assert_allclose(rows.weights, np.sort(lids)[:20], rtol=0.005)
    np.testing.assert_allclose(rows.embeddings, pool[lids.argsort()[:20]], atol=1e-3)
    assert torch.equal(
        rows.first(5).embeddings, select(pool, torch.zeros(640), 3, "lid", 5, 30, seed=0).embeddings
    )


def test_energy_keeps_the_most_confident(blobs):
    assert select(blobs[0], torch.arange(640.0), 0, "energy", 3, 30, seed=0).energies.tolist() == [
        639,
        638,
        637,
    ]


def test_diverse_rows_lie_nearer_to_the_class_than_random_ones(blobs):
    def gap(selection):
        return (
            cdist(
                blobs[0],
                select(blobs[0], torch.zeros(640), 0, selection, 30, 30, seed=0).embeddings,
            )
            .min(1)
            .mean()
        )

    assert gap("diverse") < 0.9 * gap("random")


@pytest.mark.parametrize("selection", SELECTIONS)
def test_selection_is_seeded_and_keeps_a_small_class_whole(blobs, selection):
    first, again, other = (
        select(blobs[0], torch.zeros(640), 0, selection, 9, 30, seed).embeddings
        for seed in (1, 1, 2)
    )
    assert torch.equal(first, again)
    assert torch.equal(first, other) == (selection in ("lid", "energy"))
    assert len(select(blobs[0][:4], torch.zeros(4), 0, selection, 9, 30, 0).labels) == 4


def test_a_reservoir_is_uniform_and_bounded():
    reservoir = Reservoir(1000, torch.Generator().manual_seed(0))
    for part in torch.arange(100_000).split(100):
        reservoir.add(part)
        assert sum(len(held[0]) for held in reservoir._parts) <= 1350
    assert torch.bincount(reservoir.columns()[0] // 25_000).tolist() == pytest.approx(
        [250] * 4, abs=45
    )


def test_taught_rows_are_used_whatever_m_is():
    rows = Coreset.load(RELEASED / "taught.safetensors").rows
    assert rows.first(1).taught.sum() == rows.taught.sum() > 0
    assert (~rows.first(1).taught).sum() == len(rows.labels[~rows.taught].unique())


@pytest.mark.parametrize("name", ["coreset", "taught"])
def test_released_files_still_open_whole_and_score_the_same(name):
    expected = json.loads((RELEASED / "expected.json").read_text())[name]
    detector = Detector(
        model=RELEASED, coreset_file=RELEASED / f"{name}.safetensors", k=20, device="cpu"
    )
    assert len(detector.coreset.rows.labels) == expected["rows"]
    assert detector.class_names == ("road", "plants", "sky")
    assert [detector.scorer.median, detector.scorer.spread] == pytest.approx(
        expected["scale"], abs=1e-3
    )
    assert [
        detector.class_names[id] for id in detector.detect(horse()[0]).classes[[5, 245], 224]
    ] == ["sky", "road"]


@pytest.mark.parametrize(
    ("name", "terms"),
    [("streets", "Non-commercial"), ("open", "Commercial use"), ("novelty", "Non-commercial")],
)
def test_each_bundled_model_is_small_states_its_terms_and_is_chosen_by_its_coreset(name, terms):
    assert sum(path.stat().st_size for path in (BUNDLED / name).iterdir()) < 10e6
    detector = Detector(coreset_file=BUNDLED / name / "coreset.safetensors")
    assert detector.model.name == name
    assert terms in detector.coreset.provenance["terms"]
    assert detector.detect(horse()[0]).mask[horse()[1]].mean() > 0.75


def test_a_coreset_of_the_first_release_scores_as_it_did_with_no_flag():
    detector = Detector(coreset_file=BUNDLED / "novelty/coreset.safetensors", device="cpu")
    result = detector.detect(horse()[0])
    assert detector.coreset.fingerprint == "3963479bdc44fd82"
    # That release's own figures. bfloat16 moves them a little.
    percentiles = np.percentile(result.score, [10, 50, 90, 99])
    assert percentiles == pytest.approx([0.002, 0.584, 1.205, 2.373], abs=0.08)
    assert result.mask.sum() == pytest.approx(2357, rel=0.1)


def test_a_coreset_for_the_bare_backbone_finds_the_one_that_it_was_made_on(detector):
    for name in ("novelty", "streets"):
        facts = load_head(BUNDLED / name)[1]
        bare = replace(detector.coreset, model="backbone", fingerprint=facts.backbone_fingerprint)
        settings = with_model_for(bare, Settings())
        assert (settings.model, settings.backbone) == ("backbone", facts.backbone)


def test_a_coreset_of_format_2_keeps_its_rows_and_examples():
    """It is format 1's taught file, with the first five of its sample as examples."""
    first = Coreset.load(RELEASED / "taught.safetensors")
    second = Coreset.load(RELEASED.with_name("format_2") / "taught.safetensors")
    torch.testing.assert_close(second.rows.tensors(), first.rows.tensors(), atol=0, rtol=0)
    assert torch.equal(second.examples, first.sample_embeddings[:5])


def test_a_coreset_for_another_model_is_refused_by_name(detector):
    with pytest.raises(SuplidError, match=r"made for the model format_1 .* not for streets"):
        Detector(coreset_file=RELEASED / "coreset.safetensors")


def rewritten(path, metadata=None, **tensors):
    with safetensors.safe_open(RELEASED / "coreset.safetensors", "pt") as file:
        content = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        changed = {name: change(content[name]).contiguous() for name, change in tensors.items()}
        safetensors.torch.save_file(content | changed, path, file.metadata() | (metadata or {}))


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda path: None, "no coreset file"),
        (lambda path: path.touch(), "empty, cut short"),
        (
            lambda path: path.write_bytes((RELEASED / "coreset.safetensors").read_bytes()[:-9]),
            "cut short",
        ),
        (lambda path: torch.save({}, path), "not a coreset"),
        (lambda path: shutil.copy(RELEASED / "head.safetensors", path), "is not a coreset"),
        (lambda path: rewritten(path, {"format_version": "3"}), "Upgrade suplid_ros"),
        (lambda path: rewritten(path, {"facts": "[1]"}), "not a coreset"),
        (lambda path: rewritten(path, embeddings=lambda x: x * torch.nan), "NaN"),
        (lambda path: rewritten(path, embeddings=lambda x: x * 2), "damaged"),
        (lambda path: rewritten(path, weights=lambda x: x[1:]), "damaged"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, damage, complaint):
    damage(tmp_path / "mine.safetensors")
    with pytest.raises(SuplidError, match=complaint):
        Coreset.load(tmp_path / "mine.safetensors")


@given(
    st.lists(
        st.tuples(st.integers(0, 1100) | st.integers(0, 10**6), st.integers(0, 255)),
        min_size=1,
        max_size=3,
    )
)
@settings(max_examples=400)
def test_a_fuzzed_file_is_refused_or_scores_finitely(tmp_path, changes):
    data = bytearray((RELEASED / "coreset.safetensors").read_bytes())
    for at, value in changes:
        data[at % len(data)] = value
    (tmp_path / "fuzzed").write_bytes(data)
    try:
        scorer = Scorer(
            Coreset.load(tmp_path / "fuzzed"),
            Settings(k=9, guidance="direct", confidence="energy"),
            torch.device("cpu"),
        )
    except SuplidError:
        return
    assert scorer(F.normalize(torch.randn(3, 128)), torch.ones(3)).isfinite().all()
