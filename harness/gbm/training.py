"""A fit in progress, which can be advanced a round at a time and cut back."""

from collections.abc import Callable, Iterator

import numpy as np

from harness.gbm.binning import BinnedData
from harness.gbm.boosting import Settings, boost
from harness.gbm.ensemble import Ensemble
from harness.gbm.jit import Array
from harness.gbm.losses import Loss
from harness.gbm.team import Team
from harness.gbm.tree import add_tree


class Training:
    def __init__(
        self,
        data: BinnedData,
        y: Array,
        weights: Array | None,
        loss: Loss,
        settings: Settings,
        team: Team,
    ) -> None:
        self.data, self.loss, self._team = data, loss, team
        self._start = loss.start(y, weights)
        self.scores = self._start_scores(len(y))
        self._rounds = boost(data, y, weights, self.scores, loss, settings, team)
        self._trees: list[Array] = []

    def __iter__(self) -> Iterator[int]:
        """Train a round for each step, and yield the number of rounds so far."""
        for trees in self._rounds:
            self._trees += trees
            yield len(self._trees) // len(trees)

    def watch(self, columns: Array) -> Callable[[], Array]:
        """A function that gives the current scores of other binned rows."""
        scores, seen = self._start_scores(columns.shape[1]), 0

        def current() -> Array:
            nonlocal seen
            for index in range(seen, len(self._trees)):
                add_tree(self._trees[index], columns, scores[index % len(scores)], self._team)
            seen = len(self._trees)
            return scores

        return current

    def ensemble(self, rounds: int | None = None) -> Ensemble:
        kept = self._trees[: rounds and rounds * self.loss.n_outputs]
        return Ensemble(self._start, kept, self.data.bins)

    def _start_scores(self, n_rows: int) -> Array:
        return np.repeat(self._start[:, None], n_rows, axis=1)
