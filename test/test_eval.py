"""`suplid eval`, and the layouts that it reads."""

import json

import h5py
import numpy as np
import pytest
from sklearn import metrics

from suplid_ros import SuplidError
from suplid_ros.datasets.benchmarks import find_benchmark
from suplid_ros.datasets.legends import membership
from suplid_ros.datasets.scenes import find_scenes
from suplid_ros.evaluation.obstacles import count_obstacles
from suplid_ros.evaluation.variants import ABLATION, BASELINES

from making import empty_road, horse, labelled_set, save, write_video

FRAMES = [horse(index, 224) for index in (15, 29)]
RGB, TRUTH = FRAMES[1][0], np.uint8(FRAMES[1][1])


def benchmark(folder, frames=FRAMES):
    for index, (rgb, truth) in enumerate(frames):
        labels = np.uint8(truth)
        labels[:20] = 255
        save(folder / "images" / f"{index}.png", rgb)
        save(folder / "labels_masks" / f"{index}.png", labels)
    return folder


def test_eval_gives_scikit_learns_figures_for_the_apis_scores(suplid, detector, tmp_path):
    status, out, _ = suplid("eval", benchmark(tmp_path / "lost"), "--json", "--tuned-on", "lost/0")
    found = json.loads(out)["lost"]
    results = [detector.detect(rgb) for rgb, _ in FRAMES]
    truth, score, mask = (
        np.stack(maps)[:, 20:]
        for maps in ([t for _, t in FRAMES], [r.score for r in results], [r.mask for r in results])
    )
    assert status == 0
    assert found["ap"] == pytest.approx(
        100 * metrics.average_precision_score(truth.ravel(), score.ravel()), abs=0.05
    )
    assert found["f1"] == pytest.approx(
        100 * metrics.f1_score(truth.ravel(), mask.ravel()), abs=0.05
    )
    assert found["untuned"]["auroc"] == pytest.approx(
        100 * metrics.roc_auc_score(truth[1].ravel(), score[1].ravel()), abs=0.05
    )
    assert 0 < found["siou"] < 100
    assert found["large"] + found["small"] == found["large_found"] + found["small_found"] == 2


def test_tables_take_one_pass_and_give_a_spread_over_seeds(suplid, detector, tmp_path, monkeypatch):
    model, sizes = type(detector.model), []
    predict = model.__call__
    monkeypatch.setattr(
        model,
        "__call__",
        lambda self, rgb, size: sizes.append(rgb.shape[:2]) or predict(self, rgb, size),
    )
    sets = benchmark(tmp_path / "a|<b>"), benchmark(tmp_path / "two", [horse(0, 224)])
    arguments = [
        "--table",
        "baselines",
        "ablation",
        "--seeds",
        "2",
        "-k",
        "20",
        "-m",
        "30",
        "--input-size",
        "224",
        "--train",
    ]
    status, out, _ = suplid(
        "eval", *sets, *arguments, labelled_set(tmp_path / "set", width=208), "-o", tmp_path / "out"
    )
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert status == 0
    assert sizes.count((126, 224)) == sizes.count((84, 224)) == 3  # The frame, and its far end.
    assert list(results) == list(BASELINES | ABLATION)
    assert results["SupLID, random coreset"]["average"]["spread"]["ap"] > 0
    one, two, average = (entry["ap"] for entry in results["energy"].values())
    assert abs(one - two) > 1
    assert average == pytest.approx((one + two) / 2)
    assert r"a\|\<b\>" in out
    assert (tmp_path / "out" / "results.png").read_bytes().startswith(b"\x89PNG")


def test_a_sweep_equals_separate_runs(suplid, tmp_path):
    folder = benchmark(tmp_path / "one")
    swept = json.loads(
        suplid("eval", folder, "--vary", "k=20,400", "N=50,100", "--json", "-o", tmp_path / "out")[
            1
        ]
    )
    alone = json.loads(suplid("eval", folder, "-k", 20, "-N", 100, "--json")[1])
    assert len(swept) == 4
    assert swept["k=20, N=100"]["one"]["ap"] == pytest.approx(alone["one"]["ap"])


def test_normal_scenes_give_miou_and_false_alarms(suplid, detector, tmp_path):
    folder = labelled_set(tmp_path / "set", count=1, width=448)
    save(folder / "images" / "0.png", horse()[0])
    found = json.loads(suplid("eval", folder, "--json")[1])["set"]
    rgb, labels = find_scenes(folder)[0].read()
    expected = metrics.jaccard_score(
        labels.ravel(), detector.detect(rgb).classes.ravel(), labels=[0, 8, 10], average="macro"
    )
    assert found["miou"] == pytest.approx(100 * expected)
    assert found["on_road_per_1000"] == 1000


def test_obstacles_are_counted_by_size_and_found_by_a_quarter():
    labels, mask = np.zeros((40, 200), np.uint8), np.zeros((40, 200), bool)
    # Each is 20 px tall: its left, its width, and how many of its rows are flagged.
    for left, width, rows in [
        (0, 30, 5),
        (40, 40, 4),
        (90, 29, 20),
        (130, 2, 0),
        (140, 2, 1),
        (150, 1, 20),
    ]:
        labels[:20, left : left + width] = 1
        mask[:rows, left : left + width] = True
    mask[25:] = True
    assert count_obstacles(mask, labels).tolist() == [2, 1, 3, 1]


