"""Which views a head is trained on. Each follows from its number, so it can be made again."""

from dataclasses import dataclass

import numpy as np

from suplid_ros.datasets.sampling import Split
from suplid_ros.datasets.synthesis.composing import (
    Outliers,
    changed_view,
    composed_view,
    whole_view,
)
from suplid_ros.datasets.synthesis.hard_negatives import crowd_view, weather_view
from suplid_ros.datasets.synthesis.view import View

HARD_NEGATIVE_EVERY = 6
WHOLE_EVERY = 8  # With outliers, one view in this many is a photo as it is. Without, one in two.


@dataclass(frozen=True)
class ViewPlan:
    split: Split
    outliers: Outliers
    side: int
    seed: int

    def view(self, number: int) -> View:
        turn, step = divmod(number, HARD_NEGATIVE_EVERY)
        if not self.outliers:
            return self._usual(number)
        return (
            self._hard_negative(turn)
            if step == HARD_NEGATIVE_EVERY - 1
            else self._usual(number - turn)
        )

    def _hard_negative(self, number: int) -> View:
        rng, scenes = np.random.default_rng([self.seed, number, 1]), self.split.learning
        scene = scenes[rng.choice(len(scenes), p=self.split.chances)]
        if number % 2:
            return weather_view(scene, self.outliers, rng, self.side)
        return crowd_view(scene, scenes, self.outliers, rng, self.side)

    def _usual(self, number: int) -> View:
        rng, scenes = np.random.default_rng([self.seed, number]), self.split.learning
        turn, step = divmod(number, WHOLE_EVERY if self.outliers else 2)
        if step == 0:
            return whole_view(scenes[turn % len(scenes)], self.side)
        if not self.outliers:
            return changed_view(scenes[turn % len(scenes)], rng, self.side)
        scene = scenes[rng.choice(len(scenes), p=self.split.chances)]
        return composed_view(
            scene, scenes[rng.integers(len(scenes))], self.outliers, rng, self.side
        )
