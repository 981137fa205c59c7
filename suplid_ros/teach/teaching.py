"""Build a coreset from unlabelled recordings of normal operation."""

from collections.abc import Sequence
from pathlib import Path

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.progress import Progress, silent
from suplid_ros.detection.detector import Detector
from suplid_ros.models.catalogue import BARE
from suplid_ros.monitor.keyframes import key_frames
from suplid_ros.recordings.opening import find_recordings, open_recording
from suplid_ros.settings.commands import BuildSettings, FrameRange, TeachSettings
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.teach.extend import extended
from suplid_ros.teach.lesson import Lesson
from suplid_ros.teach.scratch import from_scratch

FRAMES = 60


def teach(
    inputs: Sequence[Path],
    frame_range: FrameRange,
    settings: Settings,
    stream: StreamSettings,
    recipe: BuildSettings,
    teaching: TeachSettings,
    progress: Progress = silent,
) -> Lesson:
    is_bare = teaching.from_scratch or (settings.model == BARE and not settings.coreset_file)
    if is_bare and (settings.coreset_file or settings.model not in ("", BARE)):
        raise SuplidError(
            "--from-scratch uses the bare backbone alone. Leave out --model and --coreset-file."
        )
    paths = [path for given in inputs for path in list(find_recordings(given)) or [given]]
    recordings = [open_recording(path, frame_range) for path in paths]
    base = None if is_bare else Detector(settings)
    frames = key_frames(recordings, recipe.frames or FRAMES, progress, stream)
    provenance = recipe.provenance(inputs, len(frames))
    if base:
        return extended(base, stream, frames, teaching.learn_obstacles, provenance, progress)
    settings = settings.changed(model=BARE)
    return from_scratch(frames, settings, recipe, teaching.learn_obstacles, provenance, progress)
