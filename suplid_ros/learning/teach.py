"""Build a coreset from unlabelled recordings of normal operation."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import write_whole
from suplid_ros.base.progress import Progress, silent
from suplid_ros.coreset.file import Coreset
from suplid_ros.coreset.reservoir import Reservoir
from suplid_ros.detection.detector import Detector
from suplid_ros.detection.embedder import Embedder
from suplid_ros.images.pixels import size_of
from suplid_ros.learning.extend import Example, Lesson
from suplid_ros.learning.gathering import CALIBRATION_SAMPLE, majority, storable
from suplid_ros.learning.keyframes import KeyFrame, key_frames
from suplid_ros.models.catalogue import BARE
from suplid_ros.models.loading import load_model
from suplid_ros.recordings.opening import find_recordings, open_recording
from suplid_ros.runtime.transfers import download, upload
from suplid_ros.scoring.resampling import upsampled_argmax
from suplid_ros.settings.commands import BuildSettings, FrameRange
from suplid_ros.settings.detector import CONFIDENCES, Settings
from suplid_ros.settings.stream import StreamSettings

FRAMES, HOLD_OUT_EVERY = 60, 5


def teach(
    inputs: Sequence[Path],
    frame_range: FrameRange,
    from_scratch: bool,
    settings: Settings,
    stream: StreamSettings,
    recipe: BuildSettings,
    preview_file: Path,
    progress: Progress = silent,
) -> Coreset:
    """Also writes a picture of the strangest things learnt, so that a stray obstacle is noticed."""
    from_scratch |= settings.model == BARE and not settings.coreset_file
    if from_scratch and (settings.coreset_file or settings.model not in ("", BARE)):
        raise SuplidError(
            "--from-scratch uses the bare backbone alone. Leave out --model and --coreset-file."
        )
    paths = [path for given in inputs for path in list(find_recordings(given)) or [given]]
    recordings = [open_recording(path, frame_range) for path in paths]
    base = None if from_scratch else Detector(settings)
    model = base.model if base else load_model(settings.changed(model=BARE))
    embedder = Embedder(model, settings, CONFIDENCES)

    frames = key_frames(recordings, recipe.frames or FRAMES, progress, stream)
    if len(frames) < 2:
        raise SuplidError(
            "At least two frames that differ are needed: one to learn from, one to calibrate on."
        )
    held = slice(min(HOLD_OUT_EVERY, len(frames)) // 2, None, HOLD_OUT_EVERY)
    calibrating = frames[held]
    del frames[held]

    generator = torch.Generator().manual_seed(recipe.seed)
    held_out = Reservoir(CALIBRATION_SAMPLE, generator)
    for example in _examples(embedder, progress(calibrating, "Calibrating", len(calibrating))):
        held_out.add(*storable(example.segments, example.segments.sizes > 0))
    provenance = recipe.provenance(inputs, len(frames))
    examples = _examples(embedder, progress(frames, "Learning", len(frames)), base)
    lesson = Lesson(examples, held_out, recipe, provenance, generator)
    coreset = lesson.added_to(base) if base else lesson.from_scratch(embedder)
    write_whole(preview_file, lesson.preview.jpeg())
    return coreset


@torch.no_grad()
def _examples(
    embedder: Embedder, frames: Iterable[KeyFrame], base: Detector | None = None
) -> Iterator[Example]:
    """If `base` has a far pass, what that sees is an example too: things look different there."""
    for name, rgb in frames:
        pixels = upload(rgb, embedder.model.device)
        yield (whole := _example(embedder, name, pixels))
        if base and base.settings.far_share:
            yield _example(embedder, name, base.far_end(pixels, whole.prediction)[1])


def _example(embedder: Embedder, name: str, pixels: Tensor) -> Example:
    prediction = embedder.predict(pixels)
    segments = embedder.pool(pixels, prediction, embedder.cut(pixels))
    logits = prediction.class_logits
    classes = upsampled_argmax(logits, size_of(segments.labels), embedder.model.align_corners)
    return Example(
        name, download(pixels), prediction, segments, majority(classes, segments, len(logits))
    )
