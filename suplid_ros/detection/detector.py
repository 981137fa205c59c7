"""SupLID, from a frame to its anomaly score."""

import copy
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor, nn

from suplid_ros.base.errors import BadFrame
from suplid_ros.coreset.file import Coreset
from suplid_ros.coreset.scorer import Scorer
from suplid_ros.detection.embedder import Embedder, Segments
from suplid_ros.detection.loading import load_parts
from suplid_ros.detection.result import Result
from suplid_ros.detection.stages import Scored, StageHook, run_stage
from suplid_ros.images.pixels import Pixels, Size, check_frame, size_of
from suplid_ros.models.base import Model
from suplid_ros.regions.flagging import Flagging
from suplid_ros.runtime.runner import Runner
from suplid_ros.scoring.refinement import refine
from suplid_ros.settings.detector import FLAGGING, Settings


class Detector:
    """Finds what a segmentation model does not know, one frame at a time.

    Takes a `Settings`, or any settings as keywords, or both. `model` may also be a torch module,
    and `coreset_file` a Coreset that is already in memory.
    """

    def __init__(self, settings: Settings | None = None, /, **changes: Any) -> None:
        model = (
            changes.pop("model") if isinstance(changes.get("model"), nn.Module | Model) else None
        )
        coreset = (
            changes.pop("coreset_file")
            if isinstance(changes.get("coreset_file"), Coreset)
            else None
        )
        settings = (settings or Settings()).changed(**changes)
        self.model, self.coreset, self.settings = load_parts(settings, model, coreset)
        self.device, self.class_names = self.model.device, self.model.class_names
        self.embedder = Embedder(self.model, self.settings)
        self.scorer = Scorer(self.coreset, self.settings, self.device)
        self.runner: Runner[Scored] = Runner(self.device, self.embedder.graphable)
        self.flagging = Flagging(self.settings, self.class_names)

    def detect(self, rgb: Pixels, hook: StageHook = run_stage) -> Result:
        """Score an H x W x 3 uint8 RGB frame. A frame that cannot be scored raises SuplidError."""
        check_frame(rgb)
        # A recorded graph runs no Python, so it would pass a hook by.
        step = partial(self.compute, hook=hook)
        scored = self.runner.run(step, rgb, eagerly=hook is not run_stage)
        if not scored.finite:
            raise BadFrame("The model gave NaN or infinity for this frame. Check its weights.")
        return Result(rgb, scored, self.model.align_corners, self.flagging)

    def compute(self, rgb: Tensor, hook: StageHook = run_stage) -> Scored:
        """The whole algorithm. A stage that is added here is measured by `eval` and `bench`."""
        embedder = self.embedder
        # The network's logits and features.
        prediction = hook("network", lambda: embedder.predict(rgb))
        # About N patches of like colour, and the mean features and confidence of each.
        cut = hook("slic", lambda: embedder.cut(rgb))
        segments = hook("pooling", lambda: embedder.pool(rgb, prediction, cut))
        # Each patch's LID against the coreset, combined with its confidence and calibrated.
        confidence = segments.confidences[:, 0]
        scores = hook("guidance", lambda: self.scorer(segments.embeddings, confidence))
        # Neighbours that look alike share their scores, which then go back on the pixels.
        refined = hook("refinement", lambda: self._refine(scores, segments))
        score = hook("painting", lambda: embedder.paint(refined, segments, size_of(rgb)))
        finite = (segments.checksum + score.sum()).isfinite()
        return Scored(score, prediction.class_logits, finite)

    def with_flagging(self, settings: Settings) -> "Detector":
        """A detector that scores as this one does, and flags as `settings` say.

        The two share all else, so nothing is loaded, calibrated or recorded again.
        """
        other = copy.copy(self)
        other.settings = self.settings.changed(
            **{name: getattr(settings, name) for name in FLAGGING}
        )
        other.flagging = Flagging(other.settings, self.class_names)
        return other

    def warm_up(self, size: Size) -> None:
        """On a GPU, compile the kernels and record this size's graph ahead of its first frame."""
        for _ in range(2 if self.device.type == "cuda" else 0):
            self.detect(np.zeros((*size, 3), np.uint8))

    def _refine(self, scores: Tensor, segments: Segments) -> Tensor:
        return refine(
            scores,
            appearance=segments.appearance,
            colours=segments.colours,
            sizes=segments.sizes,
            lattice=segments.lattice,
            rounds=self.settings.refine,
        )
