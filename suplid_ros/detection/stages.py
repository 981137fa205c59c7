"""What lets `eval` share the detector's stages, and `bench` time them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from torch import Tensor

T = TypeVar("T")


class StageHook(Protocol):
    """Is handed each stage in turn, and must give back that stage's output."""

    def __call__(self, name: str, stage: Callable[[], T]) -> T: ...


def run_stage(name: str, stage: Callable[[], T]) -> T:
    return stage()


def prefixed(hook: StageHook, prefix: str) -> StageHook:
    """For stages that run a second time, under other names."""
    return lambda name, stage: hook(prefix + name, stage)


class StageRecorder:
    """A hook that keeps each stage and its output. It runs none whose output it was given."""

    def __init__(self, **outputs: Any) -> None:
        self.outputs = outputs
        self.stages: dict[str, Callable[[], Any]] = {}

    def __call__(self, name: str, stage: Callable[[], T]) -> T:
        self.stages[name] = stage
        if name not in self.outputs:
            self.outputs[name] = stage()
        return self.outputs[name]


class Scored(NamedTuple):
    """What the last stage leaves on the device."""

    score: Tensor  # H x W
    class_logits: Tensor  # C x h x w
    finite: Tensor  # One bool: whether the model and the score were free of NaN and infinity.
    # The superpixels that were scored, in the upright frame. With no far pass, its three are empty.
    embeddings: Tensor
    labels: Tensor
    far_embeddings: Tensor
    far_labels: Tensor
    far_corners: Tensor  # The far window's first and last row, then column.

    def turned(self, turns: int) -> "Scored":
        if not turns % 4:
            return self
        score, logits = (planes.rot90(turns, (-2, -1)).contiguous() for planes in self[:2])
        return self._replace(score=score, class_logits=logits)
