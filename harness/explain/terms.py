"""Write a difference of predictions as one curve for each feature and one surface for each pair.

This is backfitting with shrunken means in bins, from coarse bins to fine. It is cross-fitted: a
row's terms are learned from other rows, so a term cannot take credit for what is merely erratic.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.explain.bands import Bands

Features = tuple[str, ...]  # one for a curve, two for an interaction

GROUPS = 5  # for cross-fitting
_FINEST = 256
_CURVE_BINS, _PAIR_BINS = (4, 8, 16, 32, 64, 256), (3, 4, 6, 8, 12, 16, 24, 48)
_PAIRED_FEATURES, _PAIRS, _SCREENING_BINS = 16, 28, 5
_FEWEST_LEVELS = 12  # that a category keeps in coarse bins, since its levels have no order


@dataclass(frozen=True, eq=False)
class Axis:
    """A feature's finest bands, and each row's."""

    bands: Bands
    codes: Array

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        bands = Bands.of(column, _FINEST)
        return cls(bands, bands.codes(column))

    def coarse(self, n_bins: int, offset: float) -> Array:
        """Each row's bin. Another `offset`, from 0 to 1, puts the edges elsewhere."""
        fine = np.arange(self.bands.n_codes)
        if self.bands.levels:
            return np.asarray(np.minimum(fine, max(n_bins, _FEWEST_LEVELS))[self.codes])
        bins = (fine * min(1, n_bins / len(fine)) + offset).astype(np.intp)
        bins[-1] = bins.max() + 1  # missing
        return np.asarray(bins[self.codes])


def fit_terms(
    axes: dict[str, Axis], targets: Array, slopes: Array, weights: Array, groups: Array, seed: int
) -> dict[Features, Array]:
    """Shifts whose sum, times `slopes` (n_rows, n_outputs), comes close to `targets`.

    Both are (n_targets, n_outputs, n_rows). The first target decides how closely the terms follow;
    the others get the same treatment. The likeliest features come first in `axes`.
    """
    fit, rng = _Backfit(targets, slopes, weights, groups), np.random.default_rng(seed)

    def cells(features: Features, n_bins: int) -> Array:
        first, *others = (axes[name].coarse(n_bins, rng.random()) for name in features)
        return first * (others[0].max() + 1) + others[0] if others else first

    def sweep(terms: list[Features], n_bins: int) -> None:
        for features in terms:
            fit.improve(features, cells(features, n_bins))

    curves: list[Features] = [(name,) for name in axes]
    for n_bins in _CURVE_BINS:
        sweep(curves, n_bins)
    pairs: list[Features] = list(combinations(list(axes)[:_PAIRED_FEATURES], 2))
    pairs.sort(key=lambda pair: -fit.promise(cells(pair, _SCREENING_BINS)))
    pairs = [tuple(sorted(pair)) for pair in pairs[:_PAIRS]]
    for n_bins in _PAIR_BINS:
        sweep(pairs, n_bins)
    sweep(curves, _CURVE_BINS[-2])
    return dict(fit.terms)


class _Backfit:
    """One fit for each group, on the other groups' rows: (n_targets, n_outputs, GROUPS, n_rows)."""

    def __init__(self, targets: Array, slopes: Array, weights: Array, groups: Array) -> None:
        learning = weights * (groups != np.arange(GROUPS)[:, None])
        self._groups = groups
        self._weights = slopes[:, None] * learning
        self._totals = np.maximum(self._weights.sum(axis=-1), np.finfo(float).tiny)
        self._residuals = targets[:, :, None] * learning  # times the weights
        self.terms: dict[Features, Array] = defaultdict(lambda: np.zeros(targets.shape))

    def improve(self, features: Features, cells: Array) -> None:
        sums, weights = _sums(self._residuals, cells), _sums(self._weights, cells)
        signal, noise = self._variances(sums[0], weights)
        if signal.any():
            steps = sums * (signal / (signal * weights + noise))
            self._residuals -= steps.take(cells, axis=-1) * self._weights
            self.terms[features] += steps[:, :, self._groups, cells]

    def promise(self, cells: Array) -> float:
        sums, weights = _sums(self._residuals[0], cells), _sums(self._weights, cells)
        return float(self._variances(sums, weights)[0].sum())

    def _variances(self, sums: Array, weights: Array) -> tuple[Array, Array]:
        """Of the cells' true means, and of a row about them, for empirical Bayes shrinkage."""
        tiny, residuals = np.finfo(float).tiny, self._residuals[0]
        noise = np.einsum("ogr,ogr->og", residuals, residuals) / self._totals + tiny
        between, n_cells = (sums**2 / (weights + tiny)).sum(axis=-1), (weights > 0).sum(axis=-1)
        signal = np.maximum(between - noise * (n_cells + np.sqrt(2 * n_cells)), 0) / self._totals
        return signal[..., None], noise[..., None]


def _sums(values: Array, cells: Array) -> Array:
    """Over the last axis, by cell."""
    sums = [np.bincount(cells, row) for row in values.reshape(-1, len(cells))]
    return np.reshape(sums, (*values.shape[:-1], -1))
