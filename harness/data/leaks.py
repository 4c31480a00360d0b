"""Measure how much of the target each column gives away on its own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.questions import Answer, Question
from harness.data.remarks import Remark

_SAMPLE_ROWS, _MIN_CLASS_ROWS = 50_000, 10
# The share of the target's variance that one column explains on rows it was not fitted to.
_NEARLY_ALL, _STRONG, _NEARLY_THE_CLASS, _TELLING_GAPS = 0.98, 0.9, 0.85, 0.5


@dataclass(frozen=True)
class Predictive:
    """A column that tells much of the target."""

    column: str
    evidence: str
    share: float
    suspect: bool  # it tells more than a strong, ordinary predictor does

    @property
    def tells_nearly_all(self) -> bool:
        return self.share >= _NEARLY_ALL

    @property
    def question(self) -> Question:
        return Question(
            f"'{self.column}' may give the target away: {self.evidence}.",
            Answer("drop", [self.column], "if it is known only after the outcome"),
            Answer("keep", [self.column], "if it is known when the prediction is made"),
        )

    @property
    def remark(self) -> Remark:
        advice = "Make sure that it is known when the prediction is made."
        return Remark(
            "note", f"'{self.column}' is a strong predictor: {self.evidence}. {advice}", self.column
        )


def restates_target(values: pd.Series, data: Dataset) -> bool:
    """Whether the column is the target over again: equal to it, or its classes by other names."""
    if not data.labels:
        return values.dtype.kind == "f" and np.array_equal(values, data.y)
    codes = (values.isna().to_numpy(int), pd.factorize(values, use_na_sentinel=False)[0])
    return len(data) >= 2 * _MIN_CLASS_ROWS and any(_same_partition(c, data.y) for c in codes)


def _same_partition(codes: Array, y: Array) -> bool:
    one_class = np.zeros(codes.max() + 1)
    one_class[codes] = y
    return bool((one_class[codes] == y).all()) and len(one_class) == len(np.unique(y)) > 1


def find_predictive(columns: dict[str, pd.Series], data: Dataset) -> list[Predictive]:
    """`columns` hold the same rows as `data`. Each is tried on units that it did not learn from."""
    rows = np.random.default_rng(0).permutation(len(data))[:_SAMPLE_ROWS]
    y, halves = data.y[rows], pd.factorize(data.units[rows])[0] % 2
    targets = np.eye(len(data.labels))[y.astype(int)] if data.labels else _ranks(y)[:, None]
    found = (
        _measure(name, values.iloc[rows], targets, halves, data.labels)
        for name, values in columns.items()
    )
    return [predictive for predictive in found if predictive]


def _measure(
    name: str, values: pd.Series, targets: Array, halves: Array, labels: tuple[str, ...]
) -> Predictive | None:
    levels = pd.factorize(values)[0] + 1
    if values.dtype != "category" and levels.max() > (n_bins := min(64, len(values) // 10 + 2)):
        levels = np.nan_to_num(np.ceil(_ranks(values) * n_bins)).astype(int)
    by_gaps = _explained(values.isna().to_numpy(int), targets, halves) if values.hasnans else 0.0
    by_values = max(_explained(levels, targets, halves), _separates(values, targets))
    share = max(by_gaps, by_values)
    if by_gaps >= (_TELLING_GAPS if labels else _STRONG) and by_gaps >= by_values - 0.01:
        return Predictive(name, f"its being missing explains {by_gaps:.0%} of it", share, True)
    evidence = f"alone it explains {share:.0%} of the target"
    two_classes = len(labels) == 2 and targets.sum(axis=0).min() >= _MIN_CLASS_ROWS
    if share >= (_NEARLY_THE_CLASS if two_classes else _NEARLY_ALL):
        return Predictive(name, evidence, share, True)
    if two_classes:  # with a rare class, a few stray rows of the other one hide a give-away
        balanced = _explained(levels, targets, halves, targets @ (1 / targets.sum(axis=0)))
        if balanced >= _NEARLY_THE_CLASS:
            evidence = f"alone it explains {balanced:.0%} of the target, weighting classes alike"
            return Predictive(name, evidence, share, True)
    if labels and (one_sided := _filled_for_one_class(values, targets, labels)):
        return Predictive(name, one_sided, share, True)
    return Predictive(name, evidence, share, False) if share >= _STRONG else None


def _filled_for_one_class(values: pd.Series, targets: Array, labels: tuple[str, ...]) -> str | None:
    """The mark of a column such as recoveries, which stays empty or 0 unless one outcome occurs."""
    filled = (values.notna() & (values != 0 if values.dtype.kind == "f" else True)).to_numpy()
    if filled.all() or (len(labels) > 2 and values.nunique() <= 2):  # a trait, such as feathers
        return None
    sizes, counts = targets.sum(axis=0), filled @ targets
    for label, size, count in zip(labels, sizes, counts, strict=True):
        others, other_rows = counts.sum() - count, len(values) - size
        mostly_this_class = count >= max(_MIN_CLASS_ROWS, 0.4 * size, 4 * others)
        if mostly_this_class and others <= 0.01 * other_rows and other_rows >= _MIN_CLASS_ROWS:
            return (
                f"it is neither empty nor 0 in {count / size:.0%} of the rows of class '{label}', "
                f"and in {others / other_rows:.1%} of the others"
            )
    return None


def _ranks(values: Array | pd.Series) -> Array:
    return np.asarray(pd.Series(values).rank(pct=True))


def _separates(values: pd.Series, targets: Array) -> float:
    """1 where a threshold parts two classes exactly, which bins can blur."""
    if values.dtype == "category" or targets.shape[1] != 2:
        return 0.0
    if targets.sum(axis=0).min() < _MIN_CLASS_ROWS:
        return 0.0
    first, second = (values[targets[:, k] == 1] for k in (0, 1))
    apart = first.max() < second.min() or second.max() < first.min()
    return float(apart and values.notna().all())


def _explained(levels: Array, targets: Array, halves: Array, weights: Array | None = None) -> float:
    """R² of each level's mean target, learned on one half of the rows and tried on the other."""
    weights = np.ones(len(levels)) if weights is None else weights
    cell, size = 2 * levels + halves, 2 * levels.max() + 2
    mean = weights @ targets / weights.sum()
    counts = np.bincount(cell, weights, size)[:, None]
    sums = np.column_stack([np.bincount(cell, weights * column, size) for column in targets.T])
    predicted = np.where(counts > 0, sums / np.where(counts > 0, counts, 1), mean)[cell ^ 1]
    error, spread = ((weights @ (targets - guess) ** 2).sum() for guess in (predicted, mean))
    return float(1 - error / spread) if spread else 0.0
