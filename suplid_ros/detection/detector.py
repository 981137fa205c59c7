"""SupLID, from a frame to its anomaly score."""

from typing import Any

import numpy as np
from torch import Tensor

from suplid_ros.base.errors import BadFrame
from suplid_ros.coreset.scorer import Scorer
from suplid_ros.detection.embedder import Embedder, Segments
from suplid_ros.detection.loading import assemble
from suplid_ros.detection.result import Result
from suplid_ros.images.pixels import Pixels, check_frame
from suplid_ros.regions.flagging import Flagging
from suplid_ros.runtime.runner import Runner
from suplid_ros.scoring.refinement import refine
from suplid_ros.scoring.resampling import Size


class Detector:
    """Finds what a segmentation model does not know. Any setting is a keyword.

    `model` may also be a torch module, and `coreset_file` a Coreset that is already in memory.
    """

    def __init__(self, **keywords: Any) -> None:
        self.model, self.coreset, self.settings = assemble(keywords)
        self.device, self.class_names = self.model.device, self.model.class_names
        self.embedder = Embedder(self.model, self.settings)
        self.scorer = Scorer(self.coreset, self.settings, self.device)
        self.runner = Runner(self.device, self.embedder.graphable)
        self._flagging = Flagging(self.settings, self.class_names)

    def detect(self, rgb: Pixels) -> Result:
        """Score an H x W x 3 uint8 RGB frame. A frame that cannot be scored raises SuplidError."""
        check_frame(rgb)
        return self.result(rgb, *self.runner.run(self.compute, rgb))

    def compute(self, rgb: Tensor) -> tuple[Tensor, ...]:
        """The whole algorithm. Gives the score, the class logits, and whether all is finite."""
        prediction = self.embedder.predict(rgb)  # Logits and features.
        segments = self.embedder.embed(rgb, prediction)  # Superpixels, and their means.
        score = self.score(segments, (rgb.shape[0], rgb.shape[1]))
        checksum = segments.checksum + score.sum()
        return score, prediction.class_logits, checksum.isfinite()

    def score(self, segments: Segments, size: Size) -> Tensor:
        scores = self.scorer(segments.embeddings, segments.confidences[:, 0])  # LID, calibrated.
        scores = refine(scores, *segments.traits, self.settings.refine)
        return self.embedder.paint(scores, segments, size)

    def result(self, rgb: Pixels, score: Tensor, class_logits: Tensor, finite: Tensor) -> Result:
        if not finite:
            raise BadFrame("The model gave NaN or infinity for this frame. Check its weights.")
        return Result(rgb, score, class_logits, self.model.align_corners, self._flagging)

    def warm_up(self, size: Size) -> None:
        """On a GPU, compile the kernels and record this size's graph ahead of its first frame."""
        for _ in range(2 if self.device.type == "cuda" else 0):
            self.detect(np.zeros((*size, 3), np.uint8))
