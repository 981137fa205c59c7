"""`suplid fit`, and `suplid coreset` on unlabelled recordings."""

import cv2
import numpy as np
import pytest
from sklearn import metrics

from suplid_ros import Detector
from suplid_ros.base.progress import silent
from suplid_ros.images.codecs import read_photo
from suplid_ros.models.dinov2 import Dinov2
from suplid_ros.models.head import load_head
from suplid_ros.monitor.keyframes import key_frames
from suplid_ros.recordings.opening import open_recording

from making import cutout, empty_road, horse, labelled_set, road_labels, save, write_video


def test_a_fitted_model_learns_its_own_classes_and_finds_the_horse(suplid, tmp_path, monkeypatch):
    folder = labelled_set(tmp_path / "set", count=4)
    for path in (folder / "labels").iterdir():
        save(path, np.searchsorted([0, 8, 10], read_photo(path)[..., 0]).astype(np.uint8))
    (folder / "classes.txt").write_text(
        "road\nplants \nciel bleu é\n\n", "utf-8-sig", newline="\r\n"
    )
    passes, forward = [], Dinov2.__call__
    monkeypatch.setattr(Dinov2, "__call__", lambda *args: passes.append(1) or forward(*args))
    assert suplid("fit", folder, "-o", tmp_path / "model", "--input-size", 448)[0] == 0
    assert len(passes) == 3 * 2 + 1  # Three scenes, whole and changed, and one to calibrate on.

    detector = Detector(model=tmp_path / "model")
    rgb, truth = horse()
    result = detector.detect(rgb)
    assert detector.class_names == ("road", "plants", "ciel bleu é")
    assert (np.array([0, 8, 10])[result.classes] == road_labels(rgb))[~truth].mean() > 0.9
    assert np.median(result.score[truth]) > np.percentile(result.score[~truth], 90)
    assert "add --overwrite" in suplid("fit", folder, "-o", tmp_path / "model")[2]
    assert (
        "No file name matches"
        in suplid("fit", folder, "-o", tmp_path / "other", "--hold-out", "Seq05*")[2]
    )


@pytest.mark.slow
def test_fitting_with_outliers_learns_them_and_a_cache_spares_the_backbone(
    suplid, tmp_path, monkeypatch
):
    save(tmp_path / "things" / "ball.png", cutout())
    video = write_video(tmp_path / "drive.mp4", [horse(-20_000 - 9 * n, 224)[0] for n in range(3)])
    assert suplid("download", "-o", tmp_path / "local")[0] == 0
    command = ["fit", labelled_set(tmp_path / "set"), video, "--cutouts", tmp_path / "things"]
    command += ["--views", 24, "--input-size", 224, "--cache", tmp_path / "cache"]
    command += ["--backbone", tmp_path / "local", "--threshold", 1.5]
    assert suplid(*command, "-o", tmp_path / "model")[0] == 0

    detector = Detector(model=tmp_path / "model", outlier_share=1, input_size=224)
    rgb = empty_road(224).copy()
    ball = cv2.circle(np.zeros(rgb.shape[:2], np.uint8), (120, 100), 12, 1, -1) > 0
    rgb[ball] = 200, 30, 30
    assert metrics.roc_auc_score(ball.ravel(), detector.detect(rgb).score.ravel()) > 0.97
    assert Detector(model=tmp_path / "model").settings.threshold == 1.5
    assert load_head(tmp_path / "model")[1].backbone == "facebook/dinov2-with-registers-small"

    passes, forward = [], Dinov2.__call__
    monkeypatch.setattr(Dinov2, "__call__", lambda *args: passes.append(1) or forward(*args))
    assert suplid(*command, "-o", tmp_path / "again")[0] == 0
    assert len(passes) == 1  # The scene to calibrate on.
    assert "is not a labelled set" in suplid("fit", video, "-o", tmp_path / "bare")[2]


@pytest.mark.parametrize(("most", "expected"), [(9, [0, 20, 21, 22, 23]), (2, [0, 23])])
def test_near_copies_are_skipped_and_the_rest_spread(tmp_path, most, expected):
    for index, level in enumerate([0, 1] * 10 + [25, 50, 75, 100]):
        save(tmp_path / f"{index}.png", horse(width=64)[0] // 2 + level)
    assert [
        int(name) for name, *_ in key_frames([open_recording(tmp_path)], most, silent)
    ] == expected
