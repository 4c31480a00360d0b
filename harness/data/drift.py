"""Find dates along which the target drifts, so that shuffled folds would see the future."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.dates import as_days
from harness.data.identifiers import is_whole
from harness.data.inflation import (
    MIN_GAP,
    Inflation,
    feature_ranks,
    forest_residuals,
    target_matrix,
)
from harness.data.questions import Answer, Question

_SAMPLE_ROWS, _MIN_ROWS, _MIN_DATES, _MAX_MEASURED = 5000, 100, 8, 3
_PERIODS, _GENERATION_DAYS = 12, 20 * 365
_SHARE_OF_SCORE = 0.08
_STAMPS = {10**2: "%Y%m", 10**10: "%Y%m%d%H%M%S"}  # by what a year adds to the number
_UNIX_TIMES = (9e8, 2.2e9)  # 1998 to 2039


@dataclass(frozen=True)
class Drift:
    column: str
    inflation: Inflation

    @property
    def question(self) -> Question:
        return Question(
            f"The target drifts with '{self.column}': a trial model's R² is "
            f"{self.inflation.shuffled:.2f} on shuffled folds, but {self.inflation.strict:.2f} "
            "on periods that it has not seen.",
            Answer("time", self.column, "if the model will predict later rows"),
            Answer("time", False, "if it will only predict rows from the same period"),
        )


def find_drift(columns: dict[str, pd.Series], data: Dataset) -> Drift | None:
    """`columns` hold the same rows as `data`, and need not be among its features."""
    filled = {name: values for name, values in columns.items() if values.notna().mean() > 0.9}
    dated = {name: days for name in filled if (days := _days_in(filled[name])) is not None}
    samples = {name: _sample(days, data) for name, days in dated.items()}
    moving = [name for name, rows in samples.items() if _moves(dated[name][rows], rows, data)]
    moving.sort(key=lambda name: not _in_file_order(dated[name]))
    for name in moving[:_MAX_MEASURED]:
        if inflation := _inflation(dated[name], samples[name], data):
            return Drift(name, inflation)
    return None


def _days_in(values: pd.Series) -> Array | None:
    """Of dates, and of numbers that are plainly times, though models see them as numbers."""
    if values.dtype.kind == "M":
        return as_days(values)
    if not is_whole(values.head(1000)):
        return None
    first, last = values.min(), values.max()
    for per_year, form in _STAMPS.items():
        if 1900 * per_year < first and last < 2100 * per_year:
            dates = pd.to_datetime(values.map("{:.0f}".format), format=form, errors="coerce")
            return as_days(dates) if dates.count() == values.count() else None
    for per_second in (1, 1000):  # an amount can be as large, but the file does not run along it
        if _UNIX_TIMES[0] < first / per_second and last / per_second < _UNIX_TIMES[1]:
            days = values.to_numpy() / per_second / 86_400
            return days if np.nanmax(days) - np.nanmin(days) > 1 and _in_file_order(days) else None
    return None


def _sample(days: Array, data: Dataset) -> Array:
    """Dated rows in the order of time, with as many of each rare class as there is room for."""
    rows = np.flatnonzero(~np.isnan(days))
    classes = data.y[rows].astype(int) if data.labels else np.zeros(len(rows), int)
    priority = np.random.default_rng(0).exponential(np.bincount(classes)[classes])
    rows = np.random.default_rng(0).permutation(rows[np.argsort(priority)[:_SAMPLE_ROWS]])
    return np.asarray(rows[np.argsort(days[rows], kind="stable")])


def _periods(days: Array) -> Array:
    """Sorted days, cut into periods of about equal rows. One date lies in one period."""
    return np.asarray(np.searchsorted(days, days) * _PERIODS // len(days))


def _moves(days: Array, rows: Array, data: Dataset) -> bool:
    """A quick screen: does the target, or its link to a feature, change with time?"""
    if data.features.empty or len(rows) < _MIN_ROWS or len(np.unique(days)) < _MIN_DATES:
        return False
    targets, ranks = target_matrix(data, rows), feature_ranks(data.features, rows).to_numpy()
    if (targets[1:] * targets[:-1]).sum(axis=1).mean() > max(MIN_GAP, 3 / np.sqrt(len(rows))):
        return True
    links = targets[:, :1] * (ranks - ranks.mean(axis=0))
    series = pd.DataFrame(np.column_stack([targets, links]))
    by_period = series.groupby(_periods(days)).transform("mean").var() / series.var()
    return bool(by_period.max() > max(MIN_GAP / 4, 3 * _PERIODS / len(rows)))


def _in_file_order(days: Array) -> bool:
    """Whether the rows run forward or backward in time, if only within each subject."""
    directions = np.sign(np.diff(days[~np.isnan(days)]))
    return bool(abs(directions.sum()) > 0.5 * np.abs(directions).sum())


def _inflation(all_days: Array, rows: Array, data: Dataset) -> Inflation | None:
    """Test half of the units, after training on other periods or on as many rows of any period.

    Dates that span a generation in no order are most likely births. An effect of age cannot be
    extrapolated either, but it can be interpolated, which a wandering level cannot.
    """
    days, rng = all_days[rows], np.random.default_rng(0)
    like_births = np.ptp(days) > _GENERATION_DAYS and not _in_file_order(all_days)
    periods = _periods(days)
    units = pd.factorize(days if like_births else data.units[rows])[0]
    tested = rng.permutation(units.max() + 1)[units] % 2 == 0
    if like_births:
        parts = [(periods % 3 != k, periods % 3 == k) for k in range(3)]
    else:
        starts = range(_PERIODS // 2, _PERIODS, 2)
        parts = [(periods < start, periods // 2 == start // 2) for start in starts]
    strict = [(np.flatnonzero(a & ~tested), np.flatnonzero(b & tested)) for a, b in parts]
    strict = [(train, test) for train, test in strict if len(train) > 1 and len(test)]
    if not strict:
        return None
    pool = np.flatnonzero(~tested)
    shuffled = [(rng.choice(pool, len(train), replace=False), test) for train, test in strict]
    X, targets = feature_ranks(data.features, rows).to_numpy(), target_matrix(data, rows)
    scored = np.concatenate([test for _, test in strict])
    before, after = (forest_residuals(X, targets, splits)[scored] for splits in (shuffled, strict))
    inflation = Inflation.of(before, after)
    # A step at one age spoils one period; a wandering level spoils most.
    gaps = pd.Series((after**2 - before**2).sum(axis=1))
    widespread = gaps.groupby(periods[scored]).mean().median() > 1.5 * MIN_GAP
    return (
        inflation
        if inflation.matters(_SHARE_OF_SCORE) and (widespread or not like_births)
        else None
    )
