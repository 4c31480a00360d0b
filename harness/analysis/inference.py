"""Intervals and p-values that allow for overlapping folds and for many comparisons."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from harness.analysis.summary import Verdict
from harness.arrays import Array
from harness.data.folds import Fold
from harness.study.protocol import Context

ALPHA = 0.05
_USEFUL_REPEATS = 3.5  # more only reshuffle the same rows, and crediting them raises false alarms
_NEIGHBOURING_PERIODS = 0.2


@dataclass(frozen=True)
class Estimate:
    """The interval and the p-value share one statistic, so they cannot disagree."""

    value: float
    error: float
    df: float
    family: int = 1  # how many statements share the 5%

    @property
    def margin(self) -> float:
        return float(self.error * special.stdtrit(self.df, 1 - ALPHA / self.family / 2))

    @property
    def low(self) -> float:
        return self.value - self.margin

    @property
    def high(self) -> float:
        return self.value + self.margin

    def p(self, null: float = 0.0) -> float:
        if self.error == 0:
            return float(self.value == null)
        tail = special.stdtr(self.df, -abs(self.value - null) / self.error)
        return float(min(1.0, 2 * self.family * tail))


@dataclass(frozen=True)
class Scores:
    """A score on each fold, or on each bootstrap resample of a holdout."""

    draws: Array
    shared: float = 0.0  # the share of their variance that more folds cannot average away
    n_units: int = 2**31  # independent rows or groups behind the draws
    most_draws: float = math.inf  # how many of them can count
    observed: float | None = None  # on the holdout itself; None for folds

    def __sub__(self, other: Self) -> Self:
        observed = None if self.observed is None else self.observed - (other.observed or 0)
        return replace(self, draws=self.draws - other.draws, observed=observed)

    def log(self) -> Self:
        observed = None if self.observed is None else float(np.log(self.observed))
        return replace(self, draws=np.log(np.maximum(self.draws, 1e-300)), observed=observed)

    def estimate(self, family: int = 1, more: float = 1.0) -> Estimate | None:
        """`more` imagines that many times the repeats. None if too few draws are defined."""
        draws = self.draws[np.isfinite(self.draws)]
        if len(draws) < 2:
            return None
        variance, n_draws = float(draws.var(ddof=1)), min(len(draws) * more, self.most_draws)
        df = max(1, min(n_draws, self.n_units) - 1)
        if self.observed is not None:
            return Estimate(self.observed, math.sqrt(variance), df, family)
        error = math.sqrt((1 / n_draws + self.shared) * variance)
        return Estimate(float(draws.mean()), error, df, family)

    def repeats_to_settle(
        self, repeats: int, family: int, judge: Callable[[Estimate], str]
    ) -> int | None:
        """The fewest repeats that would give a verdict, if mean and spread stayed the same."""
        for wanted in range(repeats + 1, math.ceil(_USEFUL_REPEATS) + 1):
            estimate = self.estimate(family, more=wanted / repeats)
            if estimate and judge(estimate) != "inconclusive":
                return wanted
        return None


def fold_scores(draws: Array, folds: list[Fold], data: Context) -> Scores:
    """Folds share training rows, so part of the variance never shrinks (Nadeau and Bengio, 2003).

    In benchmarks/false_alarms.py their term alone is too small for few groups and for drift.
    """
    n_train, n_test = np.sum([(fold.n_train, len(fold.test)) for fold in folds], axis=0)
    few_groups = 1 / data.n_units - 1 / len(data)
    drift = 0.0 if data.times is None else _NEIGHBOURING_PERIODS
    most_draws = _USEFUL_REPEATS * len(folds) * len(data) / n_test
    shared = n_test / n_train + few_groups + drift
    return Scores(np.asarray(draws, float), shared, data.n_units, most_draws)


def verdict(difference: Estimate, sign: int, margin: float | None) -> Verdict:
    """`sign` is 1 where a higher score is better."""
    if margin is not None and -margin < difference.low and difference.high < margin:
        return "equivalent"
    if difference.low > 0 or difference.high < 0:
        return "better" if sign * difference.value > 0 else "worse"
    return "inconclusive"


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(adjusted, 1)[np.argsort(order)])
