"""`suplid bench`."""

import json
import re
import subprocess
import sys

import pytest

from suplid_ros import Detector
from suplid_ros.bench.host import instant_detectors

from making import QUICK, horse

SMALL = "--preset", "fastest", "--seconds", 0, "--no-node"


@pytest.mark.parametrize(
    "weights", [[], pytest.param(["--random-weights"], marks=pytest.mark.slow)]
)
def test_bench_times_every_stage_once_the_baselines_agree(suplid, tmp_path, weights):
    status, out, errors = suplid(
        "bench", "--sizes", "161x91", *SMALL, "--json", "-o", tmp_path, *weights
    )
    assert status == 0, errors
    stages = json.loads(out)["sizes"]["161x91"]
    assert {"network", "scoring", "frame", "host_overlay_busy", "host_run_empty"} <= set(stages)
    assert {"world_20_objects", "host_objects_busy"} <= set(stages)
    assert {"paper_scoring", "lid_topk", "stock_network"} <= set(stages)
    assert all(
        0 < stage["median_ms"] <= stage["p99_ms"] and stage["peak_mb"] > 0
        for stage in stages.values()
    )


@pytest.mark.slow
def test_bench_times_the_real_node_and_leaves_faiss_alone_unless_it_times_it():
    pytest.importorskip("rclpy")
    flags = "--sizes", "160x90", "--seconds=0", "--preset=fastest", "--no-baselines", "--json"
    command = sys.executable, "-X", "importtime", "-m", "suplid_ros", "bench", *flags
    done = subprocess.run(command, capture_output=True, text=True, timeout=500)
    stages = json.loads(done.stdout)["sizes"]["160x90"]
    assert stages["host_node_mask_busy"]["runs"] == stages["host_node_overlay_empty"]["runs"] == 3
    assert stages["host_node_obstacles_busy"]["runs"] == 3
    assert not re.findall(r"\| +(faiss|transformers|matplotlib)$", done.stderr, re.MULTILINE)


def test_the_busy_frame_has_thirty_regions_and_the_empty_one_none():
    detector, rgb = Detector(**QUICK), horse(width=1280)[0]
    instant = instant_detectors(detector, detector.detect(rgb).scored)
    assert [len(instant[name].detect(rgb).regions) for name in ("empty", "busy")] == [0, 30]


def test_bench_reports_no_time_for_a_wrong_result(suplid, monkeypatch):
    monkeypatch.setattr("suplid_ros.scoring.neighbours.lid", lambda gaps, skip: gaps.mean(1))
    status, out, errors = suplid("bench", "--sizes", "64x64", *SMALL)
    assert (status, out) == (1, "")
    assert "no time is reported" in errors


def test_a_new_stage_is_timed(suplid, new_stage):
    out = suplid("bench", "--sizes", "64x64", *SMALL, "--no-baselines", "--json")[1]
    assert {"network", "slic", "pooling", "inversion"} <= set(json.loads(out)["sizes"]["64x64"])
