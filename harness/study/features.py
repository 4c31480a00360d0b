"""How a feature's values are spread, in training and in the holdout."""

import numpy as np
import pandas as pd

from harness.arrays import Array


def bin_counts(before: pd.Series, after: pd.Series) -> Array:
    """The rows of each in the tenths or common levels of `before`, with a bin for missing."""
    if before.dtype == "category":
        common = pd.Index(before.value_counts().index[:20].astype(object))
        bins = [common.get_indexer(values.astype(object)) + 1 for values in (before, after)]
    else:
        cuts = before.quantile(np.linspace(0.1, 0.9, 9), interpolation="lower").dropna().unique()
        bins = [np.searchsorted(cuts, values) for values in (before, after)]
    return np.array(
        [
            np.bincount(np.where(values.isna(), 21, own), minlength=22)
            for own, values in zip(bins, (before, after), strict=True)
        ]
    )
