"""A feature's values in bands: ranges of a number, or the commonest levels of a category."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array

SHOWN = 12  # bands in a figure
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Bands:
    """Numbers have `cuts` and `centres`. The last code is for missing values and rare levels."""

    feature: str
    levels: list[str]
    cuts: list[float]  # each band's highest value, but for the last band
    centres: list[float]  # each band's median

    @classmethod
    def of(cls, column: pd.Series, most: int = SHOWN) -> Self:
        name, column = str(column.name), column.iloc[:: 1 + len(column) // _SAMPLE_ROWS]
        if column.dtype == "category":
            counts = column.value_counts()
            return cls(name, list(map(str, counts.index[counts > 0][:most])), [], [])
        values = np.sort(column.to_numpy()[np.isfinite(column)])
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) > most:
            # By the root of the counts, so that a column of mostly zeros keeps its other bands.
            reached = np.sqrt(counts).cumsum()
            ends = np.searchsorted(reached, reached[-1] * np.arange(1, most) / most)
            distinct = np.union1d(distinct[ends], distinct[-1:])
        stops = np.searchsorted(values, distinct, side="right")
        centres = values[(np.append(0, stops)[:-1] + stops) // 2]
        return cls(name, [], distinct[:-1].tolist(), centres.tolist())

    @property
    def n_codes(self) -> int:
        return len(self.levels) + len(self.centres) + 1

    def codes(self, column: pd.Series) -> Array:
        other = self.n_codes - 1
        if column.dtype == "category":
            known = pd.Index(self.levels).get_indexer(column.cat.categories.astype(str))
            return np.asarray(np.append(np.where(known < 0, other, known), other)[column.cat.codes])
        return np.where(column.isna(), other, np.searchsorted(self.cuts, column.to_numpy()))
