"""Scores and gaps that carry what their intervals need.

A cross-validated score varies with the rows that are tested, which every row's contribution shows
precisely, and with the models that were fitted, which only the spread of the folds can show. The
constants were chosen by the simulation in benchmarks/intervals.py.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from harness.analysis.design import Design
from harness.analysis.estimate import UNBOUNDED, Estimate
from harness.arrays import Array

_REPEAT_INFLATION = 0.2  # repeats average out noise, but not what comes of sharing rows
# Models that err on different rows also vary more from fit to fit than a few folds show.
_REGRESSION_DISAGREEMENT, _CLASS_DISAGREEMENT, _MOST_DISAGREEMENT = 1.0, 0.6, 0.5
# Where a few rows carry most of a regression's error, the next sample may hold a far larger one.
_HEAVY_INFLATION, _MOST_CONCENTRATION = 10.0, 0.3
_HIDDEN_BY_FEW_FOLDS = 1.5
_CHANCE_SPREAD = 1.5  # folds often vary this much more than their rows explain, by chance alone
_GROWTH = 2.0  # an error's spread is in proportion to it, so its variance grows twice as fast
_USEFUL_REPEATS = 3.5  # more only reshuffle the same rows
_HALL = 0.75  # the share of the skew that matches Hall's correction of the t at the 95% level
_HEAVY_LEAN = 5 * _HALL  # a sample understates a heavy tail
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Measurement:
    """A score, or a combination of scores on the same rows."""

    design: Design
    folds: Array  # its value on each fold; NaN where it is undefined
    parts: Array | None = None  # (n_repeats, n_units): contributions to each repeat's mean
    n_units: float = 0.0  # how many equal, independent units the parts are worth
    limits: tuple[float, float] = UNBOUNDED
    resolution: float = 0.0  # how far one more hard row would move a score that counts or ranks
    ruin: tuple[float, float] = (0.0, 0.0)  # how far down, and up, one ruinous row would move it
    # Each row also trains the models that score the others, which multiplies the rows' variance.
    inflation: float = 1.0
    gap_inflation: float = 1.0  # the same, for a gap between two such scores
    unpaired: float = 0.0  # of a gap: the rows' variance in one of its two scores, on average
    heavy_tailed: bool = False  # a row's error has no bound
    concentration: float = 0.0  # of such errors: 1 / how many rows carry their variance
    is_score: bool = False  # of one model or an average of models, rather than a gap
    too_few: bool = False  # rows for any interval
    checksum: int | None = None  # of the predictions

    @property
    def value(self) -> float:
        return float(self._defined.mean()) if len(self._defined) else math.nan

    def __neg__(self) -> Self:
        return replace(
            self,
            folds=-self.folds,
            parts=None if self.parts is None else -self.parts,
            limits=(-self.limits[1], -self.limits[0]),
            ruin=self.ruin[::-1],
            checksum=None,
        )

    def __sub__(self, other: Self) -> Self:
        gap = replace(
            self,
            folds=self.folds - other.folds,
            parts=None if self.parts is None or other.parts is None else self.parts - other.parts,
            limits=(self.limits[0] - other.limits[1], self.limits[1] - other.limits[0]),
            resolution=max(self.resolution, other.resolution) / 2,  # a hard row is hard for both
            ruin=(max(self.ruin[0], other.ruin[1]), max(self.ruin[1], other.ruin[0])),
            inflation=self.gap_inflation,
            unpaired=(self._row_variance + other._row_variance) / 2,
            concentration=(self.concentration + other.concentration) / 2,
            is_score=False,
            too_few=self.too_few or other.too_few,
            checksum=None,
        )
        identical = self.checksum is not None and self.checksum == other.checksum
        return replace(gap, resolution=0.0, ruin=(0.0, 0.0)) if identical else gap

    def log(self) -> Self:
        """Two logs differ by the log of a ratio: of the values, or without rows, fold by fold."""
        plain = replace(self, limits=UNBOUNDED, resolution=0.0, is_score=False)
        if self.parts is None:
            return replace(plain, folds=np.log(np.maximum(self.folds, _TINY)))
        value = max(self.value, _TINY)
        return replace(
            plain,
            folds=math.log(value) + (self.folds - self.value) / value,
            parts=self.parts / value,
            ruin=(self.ruin[0] / value, self.ruin[1] / value),
        )

    def estimate(self, family: int = 1) -> Estimate | None:
        """One of `family` unrelated statements. None where the rows or folds are too few."""
        if self.too_few or len(self._defined) < (1 if self.design.is_holdout else 2):
            return None
        if (parts := self._usable_parts) is None:
            variance, df = self._by_folds()
            tails = self._tails_by_folds(variance)
        else:
            (variance, df), tails = self._by_rows(parts), self._tails(parts)
        return Estimate(self.value, math.sqrt(variance), df, family, (), tails, self.limits)

    def row_errors(self) -> Array | None:
        """By unit; their squares sum to the part of the variance that the rows explain."""
        if (parts := self._usable_parts) is None:
            return None
        return np.asarray(math.sqrt(self._row_factor) * parts.mean(axis=0))

    @property
    def _defined(self) -> Array:
        return np.asarray(self.folds[np.isfinite(self.folds)])

    @property
    def _usable_parts(self) -> Array | None:
        """Drift moves a lone score far more than a gap, and only the folds can show it."""
        return None if self.is_score and self.design.ordered else self.parts

    @property
    def _useful_folds(self) -> float:
        return min(len(self._defined), _USEFUL_REPEATS * self.design.n_folds)

    @property
    def _row_variance(self) -> float:
        return 0.0 if self.parts is None else float(np.square(self.parts.mean(axis=0)).sum())

    @property
    def _disagreement(self) -> float:
        """The share of two scores' variance that is left in their gap, once rows are paired."""
        return min(self._row_variance / self.unpaired, _MOST_DISAGREEMENT) if self.unpaired else 0.0

    @property
    def _row_factor(self) -> float:
        if self.design.is_holdout:
            return 1.0
        # Few folds often agree by chance, which hides how much the fitted models move a gap.
        freedom = max(1, self._useful_folds - 1)
        hidden = 0.0 if self.is_score else _HIDDEN_BY_FEW_FOLDS / freedom**2
        slope = _REGRESSION_DISAGREEMENT if self.heavy_tailed else _CLASS_DISAGREEMENT
        heavy = 0.0 if self.is_score else min(self.concentration, _MOST_CONCENTRATION)
        inflation = self.inflation + slope * self._disagreement + _HEAVY_INFLATION * heavy
        return inflation * (1 + hidden) + _REPEAT_INFLATION * (1 - 1 / self.design.n_repeats)

    def _by_folds(self) -> tuple[float, float]:
        """The variance and degrees of freedom of the corrected t."""
        variance = (1 / self._useful_folds + self.design.shared) * self._defined.var(ddof=1)
        df = max(1, min(self._useful_folds, self.design.n_units) - 1)
        return max(variance, self.resolution**2), df

    def _by_rows(self, parts: Array) -> tuple[float, float]:
        """The rows' variance plus the fitted models', and Satterthwaite's degrees of freedom."""
        # Rows that all agree, as under a perfect score, do not show that no row could differ.
        of_rows = self._row_factor * max(self._row_variance, self.resolution**2)
        of_models = 0.0 if self.design.is_holdout else self._of_models(parts)
        variance, df = of_rows + of_models, max(1, self.n_units - 1)
        if of_models:
            share = of_models / variance
            df = 1 / ((1 - share) ** 2 / df + share**2 / (self._useful_folds - 1))
        return variance, float(df)

    def _of_models(self, parts: Array) -> float:
        """What the folds' spread adds to the variance, beyond what their test rows explain."""
        explained = np.square(parts).sum() * len(self._defined) / self.design.n_repeats**2
        chance = 1.0 if self.is_score or self.design.ordered else _CHANCE_SPREAD
        excess = max(0.0, float(self._defined.var(ddof=1) - chance * explained))
        lasting = self.design.shared if self.design.ordered else 0.0  # in time, it may be drift
        return excess * (1 / self._useful_folds + lasting)

    def _tails_by_folds(self, variance: float) -> tuple[float, float]:
        """A few groups or periods rarely include the worst, so a regression's error leans up."""
        down, up = self.value - self.limits[0], self.limits[1] - self.value
        if not (self.is_score and self.heavy_tailed and (error := min(down, up)) > 0):
            return 0.0, 0.0
        lean = _GROWTH * variance / error
        return (0.0, lean) if down < up else (lean, 0.0)

    def _tails(self, parts: Array) -> tuple[float, float]:
        skew = self._skew(parts) if self.is_score else 0.0
        if self.heavy_tailed:
            return _HEAVY_LEAN * max(0.0, -skew), _HEAVY_LEAN * max(0.0, skew)
        down, up = np.maximum(self.ruin, (-skew, skew)) if any(self.ruin) else (-skew, skew)
        return float(_HALL * down), float(_HALL * up)

    def _skew(self, parts: Array) -> float:
        """The contributions' third moment over their second, with one more hard row among them."""
        towards_middle = 1 if self.value - self.limits[0] < self.limits[1] - self.value else -1
        errors = np.append(parts.mean(axis=0), towards_middle * self.resolution)
        squares = np.square(errors)
        return float((squares * errors).sum() / squares.sum()) if squares.any() else 0.0


def from_folds(
    values: Sequence[float] | Array, design: Design, limits: tuple[float, float] = UNBOUNDED
) -> Measurement:
    """For what has no rows, such as timings. `values` may stop after the first repeats."""
    return Measurement(design, np.asarray(values, float), limits=limits)


def average(measurements: Sequence[Measurement]) -> Measurement:
    """Of several models' scores, or of their gaps, on the same rows."""
    parts = [each.parts for each in measurements if each.parts is not None]
    down, up = np.mean([each.ruin for each in measurements], axis=0)
    return replace(
        measurements[0],
        folds=np.mean([each.folds for each in measurements], axis=0),
        parts=np.mean(parts, axis=0) if len(parts) == len(measurements) else None,
        resolution=max(each.resolution for each in measurements),
        ruin=(down, up),
        unpaired=float(np.mean([each.unpaired for each in measurements])),
        concentration=float(np.mean([each.concentration for each in measurements])),
        too_few=any(each.too_few for each in measurements),
        checksum=None,
    )
