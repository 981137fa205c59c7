"""Run every variant over every data set, and sum up over seeds and sets."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress, silent
from suplid_ros.coreset.file import Coreset
from suplid_ros.datasets.benchmarks import Benchmark, find_benchmark
from suplid_ros.datasets.scenes import Scene, find_scenes, is_labelled
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.embedder import Embedder
from suplid_ros.detection.loading import named_coreset, with_model_for
from suplid_ros.evaluation.accuracy import evaluate
from suplid_ros.evaluation.drives import Drives, evaluate_drives
from suplid_ros.evaluation.metrics import Metrics
from suplid_ros.evaluation.normal import evaluate_scenes
from suplid_ros.evaluation.pasting import Thing
from suplid_ros.evaluation.variants import OWN, Variants
from suplid_ros.fit.gathering import chosen_selection, gather
from suplid_ros.models.loading import load_model
from suplid_ros.recordings.opening import find_recordings, open_recording
from suplid_ros.run.obstacle_marks import MarkedObstacle
from suplid_ros.settings.commands import SELECTIONS, BuildSettings, FrameRange
from suplid_ros.settings.detector import CONFIDENCES, Settings
from suplid_ros.settings.stream import StreamSettings

log = logging.getLogger(__name__)

AVERAGE = "average"
DataSet = Benchmark | list[Scene] | Drives
DataSets = dict[str, DataSet]
Results = dict[str, dict[str, Metrics]]  # By variant, then by data set.


def open_sets(
    folders: Sequence[Path],
    only: str = "",
    frame_range: FrameRange = FrameRange(),
    stream: StreamSettings = StreamSettings(),
) -> DataSets:
    """Benchmarks and labelled scenes are cut to `only`, and recordings to `frame_range`."""
    sets: DataSets = {}
    for folder in folders:
        name = folder.resolve().name
        if name in sets or name == AVERAGE:
            raise SuplidError(f"Two rows would be named {name}. Rename one folder.")
        frames: Sequence[Any]
        if benchmark := find_benchmark(folder):
            frames = [sample for sample in benchmark.samples if fnmatch(sample.name, only or "*")]
            sets[name] = Benchmark(name, list(frames))
        elif is_labelled(folder):
            frames = sets[name] = [
                scene for scene in find_scenes(folder) if fnmatch(scene.photo.stem, only or "*")
            ]
        elif frames := [open_recording(path, frame_range) for path in find_recordings(folder)]:
            if only:
                raise SuplidError(
                    f"{folder} has no labels. Use --stride, --start or --end for it, not --only."
                )
            log.info("%s has no labels, so all that is not marked counts as a false alarm.", folder)
            sets[name] = Drives(list(frames), stream)
        else:
            raise SuplidError(
                f"{folder} is in no layout that is known. docs/evaluation.md lists them."
            )
        if not frames:
            raise SuplidError(f"No frame of {folder} matches {only!r}. Check the pattern.")
    return sets


def with_obstacles(
    sets: DataSets, marked: Sequence[MarkedObstacle], things: Sequence[Thing], speed: float
) -> DataSets:
    """The same, with what is known to stand on the drives, or is to be pasted on them."""
    drives = {name: data for name, data in sets.items() if isinstance(data, Drives)}
    recordings = [each.name for data in drives.values() for each in data.recordings]
    if things and not drives:
        raise SuplidError("--paste needs a bag or a video to paste on. Add one.")
    for name in {each.recording for each in marked}:
        if recordings.count(name) != 1:
            raise SuplidError(
                f"The obstacles were marked in {name}, and {recordings.count(name)} of these "
                "recordings have that name. Give that recording, under that name."
            )
    return sets | {
        name: Drives(data.recordings, data.stream, marked, things, speed)
        for name, data in drives.items()
    }


def make_detectors(
    variants: Variants,
    settings: Settings,
    train: Sequence[Path],
    recipe: BuildSettings,
    seeds: int,
    progress: Progress = silent,
) -> dict[str, list[Detector]]:
    """A detector for each variant and seed. With `train`, each seed draws its own coresets."""
    settings = with_model_for(named_coreset(settings), settings)
    model = load_model(settings)
    rows = {name: settings.changed(**variant.changes) for name, variant in variants.items()}
    selections = {name: variant.selection for name, variant in variants.items()}
    if not train:
        if seeds > 1:
            raise SuplidError("Seeds choose the coreset's frames, so --seeds needs --train.")
        if set(selections.values()) & set(SELECTIONS):
            log.warning("With no --train, every row uses the one coreset, however it was chosen.")
        return {
            name: [Detector(row)]
            for name, row in rows.items()
            if selections[name] in ("", OWN, "lid")
        }

    has_own = bool(settings.coreset_file or model.coreset_file)
    own = {name for name in rows if has_own and selections[name] == OWN}
    detectors = {name: [Detector(row)] if name in own else [] for name, row in rows.items()}
    embedder = Embedder(model, settings, CONFIDENCES)
    largest = settings.changed(m=max(row.m for row in rows.values()))
    usual = chosen_selection(embedder, recipe)
    for seed in range(recipe.seed, recipe.seed + seeds):
        gathered = gather(train, embedder, recipe.changed(seed=seed), progress)
        coresets: dict[str, Coreset] = {}
        for name in [name for name in rows if name not in own]:
            selection = selections[name] if selections[name] in SELECTIONS else usual
            if selection not in coresets:
                coresets[selection] = gathered.select(selection, largest, seed, progress)
            detectors[name].append(Detector(rows[name], coreset_file=coresets[selection]))
    return detectors


def compare(
    sets: DataSets,
    detectors: dict[str, list[Detector]],
    tuned_on: Sequence[str] = (),
    progress: Progress = silent,
) -> Results:
    flat = [detector for group in detectors.values() for detector in group]

    def measure(name: str, data: DataSet) -> list[Metrics]:
        if isinstance(data, Benchmark):
            return evaluate(data, flat, tuned_on, progress)
        if isinstance(data, Drives):
            return evaluate_drives(name, data, flat, progress)
        return evaluate_scenes(name, data, flat, progress)

    by_set = {name: measure(name, data) for name, data in sets.items()}
    benchmarks = [by_set[name] for name, data in sets.items() if isinstance(data, Benchmark)]
    if len(benchmarks) > 1:
        by_set[AVERAGE] = [_average(entries) for entries in zip(*benchmarks, strict=True)]
    return {
        variant: {
            name: _over_seeds([entries[flat.index(detector)] for detector in group])
            for name, entries in by_set.items()
        }
        for variant, group in detectors.items()
    }


def _average(entries: Sequence[Metrics]) -> Metrics:
    """Each set counts the same, whatever its size."""

    def meaningful(average: Metrics) -> Metrics:
        untuned = average.untuned and meaningful(average.untuned)
        dropped = ("frames", "best_threshold", "large", "large_found", "small", "small_found")
        return replace(average, **dict.fromkeys(dropped), untuned=untuned)

    return meaningful(Metrics.combined(entries, np.mean))


def _over_seeds(entries: Sequence[Metrics]) -> Metrics:
    if len(entries) == 1:
        return entries[0]
    spread = Metrics.combined(entries, partial(np.std, ddof=1))
    return Metrics.combined(entries, np.mean) | Metrics(
        spread=spread, approaches=entries[0].approaches
    )
