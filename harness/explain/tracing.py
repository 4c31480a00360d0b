"""Trace the difference between two models' held-out predictions to a rescaling and to features.

Each fold is traced alone. Other folds' models have seen this fold's labels, and would pass them on.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.explain.bands import Bands
from harness.explain.link import as_columns, slopes
from harness.explain.rescaling import rescaled
from harness.explain.smoothing import Blur
from harness.explain.terms import GROUPS, Axis, Features, fit_terms

_MOST_VALUES = 50_000  # rows times outputs, over all folds
_FEWEST_ROWS = 1000  # of a fold, however many outputs there are
_KEPT_TERMS = 10
_MUCH_BLURRED = 0.15  # of what smoothing accounts for


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's predictions."""

    folds: list[Array]
    halves: list[Array]  # for the last fold, by two refits on disjoint halves of its training rows
    blurs: list[Blur | None] = field(default_factory=list)  # by fold, where a forest was fitted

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
    blur: Array | None = None  # the loser's, if it is a forest: (n_rows, n_outputs)
    sharpening: Array | None = None  # a further shift, which undoes the blur that `shift` leaves


@dataclass(frozen=True, eq=False)
class Trace:
    terms: list[Features]  # the largest
    bands: list[Bands]  # of their features
    folds: list[TracedFold]
    winner: Variance
    loser: Variance
    blurred: list[str] = field(default_factory=list)  # the features that carry much of the blur
    seconds: float = 0.0  # that tracing took


def trace(
    features: pd.DataFrame,
    weights: Array,
    units: Array,
    tests: list[Array],
    winner: Predictions,
    loser: Predictions,
    seed: int,
) -> Trace:
    """`features` holds the candidates, likeliest first. `tests` holds each fold's positions."""
    rng, noises = np.random.default_rng(seed), np.array([winner.noise, loser.noise])
    variances = np.average(noises**2, axis=1, weights=weights[tests[-1]])  # by model and output
    n_rows = max(_FEWEST_ROWS, _MOST_VALUES // variances.shape[1] // len(tests))
    fits = []
    blurs = [blur for blur in loser.blurs if blur] if all(loser.blurs) else []
    for fold, test in enumerate(tests):
        rows = np.sort(rng.permutation(len(test))[:n_rows])
        own, predictions = test[rows], (winner.folds[fold][rows], loser.folds[fold][rows])
        noise = noises[:, rows] if fold == len(tests) - 1 else noises[:0, :1].repeat(len(rows), 1)
        fit = _FoldFit(rows, weights[own], *predictions, variances[1])
        blur = Blur(blurs[fold].features, blurs[fold].parts[:, rows]) if blurs else None
        fit.find_terms(features.iloc[own], units[own], noise, blur, seed + fold)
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
    of_winner, of_loser = (fits[-1].variance(model, kept) for model in (1, 2))
    return Trace(kept, bands, folds, of_winner, of_loser, _most_blurred(fits))


def _most_blurred(fits: list["_FoldFit"]) -> list[str]:
    sizes = Counter[str | None]()
    for fit in fits:
        sizes.update(fit.blur_sizes())
    least = _MUCH_BLURRED * max(sizes.total(), 0)
    return [name for name, size in sizes.most_common() if name and size > least]


class _FoldFit:
    """Its targets are the difference, the two models' noise in the last fold, and any blur."""

    def __init__(
        self, rows: Array, weights: Array, winner: Array, loser: Array, variances: Array
    ) -> None:
        self.rows, self.shares, self.winner = rows, weights / weights.sum(), as_columns(winner)
        outputs = zip(as_columns(loser).T, self.winner.T, variances, strict=True)
        self.start = np.column_stack([rescaled(b, a, weights, v) for b, a, v in outputs])
        self.slopes = slopes(self.start, self.winner, classes=winner.ndim == 2).T

    def find_terms(
        self, features: pd.DataFrame, units: Array, noise: Array, blur: Blur | None, seed: int
    ) -> None:
        self.blur, blurred = blur, [blur.total * self.slopes.T] if blur else []
        self.targets = np.array([self.winner - self.start, *noise, *blurred]).transpose(0, 2, 1)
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
        smoothing = (self.blur.total, self._sharpening(self.blur)) if self.blur else ()
        shift = self.shift[0].T
        return TracedFold(self.rows, self.start, shift, terms, np.array(codes, np.int8), *smoothing)

    def blur_sizes(self) -> dict[str | None, float]:
        """How far each feature's blur goes with what the terms leave. None is for all others."""
        if self.blur is None:
            return {}
        sizes = -np.einsum("fro,or,r->f", self.blur.parts, self._left, self.shares)
        return dict(zip([*self.blur.features, None], sizes.tolist(), strict=True))

    @property
    def _left(self) -> Array:
        return np.asarray(self.targets[0] - self.slopes * self.shift[0])

    def _sharpening(self, blur: Blur) -> Array:
        """The terms come first, so it takes nothing from them. The winner sets only its size."""
        beyond_terms = self.shift[-1] - blur.total.T
        towards_winner = (beyond_terms * self._left).sum(axis=0) @ self.shares
        size = (beyond_terms**2 * self.slopes).sum(axis=0) @ self.shares
        return np.asarray(beyond_terms.T * (towards_winner / size if towards_winner > 0 else 0))

    def _term(self, features: Features) -> Array:
        return self.terms.get(features, np.zeros(self.targets.shape))

    def _accounts_for(self, shift: Array, target: int) -> float:
        """Its part of the fall in the target's mean square that all terms bring about."""
        halfway = self.targets[target] - self.slopes * self.shift[target] / 2
        return float(2 * (self.slopes * shift[target] * halfway).sum(axis=0) @ self.shares)
