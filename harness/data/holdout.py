"""A holdout is a second file, or the rows from a cut-off onwards."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.columns import Column, ColumnReader
from harness.data.dataset import Dataset
from harness.data.dates import DATE_LIKE, parse_dates
from harness.data.grid import RawTable
from harness.data.profiles import ColumnProfile
from harness.data.sources import read_beside
from harness.errors import InputError
from harness.spec.schema import ROW_ORDER, DatasetSpec
from harness.text import label_key

_NUMBER = r"-?\d+(\.\d+)?"


def is_file(holdout: str | None) -> bool:
    return holdout is not None and not re.fullmatch(f"{_NUMBER}|{DATE_LIKE}", holdout)


def append_holdout(table: RawTable, spec: DatasetSpec, folder: Path) -> int:
    """Mark the holdout's rows, after adding a second file's. Returns where those start, or 0."""
    if spec.holdout is None:
        return 0
    if not is_file(spec.holdout):
        if spec.time:
            table.held_out = cut_off(spec.holdout, _times(table, spec.time, spec), spec.dayfirst)
        return 0
    later = read_beside(spec.holdout, spec, folder, "holdout")
    reader, start = ColumnReader(later, spec), len(table.frame)
    optional = set(map(label_key, spec.drop)) - set(map(label_key, later.frame))
    needed = [name for name in table.frame if label_key(name) not in optional]
    rows = later.frame[[reader.find(name, "holdout") for name in needed]].set_axis(needed, axis=1)
    table.notes += later.notes
    table.parts = replace(table), replace(later, frame=rows)
    table.frame = pd.concat([table.frame, rows], ignore_index=True)
    table.held_out = np.arange(len(table.frame)) >= start
    return start


def require_alike(
    training: Dataset, holdout: Dataset, columns: list[Column], spec: DatasetSpec
) -> None:
    """Refuse a holdout file that `predict` would refuse, or that has none of training's classes."""
    if training.labels and not np.isin(holdout.y, training.y).any():
        raise InputError(f"none of its values of '{spec.target}' occurs in training.", "holdout")
    for column in columns:
        trained = ColumnProfile.of(column.values_in(training.features))
        try:
            trained.require_alike(column.name, column.values_in(holdout.features), spec.as_is)
        except InputError as error:
            raise InputError(str(error), "holdout") from None


def _times(table: RawTable, name: str, spec: DatasetSpec) -> pd.Series:
    if name == ROW_ORDER and name not in table.frame:
        return pd.Series(np.arange(len(table.frame)), name=name)
    reader = ColumnReader(table, spec)
    return reader.read(reader.find(name, "time"))[0]


def require_times(values: pd.Series) -> None:
    if values.dtype == "category":
        raise InputError(f"'{values.name}' holds neither dates nor numbers.", "time")


def cut_off(holdout: str, times: pd.Series | None, dayfirst: bool | None) -> Array:
    """Which rows lie at or after the cut-off."""
    if times is None:
        raise InputError("a cut-off needs a `time` column.", "holdout")
    require_times(times)
    if times.dtype.kind == "M" and re.fullmatch(r"\d{8}", holdout):  # such as 20230101
        times = times.dt.year * 10_000 + times.dt.month * 100 + times.dt.day
    dated = times.dtype.kind == "M"
    if dated == bool(re.fullmatch(_NUMBER, holdout)):
        wanted = "a date, such as 2024-01-31" if dated else "a number"
        raise InputError(f"to suit '{times.name}', the cut-off must be {wanted}.", "holdout")
    moment = parse_dates(pd.Series([holdout]), dayfirst, None)[0][0] if dated else float(holdout)
    return (times >= moment).to_numpy(bool)  # type: ignore[no-any-return]
