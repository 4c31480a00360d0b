"""Tables as Python users hold them, turned into pandas frames."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.text import label_key

_MOST_CODES = 20  # whole numbers with more distinct values than this are amounts


def as_pandas(table: Any) -> Any:
    """A frame or series of Polars or Arrow as that of pandas, and anything else as it is."""
    if isinstance(table, pd.DataFrame | pd.Series):  # where any column's name is an attribute
        return table
    table = table.collect() if hasattr(table, "collect") else table  # a lazy frame
    return table.to_pandas() if hasattr(table, "to_pandas") else table


def array_width(columns: Collection[str]) -> int | None:
    """None unless the columns are named as those of an array are."""
    return len(columns) if list(columns) == _array_columns(len(columns)) else None


def _array_columns(width: int) -> list[str]:
    """As scikit-learn names them."""
    return [f"x{index}" for index in range(width)]


def as_frame(X: Any) -> pd.DataFrame:
    """A frame of any kind, an array, a sparse matrix or a list of rows."""
    X = as_pandas(X)
    if isinstance(X, pd.DataFrame):
        return X
    rows = X.toarray() if hasattr(X, "toarray") else X
    if not isinstance(rows, np.ndarray):
        rows = np.array(rows, dtype=object)  # which keeps numbers beside text as numbers
    if rows.ndim != 2:
        raise InputError(
            "X must be a DataFrame, or an array with a row for each case and a column for each "
            f"feature (got {type(X).__name__} of shape {rows.shape})."
        )
    return pd.DataFrame(rows, columns=_array_columns(rows.shape[1])).infer_objects()


def with_frame(dataset: dict[str, Any]) -> dict[str, Any]:
    """A dataset's keys, with a pandas `frame` and a `target` in place of `X` and `y`."""
    keys = dict(dataset)
    X, y = keys.pop("X", None), keys.pop("y", None)
    if X is None and y is None:
        return keys | {"frame": as_pandas(keys["frame"])} if "frame" in keys else keys
    if X is None or y is None or keys.get("frame") is not None:
        raise InputError("give `X` with `y`, or else a `frame` with the name of its `target`.")
    frame, target = as_frame(X), _as_series(y)
    _check_rows_match(frame, target, indexed=isinstance(X, pd.DataFrame) and hasattr(y, "iloc"))
    name = _target_name(keys.get("target") or target.name, frame)
    if not keys.get("task") and not keys.get("positive") and _holds_class_codes(target):
        keys["task"] = "multiclass"
    return keys | {"frame": frame.assign(**{name: target.array}), "target": name}


def _as_series(y: Any) -> pd.Series:
    y = as_pandas(y)
    shape = np.shape(y)
    if not shape or shape[1:] not in ((), (1,)):
        raise InputError(
            f"this must hold one value for each row (got {type(y).__name__} of shape {shape}).", "y"
        )
    return (y if isinstance(y, pd.Series) else pd.DataFrame(y).iloc[:, 0]).infer_objects()


def _check_rows_match(frame: pd.DataFrame, target: pd.Series, indexed: bool) -> None:
    if len(frame) != len(target):
        raise InputError(f"X has {len(frame):,} rows, and y has {len(target):,}.", "y")
    if indexed and not frame.index.equals(target.index) and target.index.isin(frame.index).all():
        raise InputError(
            "X and y have the same index in different orders. Pass y.loc[X.index] to pair them "
            "by index, or y.to_numpy() to pair them by position.",
            "y",
        )


def _target_name(given: object, frame: pd.DataFrame) -> str:
    taken = set(map(label_key, frame.columns))
    if not (isinstance(given, str) and given.strip()):
        name = "y"
        while name in taken:
            name += "_"
        return name
    if label_key(given) in taken:
        raise InputError(
            f"the target is called '{given}', and so is a column of X. Drop that column if it is "
            "the target, or else give the target another name with `target`.",
            "X",
        )
    return given


def _holds_class_codes(target: pd.Series) -> bool:
    """scikit-learn's users number their classes from 0. Counts start there too, but thin out."""
    counts = target.value_counts()
    if target.dtype.kind not in "iu" or not 2 < len(counts) <= _MOST_CODES:
        return False
    if set(counts.index) == set(range(len(counts))) and counts.max() <= 5 * counts.min():
        return True
    raise InputError(
        f"its {len(counts)} whole numbers may be classes or amounts. Say which in the dataset's "
        "entry, with `task: multiclass` or `task: regression`.",
        "y",
    )