def test_an_unlabelled_recording_gives_false_alarms_over_its_readable_frames(suplid, tmp_path):
    write_video(tmp_path / "fleet.mp4", [horse()[0], horse()[0], empty_road(), horse()[0]])
    save(tmp_path / "stills" / "0.png", horse()[0])
    (tmp_path / "stills" / "2.png").write_text("cut short")
    save(tmp_path / "stills" / "1.png", empty_road())
    status, out, _ = suplid("eval", tmp_path / "fleet.mp4", tmp_path / "stills", "--stride", 2)
    assert status == 0
    assert "| fleet.mp4 | 1 of 2 (50%) | 500.0 |" in " ".join(out.split())
    assert "| stills | 1 of 1 (100%) |" in " ".join(out.split())
    assert "no readable frame" in suplid("eval", tmp_path / "fleet.mp4", "--start", 99)[2]


@pytest.mark.parametrize(
    ("name", "photo", "labels", "anomaly"),
    [
        (
            "dataset_AnomalyTrack",
            "images/validation0000.png",
            "labels_masks/validation0000_labels_semantic.png",
            1,
        ),
        (
            "RoadAnomaly_jpg",
            "frames/animals01.png",
            "frames/animals01.labels/labels_semantic.png",
            2,
        ),
        ("RoadAnomaly", "images/0.png", "labels_masks/0.png", 2),
        ("Static", "original/a.png", "labels/a.png", 1),
        (
            "lostandfound",
            "leftImg8bit/test/04_Weg/04_Weg_000000_000030_leftImg8bit.png",
            "0000_04_Weg_000000_000030_labels.png",
            1,
        ),
    ],
)
def test_benchmark_layouts(tmp_path, name, photo, labels, anomaly):
    save(tmp_path / name / photo, RGB)
    save(tmp_path / name / labels, TRUTH * anomaly)
    found = find_benchmark(tmp_path / name)
    rgb, truth = found.read(*found.labelled)
    assert (rgb == RGB).all()
    assert (truth == TRUTH).all()


def test_fishyscapes_static_is_added_to_its_cityscapes_frame(tmp_path):
    save(tmp_path / "leftImg8bit/val/frankfurt/frankfurt_000000_000294_leftImg8bit.png", RGB)
    save(tmp_path / "0000_frankfurt_000000_000294_labels.png", TRUTH)
    np.savez(tmp_path / "0000_frankfurt_000000_000294_rgb.npz", rgb=np.full(RGB.shape, -100))
    found = find_benchmark(tmp_path)
    assert (found.read(*found.samples)[0] == np.maximum(RGB, 100) - 100).all()


def test_unknown_label_values_are_refused(tmp_path):
    save(benchmark(tmp_path) / "labels_masks" / "0.png", TRUTH * 2)
    found = find_benchmark(tmp_path)
    with pytest.raises(SuplidError, match="holds the label 2"):
        found.read(found.samples[0])


def test_smiyc_export_covers_the_unlabelled_frames(suplid, detector, tmp_path):
    folder = tmp_path / "dataset_ObstacleTrack"
    for name in ("validation_1", "gravel_3"):
        save(folder / "images" / f"{name}.png", RGB)
    save(folder / "labels_masks" / "validation_1_labels_semantic.png", TRUTH)
    assert suplid("eval", folder, "--export", tmp_path / "outputs")[0] == 0
    with h5py.File(tmp_path / "outputs/anomaly_p/SupLID/ObstacleTrack-all/gravel_3.hdf5") as file:
        assert np.array_equal(file["value"], detector.detect(RGB).score.astype(np.float16))


@pytest.mark.parametrize(
    ("photo", "labels", "value", "classes"),
    [
        (
            "leftImg8bit/train/ulm/ulm_0_1_leftImg8bit.png",
            "gtFine/train/ulm/ulm_0_1_gtFine_labelIds.png",
            26,
            [13],
        ),
        ("training/image_2/0_10.png", "training/semantic/0_10.png", 7, [0]),
        ("val/0016E5.png", "valannot/0016E5.png", 8, [13, 14, 15, 16]),
        ("images/a.JPG", "labels/a.png", 8, [8]),
    ],
)
def test_training_layouts(detector, tmp_path, photo, labels, value, classes):
    save(tmp_path / photo, RGB)
    save(tmp_path / labels, np.full_like(TRUTH, value))
    (scene,) = find_scenes(tmp_path)
    assert (
        membership(scene.legend, detector.class_names)[scene.read()[1][0, 0]].nonzero()[0].tolist()
        == classes
    )
    save(tmp_path / labels, np.full_like(TRUTH, 77))
    with pytest.raises(SuplidError, match="label 77"):
        scene.read()


def test_a_new_stage_is_evaluated(suplid, new_stage, tmp_path):
    assert json.loads(suplid("eval", benchmark(tmp_path / "one"), "--json")[1])["one"]["auroc"] < 10
