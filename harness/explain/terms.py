"""Write a difference of predictions as one curve for each feature and one surface for each pair.

This is backfitting with shrunken means in bins, from coarse bins to fine. It is cross-fitted: a
row's terms are learned from other rows, so a term cannot take credit for what is merely erratic.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, product
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.explain.bands import Bands

Features = tuple[str, ...]  # one for a curve, two for an interaction

GROUPS = 5  # for cross-fitting
_FINEST = 256
CURVE_BINS, PAIR_BINS = (4, 8, 16, 32, 64, 256), (3, 4, 6, 8, 12, 16, 24, 48)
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
        return cls(bands, bands.codes(column).astype(np.int16))

    def coarse(self, n_bins: int, offset: float) -> Array:
        """Each row's bin. Another `offset`, from 0 to 1, puts the edges elsewhere."""
        fine = np.arange(self.bands.n_codes)
        if self.bands.levels:
            return np.minimum(fine, max(n_bins, _FEWEST_LEVELS)).take(self.codes)
        bins = (fine * min(1, n_bins / len(fine)) + offset).astype(np.intp)
        bins[-1] = bins.max() + 1  # missing
        return bins.take(self.codes)


def cells_of(axes: list[Axis], n_bins: int, rng: np.random.Generator) -> Array:
    """Each row's cell in a grid over one axis or two, whose edges are placed at random."""
    first, *others = (axis.coarse(n_bins, rng.random()) for axis in axes)
    return first * (others[0].max() + 1) + others[0] if others else first


def fit_terms(
    axes: dict[str, Axis], targets: Array, slopes: Array, weights: Array, groups: Array, seed: int
) -> dict[Features, Array]:
    """Shifts whose sum, times `slopes` (n_outputs, n_rows), comes close to `targets`.

    Both are (n_targets, n_outputs, n_rows). The first target decides how closely the terms follow;
    the others get the same treatment. The likeliest features come first in `axes`.
    """
    residuals = Residuals(targets, slopes, weights * (groups != np.arange(GROUPS)[:, None]))
    terms: dict[Features, Array] = defaultdict(lambda: np.zeros(targets.shape))
    rng = np.random.default_rng(seed)

    def sweeps(candidates: list[Features], sizes: tuple[int, ...]) -> None:
        for n_bins, features in product(sizes, candidates):
            cells = cells_of([axes[name] for name in features], n_bins, rng)
            if (steps := residuals.shrunken_means(cells)) is not None:
                residuals.subtract(steps.take(cells, axis=-1))
                terms[features] += steps[:, :, groups, cells]

    curves: list[Features] = [(name,) for name in axes]
    sweeps(curves, CURVE_BINS)
    sweeps(residuals.promising_pairs(axes, rng), PAIR_BINS)
    sweeps(curves, CURVE_BINS[-2:-1])
    return dict(terms)


class Residuals:
    """Of one fit for each row of weights in `learning`: (n_targets, n_outputs, n_fits, n_rows).

    Axes and cells may go on past these rows, to others that are not learned from.
    """

    def __init__(self, targets: Array, slopes: Array, learning: Array) -> None:
        self._weights = slopes[:, None] * learning
        self._totals = np.maximum(self._weights.sum(axis=-1), np.finfo(float).tiny)
        self._residuals = targets[:, :, None] * learning  # times the weights

    def shrunken_means(self, cells: Array) -> Array | None:
        """By cell, as shifts. None if the cells differ no more than chance would have them."""
        sums, weights = _sums(self._residuals, cells), _sums(self._weights, cells)
        signal, noise = self._variances(sums[0], weights)
        return sums * (signal / (signal * weights + noise)) if signal.any() else None

    def subtract(self, shifts: Array) -> None:
        self._residuals -= shifts * self._weights

    def promising_pairs(self, axes: dict[str, Axis], rng: np.random.Generator) -> list[Features]:
        def promise(pair: Features) -> float:
            cells = cells_of([axes[name] for name in pair], _SCREENING_BINS, rng)
            sums, weights = _sums(self._residuals[0], cells), _sums(self._weights, cells)
            return float(self._variances(sums, weights)[0].sum())

        pairs = sorted(combinations(list(axes)[:_PAIRED_FEATURES], 2), key=promise, reverse=True)
        return [tuple(sorted(pair)) for pair in pairs[:_PAIRS]]

    def _variances(self, sums: Array, weights: Array) -> tuple[Array, Array]:
        """Of the cells' true means, and of a row about them, for empirical Bayes shrinkage."""
        tiny, residuals = np.finfo(float).tiny, self._residuals[0]
        noise = np.einsum("ogr,ogr->og", residuals, residuals) / self._totals + tiny
        between, n_cells = (sums**2 / (weights + tiny)).sum(axis=-1), (weights > 0).sum(axis=-1)
        signal = np.maximum(between - noise * (n_cells + np.sqrt(2 * n_cells)), 0) / self._totals
        return signal[..., None], noise[..., None]


def _sums(values: Array, cells: Array) -> Array:
    """Over the last axis, by cell."""
    n_rows, n_cells = values.shape[-1], cells.max() + 1
    sums = [np.bincount(cells[:n_rows], row, n_cells) for row in values.reshape(-1, n_rows)]
    return np.reshape(sums, (*values.shape[:-1], -1))
