"""Features rounded to a few levels, on which deep trees grow up to twice as fast."""

import numpy as np

from harness.arrays import Array
from harness.models.base import Sample

LEVELS = 64
_DISCRETE = 255  # with no more values than this, libraries tell each apart, and each may matter


def coarsen(train: Sample, valid: Sample) -> tuple[Sample, Sample]:
    """Round both down to levels that are learned from the training rows."""
    levels = {i: kept for i, column in enumerate(train.X.T) if len(kept := _levels(column))}

    def rounded(sample: Sample) -> Sample:
        X = sample.X.copy()
        for index, kept in levels.items():
            column = X[:, index]
            below = kept[np.searchsorted(kept[1:], column, side="right")]
            X[:, index] = np.where(np.isnan(column), column, below)
        return Sample(X, sample.y, sample.weights)

    return (rounded(train), rounded(valid)) if levels else (train, valid)


def _levels(column: Array) -> Array:
    """The lowest value of each level; none if the column has few values already."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) <= _DISCRETE:
        return values[:0]
    # Plain quantiles would spend the levels of a mostly zero column on its zeros.
    shares = np.minimum(counts, counts.sum() / LEVELS)
    level = (np.cumsum(shares) - shares) * LEVELS // shares.sum()
    return np.asarray(values[np.unique(level, return_index=True)[1]])
