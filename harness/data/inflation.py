"""Measure how much better a small forest scores on shuffled folds than on stricter ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.folds import TrainTest

_MAX_FEATURES, _MAX_CLASSES = 100, 20
# A gap counts from this share of the target's variance, and this many standard errors.
MIN_GAP, _MIN_ERRORS = 0.03, 3.0


@dataclass(frozen=True)
class Inflation:
    """R² on the same test rows, of ranks for numbers and of indicators for classes."""

    shuffled: float
    strict: float
    standard_error: float  # of the gap

    @classmethod
    def of(cls, shuffled_residuals: Array, strict_residuals: Array) -> Self:
        shuffled_errors = (shuffled_residuals**2).sum(axis=1)
        strict_errors = (strict_residuals**2).sum(axis=1)
        gaps = strict_errors - shuffled_errors
        error = gaps.std() / np.sqrt(len(gaps))
        return cls(1 - shuffled_errors.mean(), 1 - strict_errors.mean(), error)

    @property
    def gap(self) -> float:
        return self.shuffled - self.strict

    def matters(self, share: float) -> bool:
        """The gap is no accident, and makes up that share of the score or hides half the error."""
        large = self.gap > min(share * self.shuffled, (1 - self.strict) / 2)
        return large and self.gap > max(MIN_GAP, _MIN_ERRORS * self.standard_error)


def target_matrix(data: Dataset, rows: Array) -> Array:
    """(rows, outputs), centred, with a total variance of 1 unless the target is constant."""
    y = data.y[rows]
    if data.labels:
        commonest = np.argsort(-np.bincount(y.astype(int)), kind="stable")[:_MAX_CLASSES]
        targets = (y[:, None] == commonest).astype(float)
    else:
        targets = pd.Series(y).rank().to_numpy()[:, None]
    return np.asarray((targets - targets.mean(axis=0)) / (np.sqrt(targets.var(axis=0).sum()) or 1))


def feature_ranks(features: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """Ranks from 0 to 1, with gaps at 0, of evenly spaced columns if there are many."""
    step = -(-features.shape[1] // _MAX_FEATURES) or 1
    sample = features.iloc[:, ::step].iloc[rows]
    numbers = {
        name: values.cat.codes if values.dtype == "category" else values
        for name, values in sample.items()
    }
    return pd.DataFrame(numbers, index=sample.index).rank(pct=True).fillna(0.0)


def forest_residuals(X: Array, targets: Array, splits: list[TrainTest]) -> Array:
    """(rows, outputs): what is left of each row's target when it is tested, or NaN if it is not."""
    from sklearn.ensemble import ExtraTreesRegressor

    predicted = np.full(targets.shape, np.nan)
    forest = ExtraTreesRegressor(25, max_features=0.5, random_state=0)
    for train, test in splits:
        forest.fit(X[train], targets[train].squeeze())
        predicted[test] = forest.predict(X[test]).reshape(len(test), -1)
    return left_over(targets, predicted)


def left_over(targets: Array, predicted: Array) -> Array:
    """Residuals, with predictions shrunk as tuning would, so that overfitting makes no gap."""
    slope = np.nansum(predicted * targets) / (np.nansum(predicted**2) or 1)
    return np.asarray(targets - np.clip(slope, 0, 1) * predicted)
