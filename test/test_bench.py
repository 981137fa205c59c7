"""`suplid bench`."""

import json

import pytest


@pytest.mark.parametrize("weights", [[], ["--random-weights"]])
def test_bench_times_every_stage_once_the_baselines_agree(suplid, tmp_path, weights):
    status, out, errors = suplid(
        "bench", "--sizes", "161x91", "--seconds", 0, "--json", "-o", tmp_path, *weights
    )
    assert status == 0, errors
    stages = json.loads(out)["sizes"]["161x91"]
    assert {"network", "scoring", "frame", "paper_scoring", "lid_topk", "stock_frame"} <= set(
        stages
    )
    assert all(
        0 < stage["median_ms"] <= stage["p99_ms"] and stage["peak_mb"] > 0
        for stage in stages.values()
    )


def test_bench_reports_no_time_for_a_wrong_result(suplid, monkeypatch):
    monkeypatch.setattr("suplid_ros.scoring.neighbours.lid", lambda gaps, skip: gaps.mean(1))
    status, out, errors = suplid("bench", "--sizes", "64x64", "--seconds", 0)
    assert (status, out) == (1, "")
    assert "no time is reported" in errors


def test_a_new_stage_is_timed(suplid, new_stage):
    out = suplid("bench", "--sizes", "64x64", "--seconds", 0, "--no-baselines", "--json")[1]
    assert {"network", "slic", "pooling", "inversion"} <= set(json.loads(out)["sizes"]["64x64"])
