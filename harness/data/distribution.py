"""How a column's values were spread, in bins into which later values can be counted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array

_MOST_LEVELS = 20
_MISSING = _MOST_LEVELS + 1  # the last bin
_LARGEST = 1e308  # JSON has no infinity


@dataclass(frozen=True)
class Distribution:
    """Numbers fall into tenths. Labels have the commonest levels, and bin 0 for all others."""

    cuts: list[float]  # each bin's highest value
    levels: list[str]
    rows: list[int]  # in each bin

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        if values.dtype == "category":
            counts = values.value_counts()
            bins = cls([], list(counts.index[counts > 0][:_MOST_LEVELS]), [])
        else:
            tenths = values.quantile(np.linspace(0.1, 0.9, 9), interpolation="lower").dropna()
            cuts = tenths.clip(-_LARGEST, _LARGEST).to_numpy()
            # A common value gets a bin of its own, or a flag that is mostly 1 could never move.
            below_common = np.nextafter(cuts[1:][cuts[1:] == cuts[:-1]], -np.inf)
            bins = cls(np.union1d(cuts, below_common).tolist(), [], [])
        return replace(bins, rows=bins.count(values).tolist())

    def count(self, values: pd.Series) -> Array:
        """The rows in each bin."""
        if values.dtype == "category":
            known = pd.Index(self.levels, dtype=object).get_indexer(values.cat.categories) + 1
            bins = np.append(known, _MISSING)[values.cat.codes]
        else:
            bins = np.where(values.isna(), _MISSING, np.searchsorted(self.cuts, values))
        return np.bincount(bins, minlength=_MISSING + 1)


def bin_counts(before: pd.Series, after: pd.Series) -> Array:
    """The rows of each in the bins of `before`."""
    distribution = Distribution.of(before)
    return np.array([distribution.rows, distribution.count(after)])
