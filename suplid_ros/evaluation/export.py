"""Score files for SegmentMeIfYouCan's own evaluation, and for submitting to it."""

from pathlib import Path

import h5py
import numpy as np

from suplid_ros.base.files import replacing
from suplid_ros.base.progress import Progress, silent
from suplid_ros.datasets.benchmarks import Benchmark
from suplid_ros.detection.detector import Detector
from suplid_ros.images.codecs import read_photo


def export_folder(root: Path, benchmark: Benchmark) -> Path:
    track = benchmark.name.removeprefix("dataset_")
    return root / "anomaly_p" / "SupLID" / (f"{track}-all" if track.endswith("Track") else track)


def export_scores(
    benchmark: Benchmark, detector: Detector, root: Path, progress: Progress = silent
) -> None:
    """Every frame, labelled or not, as one float16 data set named `value`."""
    folder = export_folder(root, benchmark)
    folder.mkdir(parents=True, exist_ok=True)
    limit = np.finfo(np.float16).max
    for sample in progress(
        benchmark.samples, f"Exporting {benchmark.name}", len(benchmark.samples)
    ):
        rgb = benchmark.read(sample)[0] if sample.labels else read_photo(sample.photo)
        score = detector.detect(rgb).score.clip(-limit, limit).astype(np.float16)
        with (
            replacing(folder / f"{sample.name}.hdf5") as draft,
            draft.open("w+b") as raw,
            h5py.File(raw, "w") as file,
        ):
            file.create_dataset("value", data=score, compression=9)
