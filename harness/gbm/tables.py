"""Columns that are not plain numbers: text, categories, dates and durations."""

from typing import Any

import numpy as np

from harness.gbm.binning import MAX_BINS
from harness.gbm.jit import Array


def commonest_categories(X: Any) -> dict[int, Any]:
    """For each pandas column of categories or text, the codes of the levels that get a bin."""
    categories = {}
    for index, content in _contents(X).items():
        if content in ("categorical", "string", "mixed", "mixed-integer"):
            counts = X.iloc[:, index].value_counts()
            levels = counts.index[counts > 0][:MAX_BINS].tolist()
            categories[index] = {level: code for code, level in enumerate(levels)}
    return categories


def with_times_as_days(X: Any) -> Any:
    """Dates as days since 1970 in UTC, and durations as days, whatever their resolution."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "Mm":
        return _days(X)
    for index, content in _contents(X).items():
        if content.startswith(("date", "timedelta")):
            X = X.copy(deep=False)
            X.isetitem(index, _days(_times(X.iloc[:, index], content)))
    return X


def _contents(X: Any) -> dict[int, str]:
    """What each column of a table holds, in the words of pandas' `infer_dtype`, unless numbers."""
    if not hasattr(X, "iloc") or X.ndim != 2:
        return {}
    from pandas.api.types import infer_dtype

    return {
        index: "categorical" if "dictionary" in dtype.name else infer_dtype(X.iloc[:, index])
        for index, dtype in enumerate(X.dtypes)
        if dtype.kind not in "biuf"
    }


def _times(column: Any, content: str) -> Array:
    import pandas as pd

    if content.startswith("timedelta"):
        return np.asarray(pd.to_timedelta(column).astype("timedelta64[us]"))
    dates = pd.to_datetime(column, utc=True).dt.tz_convert(None)
    return np.asarray(dates.astype("datetime64[us]"))


def _days(times: Array) -> Array:
    elapsed = times.astype("M8[us]") - np.datetime64(0, "us") if times.dtype.kind == "M" else times
    return np.asarray(elapsed.astype("m8[us]") / np.timedelta64(1, "D"))
