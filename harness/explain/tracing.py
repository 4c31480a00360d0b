"""Trace the difference between two models' held-out predictions to a rescaling and to features.

Each fold is traced alone. Other folds' models have seen this fold's labels, and would pass them on.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.explain.bands import Bands
from harness.explain.link import as_columns, slopes
from harness.explain.rescaling import rescaled
from harness.explain.terms import GROUPS, Axis, Features, fit_terms

_MOST_VALUES = 50_000  # rows times outputs, over all folds
_FEWEST_ROWS = 1000  # of a fold, however many outputs there are
_KEPT_TERMS = 10


@dataclass(frozen=True, eq=False)
class Scored:
    """One model's predictions."""

    folds: list[Array]
    halves: list[Array]  # for the last fold, by two refits on disjoint halves of its training rows

    @property
    def noise(self) -> Array:
        """A draw of how far one such refit strays from the mean of all possible ones."""
        return as_columns((self.halves[0] - self.halves[1]) / np.sqrt(2))


@dataclass(frozen=True)
class Variance:
    """A model's variance at half its training size, as squared error, and where it lies."""

    total: float
    in_terms: float  # in all curves and pairs together
    by_term: list[float]  # in those that are kept


@dataclass(frozen=True, eq=False)
class TracedFold:
    rows: Array  # positions among the fold's test rows
    rescaled: Array  # the loser's predictions: (n_rows, n_outputs)
    shift: Array  # the sum of all terms, which leads from there towards the winner's
    terms: Array  # those that are kept: (n_terms, n_rows, n_outputs)
    codes: Array  # (n_bands, n_rows)


@dataclass(frozen=True, eq=False)
class Trace:
    terms: list[Features]  # the largest
    bands: list[Bands]  # of their features
    folds: list[TracedFold]
    winner: Variance
    loser: Variance


def trace(
    features: pd.DataFrame,
    weights: Array,
    units: Array,
    tests: list[Array],
    winner: Scored,
    loser: Scored,
    seed: int,
) -> Trace:
    """`features` holds the candidates, likeliest first. `tests` holds each fold's positions."""
    rng, noises = np.random.default_rng(seed), np.array([winner.noise, loser.noise])
    variances = np.average(noises**2, axis=1, weights=weights[tests[-1]])  # by model and output
    n_rows = max(_FEWEST_ROWS, _MOST_VALUES // variances.shape[1] // len(tests))
    fits = []
    for fold, test in enumerate(tests):
        rows = np.sort(rng.permutation(len(test))[:n_rows])
        own, predictions = test[rows], (winner.folds[fold][rows], loser.folds[fold][rows])
        noise = noises[:, rows] if fold == len(tests) - 1 else noises[:0, :1].repeat(len(rows), 1)
        fit = _FoldFit(rows, weights[own], *predictions, variances[1])
        fit.find_terms(features.iloc[own], units[own], noise, seed + fold)
        fits.append(fit)

    sizes = Counter[Features]()
    for fit in fits:
        sizes.update(fit.sizes())
    kept = [term for term, _ in sizes.most_common(_KEPT_TERMS)]
    bands = [Bands.of(features[name]) for name in features if any(name in term for term in kept)]
    folds = [
        fit.record(
            kept, [each.codes(features[each.feature].iloc[test[fit.rows]]) for each in bands]
        )
        for fit, test in zip(fits, tests, strict=True)
    ]
    return Trace(kept, bands, folds, *(fits[-1].variance(model, kept) for model in (1, 2)))


class _FoldFit:
    """Its targets are the difference and then, in the last fold, the two models' noise."""

    def __init__(
        self, rows: Array, weights: Array, winner: Array, loser: Array, variances: Array
    ) -> None:
        self.rows, self.shares, self.winner = rows, weights / weights.sum(), as_columns(winner)
        outputs = zip(as_columns(loser).T, self.winner.T, variances, strict=True)
        self.start = np.column_stack([rescaled(b, a, weights, v) for b, a, v in outputs])
        self.slopes = slopes(self.start, self.winner, classes=winner.ndim == 2).T

    def find_terms(self, features: pd.DataFrame, units: Array, noise: Array, seed: int) -> None:
        self.targets = np.concatenate([[self.winner - self.start], noise]).transpose(0, 2, 1)
        axes = {name: Axis.of(column) for name, column in features.items()}
        groups, weights = pd.factorize(units)[0] % GROUPS, self.shares * len(units)
        self.terms = fit_terms(axes, self.targets, self.slopes, weights, groups, seed)
        self.shift = sum(self.terms.values(), np.zeros(self.targets.shape))

    def sizes(self) -> dict[Features, float]:
        return {term: self._accounts_for(shift, 0) for term, shift in self.terms.items()}

    def variance(self, target: int, kept: list[Features]) -> Variance:
        return Variance(
            total=float((self.targets[target] ** 2).sum(axis=0) @ self.shares),
            in_terms=self._accounts_for(self.shift, target),
            by_term=[self._accounts_for(self._term(term), target) for term in kept],
        )

    def record(self, kept: list[Features], codes: list[Array]) -> TracedFold:
        terms = np.array([self._term(term)[0].T for term in kept], np.float32)
        return TracedFold(self.rows, self.start, self.shift[0].T, terms, np.array(codes, np.int8))

    def _term(self, features: Features) -> Array:
        return self.terms.get(features, np.zeros(self.targets.shape))

    def _accounts_for(self, shift: Array, target: int) -> float:
        """Its part of the fall in the target's mean square that all terms bring about."""
        halfway = self.targets[target] - self.slopes * self.shift[target] / 2
        return float(2 * (self.slopes * shift[target] * halfway).sum(axis=0) @ self.shares)
