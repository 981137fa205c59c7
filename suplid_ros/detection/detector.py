"""SupLID, from a frame to its anomaly score."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from suplid_ros.base.errors import BadFrame
from suplid_ros.coreset.file import Coreset
from suplid_ros.coreset.scorer import Scorer
from suplid_ros.coreset.taught import Taught
from suplid_ros.detection.embedder import Embedder, Segments
from suplid_ros.detection.far import Window, blend, close_up, far_window
from suplid_ros.detection.loading import load_parts
from suplid_ros.detection.result import Mounting, Result
from suplid_ros.detection.stages import Scored, StageHook, StageRecorder, prefixed, run_stage
from suplid_ros.images.pixels import Pixels, Size, check_frame, size_of
from suplid_ros.images.turning import turned
from suplid_ros.models.base import Model, Prediction
from suplid_ros.regions.flagging import Flagging
from suplid_ros.runtime.runner import Runner
from suplid_ros.scoring.outliers import broad_evidence, fine_evidence
from suplid_ros.scoring.refinement import refine
from suplid_ros.scoring.resampling import resize
from suplid_ros.settings.detector import FLAGGING, Settings

GPU_BATCH = 4


class Pass(NamedTuple):
    """One pass over one picture."""

    score: Tensor
    prediction: Prediction
    segments: Segments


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
        has_examples = len(self.coreset.examples) and not self.embedder.per_pixel
        self.taught = Taught(self.coreset, self.device) if has_examples else None
        self.runner: Runner[Scored] = Runner(self.device, self.embedder.graphable)
        self.flagging = Flagging(self.settings, self.class_names)
        # Frames of a recording to score at once. A CPU is kept busy by one.
        self.batch = GPU_BATCH if self.device.type == "cuda" and self.embedder.graphable else 1

    def detect(
        self, rgb: Pixels, hook: StageHook = run_stage, mounting: Mounting = Mounting()
    ) -> Result:
        """Score an H x W x 3 uint8 RGB frame. A frame that cannot be scored raises SuplidError.

        The model is shown the frame upright, and the result is turned back to match `rgb`.
        """
        check_frame(rgb)
        return self.result(rgb, self.score_all([rgb], mounting.turns, hook)[0], mounting)

    def score_all(
        self, frames: Sequence[Pixels], turns: int = 0, hook: StageHook = run_stage
    ) -> list[Scored]:
        """The device's share of `detect`, for frames of one size and one way up."""
        step = partial(self.compute_all, hook=hook)
        upright = [turned(rgb, turns) for rgb in frames]
        # A recorded graph runs no Python, so it would pass a hook by.
        scored = self.runner.run(step, upright, eagerly=hook is not run_stage)
        return [each.turned(-turns) for each in scored]

    def result(self, rgb: Pixels, scored: Scored, mounting: Mounting = Mounting()) -> Result:
        if not scored.finite:
            raise BadFrame("The model gave NaN or infinity for this frame. Check its weights.")
        return Result(rgb, scored, self.model.align_corners, self.flagging, mounting)

    def compute_all(self, frames: Tensor, hook: StageHook = run_stage) -> list[Scored]:
        """`compute` for a stack of frames, which go through the network together."""
        if len(frames) == 1 or hook is not run_stage:
            return [self.compute(rgb, hook) for rgb in frames]
        pairs = list(zip(frames, self.embedder.predict_all(frames), strict=True))
        done = [StageRecorder(network=prediction) for _, prediction in pairs]
        if self.settings.far_share:
            crops = [self._far_end(rgb, prediction) for rgb, prediction in pairs]
            far = self.embedder.predict_all(torch.stack([part for _, part in crops]))
            for stages, crop, prediction in zip(done, crops, far, strict=True):
                stages.outputs.update(far_crop=crop, far_network=prediction)
        return [self.compute(rgb, done.pop(0)) for rgb in frames]

    def compute(self, rgb: Tensor, hook: StageHook = run_stage) -> Scored:
        """The whole algorithm. A stage that is added here is measured by `eval` and `bench`."""
        score, prediction, segments = self._pass(rgb, hook)
        checksum, far_parts = segments.checksum, (score.new_empty(0),) * 3
        if share := self.settings.far_share:
            # Then the same again for the far end of the road, where obstacles are small.
            window, part = hook("far_crop", lambda: self._far_end(rgb, prediction))
            far = self._pass(part, prefixed(hook, "far_"))
            score = hook("far_blending", partial(blend, score, far.score, window, share))
            checksum = checksum + far.segments.checksum
            far_parts = far.segments.embeddings, far.segments.labels, window.corners()
        finite = (checksum + score.sum()).isfinite()
        return Scored(
            score, prediction.class_logits, finite, segments.embeddings, segments.labels, *far_parts
        )

    def _far_end(self, rgb: Tensor, prediction: Prediction) -> tuple[Window, Tensor]:
        """Where the far pass looks, and the picture that it sees."""
        window = far_window(self.model.road(prediction), size_of(rgb))
        return window, close_up(rgb, window, self.settings.input_size)

    def _judge(
        self, prediction: Prediction, segments: Segments, size: Size, hook: StageHook
    ) -> Tensor:
        """The score map: (1 - outlier_share) SupLID + outlier_share evidence."""
        # Each patch's LID against the coreset, combined with its confidence and calibrated.
        confidence = segments.confidences[:, 0]
        suplid = hook("guidance", lambda: self.scorer(segments.embeddings, confidence))
        scores, detail = hook("outliers", lambda: self._mix(suplid, prediction, segments))
        if self.taught:  # What the user has shown to be normal is suppressed, and nothing else.
            scores, detail = hook("suppression", partial(self._suppress, scores, detail, segments))
        # Neighbours that look alike share their scores, which then go back on the pixels.
        refined = hook("refinement", lambda: self._refine(scores, segments))
        return hook(
            "painting", lambda: self.embedder.enlarge(segments.paint(refined) + detail, size)
        )

    def with_flagging(self, settings: Settings) -> "Detector":
        """A detector that scores as this one does, and flags as `settings` say.

        The two share all else, so nothing is loaded, calibrated or recorded again.
        """
        other = copy.copy(self)
        changes = {name: getattr(settings, name) for name in FLAGGING}
        other.settings = self.model.resolve(self.settings.changed(**changes))
        other.flagging = Flagging(other.settings, self.class_names)
        return other

    def warm_up(self, size: Size) -> None:
        """On a GPU, compile the kernels and record this size's graph ahead of its first frame."""
        for _ in range(2 if self.device.type == "cuda" else 0):
            self.detect(np.zeros((*size, 3), np.uint8))

    def _pass(self, rgb: Tensor, hook: StageHook) -> Pass:
        embedder = self.embedder
        # The network's logits and features.
        prediction = hook("network", lambda: embedder.predict(rgb))
        # About N patches of like colour, and the mean features and confidence of each.
        cut = hook("slic", lambda: embedder.cut(rgb))
        segments = hook("pooling", lambda: embedder.pool(rgb, prediction, cut))
        score = self._judge(prediction, segments, size_of(rgb), hook)
        return Pass(score, prediction, segments)

    def _mix(
        self, suplid: Tensor, prediction: Prediction, segments: Segments
    ) -> tuple[Tensor, Tensor | float]:
        """Each segment's score before refinement, and a map of finer detail to add after it."""
        share, logits = self.settings.outlier_share, prediction.outlier_logits
        if not share or logits is None:
            return suplid, 0.0
        fine = fine_evidence(logits, self.model.road(prediction))
        return (
            (1 - share) * suplid + share * broad_evidence(segments.outlier[:, 0]),
            share * resize(fine[None], size_of(segments.labels))[0],
        )

    def _suppress(
        self, scores: Tensor, detail: Tensor | float, segments: Segments
    ) -> tuple[Tensor, Tensor | float]:
        assert self.taught
        familiar = self.taught.familiarity(segments.embeddings)
        if isinstance(detail, Tensor):
            detail = detail - segments.paint(familiar) * detail.clamp(min=0)
        return scores - familiar * scores.clamp(min=0), detail

    def _refine(self, scores: Tensor, segments: Segments) -> Tensor:
        return refine(
            scores,
            appearance=segments.appearance,
            colours=segments.colours,
            sizes=segments.sizes,
            lattice=segments.lattice,
            rounds=self.settings.refine,
        )
