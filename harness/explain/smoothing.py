"""How much a forest blurs the effects of single features and of pairs.

A forest predicts a row by a weighted mean of its neighbours, the training rows that share its
leaves. So of any effect it gives the row the neighbours' mean, and not the row's own. The effects
here are fitted to the training labels. They owe nothing to a rival model or to a held-out label.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from harness.arrays import Array
from harness.explain.link import log_odds
from harness.explain.terms import CURVE_BINS, PAIR_BINS, Axis, Features, Residuals, cells_of

_NAMED = 8  # features whose own part of the blur is kept
_RATE = 0.3
_PATIENCE = 3  # sizes in a row at which a grid finds nothing, before it is given up
_PAIR_BINS = (*PAIR_BINS, 96, 160)  # there are more training rows than held-out ones
_CELLS_PER_ROW = 2  # in the finest grid; related features leave most cells empty
_LONGEST_STEP = 3.0  # in log-odds; Newton's step for a rare class can be hundreds
_LEAST_SLOPE = 1e-4  # stops the log-odds of separable classes from growing for ever


@dataclass(frozen=True, eq=False)
class Blur:
    """The neighbours' effects less each held-out row's own, in log-odds for classes."""

    features: list[str]
    parts: Array  # (n_features + 1, n_rows, n_outputs); last come all other features together

    @property
    def total(self) -> Array:
        return np.asarray(self.parts.sum(axis=0, dtype=float))


def blur(
    features: pd.DataFrame,
    targets: Array,
    weights: Array,
    classes: bool,
    of_neighbours: Callable[[Array], Array],
    seed: int,
) -> Blur:
    """`features`, likeliest first, has the training rows and then the held-out ones.

    `targets` is (n_train, n_outputs). `of_neighbours` takes columns of values for the training
    rows, and gives each held-out row its neighbours' means.
    """
    named, (n_train, n_outputs) = list(features)[:_NAMED], targets.shape
    effects = np.zeros((len(named) + 1, n_outputs, len(features)), np.float32)
    axes = {name: Axis.of(column) for name, column in features.items()}
    for term, step in _Boosting(targets.T, weights, classes, seed).steps(axes):
        for name in term:  # a pair's effect is shared equally
            effects[named.index(name) if name in named else -1] += step / len(term)
    columns = effects.reshape(-1, len(features)).T
    parts = (of_neighbours(columns[:n_train]) - columns[n_train:]).astype(np.float32)
    return Blur(named, parts.reshape(-1, len(effects), n_outputs).transpose(1, 0, 2))


class _Boosting:
    """Of curves and pairs, from coarse bins to fine. Targets are (n_outputs, n_train)."""

    def __init__(self, targets: Array, weights: Array, classes: bool, seed: int) -> None:
        self._targets, self._classes, self._rng = targets, classes, np.random.default_rng(seed)
        self._weights = weights[None] / weights.mean()
        means = np.average(targets, axis=1, weights=weights)[:, None]
        self._scores = np.zeros(targets.shape) + (log_odds(means) if classes else means)
        self._residuals = self._what_is_left()

    def steps(self, axes: dict[str, Axis]) -> Iterator[tuple[Features, Array]]:
        """A term, and what it gains on every row, held-out ones too."""
        yield from self._sweeps([((name,), [axis]) for name, axis in axes.items()], CURVE_BINS)
        grids = [
            (pair, grid)
            for pair in self._residuals.promising_pairs(axes, self._rng)
            for grid in _grids(*(axes[name] for name in pair))
        ]
        most_cells = _CELLS_PER_ROW * self._scores.shape[1]
        yield from self._sweeps(grids, [n_bins for n_bins in _PAIR_BINS if n_bins**2 <= most_cells])

    def _sweeps(
        self, grids: list[tuple[Features, list[Axis]]], sizes: Sequence[int]
    ) -> Iterator[tuple[Features, Array]]:
        misses = [0] * len(grids)
        for n_bins, (index, (term, grid)) in product(sizes, enumerate(grids)):
            if misses[index] == _PATIENCE:
                continue
            cells = cells_of(grid, n_bins, self._rng)
            if (means := self._residuals.shrunken_means(cells)) is None:
                misses[index] += 1
                continue
            misses[index] = 0
            if self._classes:
                means = means.clip(-_LONGEST_STEP, _LONGEST_STEP)
            step = (_RATE * means[0, :, 0]).take(cells, axis=1)
            self._scores += step[:, : self._scores.shape[1]]
            self._residuals = self._what_is_left()
            yield term, step

    def _what_is_left(self) -> Residuals:
        fitted = special.expit(self._scores) if self._classes else self._scores
        slopes = fitted * (1 - fitted) + _LEAST_SLOPE if self._classes else np.ones_like(fitted)
        return Residuals((self._targets - fitted)[None], slopes, self._weights)


def _grids(first: Axis, second: Axis) -> Iterator[list[Axis]]:
    """Two numbers also get a diagonal grid, which follows a ratio far better than a square one."""
    yield [first, second]
    if not first.bands.levels and not second.bands.levels:
        a, b = (axis.codes / axis.bands.n_codes for axis in (first, second))
        yield [Axis.of(pd.Series(a + b)), Axis.of(pd.Series(a - b))]
