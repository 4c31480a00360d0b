"""Columns that name rows, or groups of rows, and do not describe them."""

import re

import numpy as np
import pandas as pd

from harness.arrays import Array

_ID_WORDS = {
    "id",
    "uuid",
    "guid",
    "key",
    "index",
    "idx",
    "row",
    "rownames",
    "serial",
    "no",
    "nr",
    "num",
    "number",
}
_GROUP_WORDS = {"subject", "patient", "customer", "client", "borrower", "user", "account", "group"}


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def is_whole(values: pd.Series) -> bool:
    if values.dtype.kind != "f":
        return False
    numbers = values.dropna().to_numpy()
    return bool((np.isfinite(numbers) & (numbers == numbers.round())).all())


def is_identifier(name: str, values: pd.Series, y: Array) -> bool:
    if values.dtype != "category" and not is_whole(values.head(1000)):
        return False
    share = (n_distinct := values.nunique()) / max(1, values.count())
    if n_distinct < 20 or share < 0.2:
        return False
    words = _words(name)
    if words and (words[-1] in _ID_WORDS or words[0] in ("id", "unnamed")) and share > 0.3:
        return share > 0.95 or words[-1] not in ("index", "number", "num")
    if values.dtype == "category":
        return bool(share > 0.95)
    if (values.diff().abs() == 1).mean() > 0.9:
        return True  # a counter, even one that starts again where two files were joined
    # So is one that was shuffled, and any that rises through a file sorted by its target.
    ordered = values.is_monotonic_increasing or values.is_monotonic_decreasing
    sorted_target = np.abs(np.diff(y)).mean() < 0.1 * np.abs(y - y.mean()).mean()
    dense = np.median(np.diff(np.unique(values.dropna()))) <= 2
    return bool(share > 0.95 and (dense or (ordered and sorted_target)))


def is_named_as_group(name: str, values: pd.Series) -> bool:
    words = _words(name)
    named = bool(words) and words[-1] in _GROUP_WORDS | {"id"}
    return named and (values.dtype == "category" or is_whole(values)) and values.nunique() >= 10
