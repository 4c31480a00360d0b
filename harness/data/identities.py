"""Find two columns that give the target together, as a total's parts do."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset
from harness.data.questions import Answer, Question

_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_MIN_ROWS, _SAMPLE_ROWS, _SCREENED_ROWS, _MAX_COLUMNS = 10, 500, 8, 500
_ROUNDING = 1e-3  # of the target's interquartile range
_SHARE_OF_ROWS = 0.95


@dataclass(frozen=True)
class Identity:
    columns: list[str]
    sign: str

    @property
    def question(self) -> Question:
        first, second = self.columns
        return Question(
            f"'{first}' {self.sign} '{second}' equals the target.",
            Answer("drop", self.columns, "if either is known only after the outcome"),
            Answer("keep", self.columns, "if both are known when the prediction is made"),
        )


def find_identity(columns: dict[str, pd.Series], data: Dataset) -> Identity | None:
    """`columns` hold the same rows as `data`."""
    names = [name for name, values in columns.items() if values.dtype.kind == "f"][:_MAX_COLUMNS]
    # One row for each value of the target: a product would match all its zeros.
    rows = np.random.default_rng(0).permutation(np.unique(data.y, return_index=True)[1])
    rows = rows[:_SAMPLE_ROWS]
    if data.labels or len(names) < 2 or len(rows) < _MIN_ROWS:
        return None
    X, y = np.array([columns[name].to_numpy()[rows] for name in names]), data.y[rows]
    tolerance = _ROUNDING * np.ptp(np.quantile(y, [0.25, 0.75]))
    # A column that is the target by itself would pair with any that is mostly 0 or 1.
    X[(np.abs(X - y) <= tolerance).mean(axis=1) > 0.5] = np.nan
    head = X[:, :_SCREENED_ROWS]
    for (sign, operation), first in product(_OPERATIONS.items(), range(len(names))):
        with np.errstate(all="ignore"):
            hits = np.abs(operation(head[first], head) - y[:_SCREENED_ROWS]) <= tolerance
            for second in np.flatnonzero(hits.sum(axis=1) > 1):
                errors = np.abs(operation(X[first], X[second]) - y)
                close = errors[~np.isnan(errors)] <= tolerance
                if first != second and len(close) >= _MIN_ROWS and close.mean() >= _SHARE_OF_ROWS:
                    return Identity([names[first], names[second]], sign)
    return None
