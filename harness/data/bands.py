"""Put every row in one level of a segment or protected column: numbers and dates go into bands."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.errors import InputError
from harness.text import label_key

MAX_LEVELS = 20  # numbers with no more values than this, such as months, are their own levels
MISSING = "(missing)"
_QUANTILES = (0.2, 0.4, 0.6, 0.8)


def as_levels(values: pd.Series, cuts: Sequence[float] | None, development: Array) -> pd.Series:
    """A category without gaps, in the order in which to show it. A cut point starts a band.

    Without `cuts`, the bands are fifths of the `development` rows.
    """
    if cuts is not None and values.dtype.kind != "f":
        raise InputError(f"'{values.name}' does not hold numbers, so it cannot be cut.", "bands")
    if values.dtype == "category":
        codes, names = values.cat.codes.to_numpy(), list(map(str, values.cat.categories))
    elif cuts is None and values.nunique() <= MAX_LEVELS:
        codes, distinct = pd.factorize(values, sort=True)
        names = list(map(label_key, distinct))
    else:
        starts = _fifths(values.iloc[development]) if cuts is None else np.array(cuts)
        codes = np.where(values.isna(), -1, np.searchsorted(starts, values, side="right"))
        names = _names(starts)
    names = list(dict.fromkeys([*names, MISSING]))
    codes = np.where(codes < 0, names.index(MISSING), codes)
    levels = pd.Categorical.from_codes(codes, names).remove_unused_categories()
    return pd.Series(levels, index=values.index)


def _fifths(values: pd.Series) -> Array:
    """Each band starts just above a quantile, so that a common value, such as 0, ends one."""
    ordered = np.sort(values.dropna().to_numpy())
    ordered = ordered[np.isfinite(ordered)]
    if not len(ordered):
        return np.asarray(ordered)
    ends = ordered[[int(share * (len(ordered) - 1)) for share in _QUANTILES]]
    above = np.searchsorted(ordered, ends, side="right")
    starts = np.unique(ordered[above[above < len(ordered)]])
    if not len(starts):
        return starts
    if starts.dtype.kind == "M":
        days = starts.astype("datetime64[D]")
        return days if len(np.unique(days)) == len(days) else starts
    narrowest = np.diff(starts, prepend=ordered[0]).min()
    return np.asarray(starts.round(1 - math.floor(math.log10(narrowest))))


def _names(starts: Array) -> list[str]:
    texts = [str(start) if starts.dtype.kind == "M" else f"{start:.12g}" for start in starts]
    if not texts:
        return ["all"]
    inner = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return [f"under {texts[0]}", *inner, f"{texts[-1]} and over"]
