"""Decide which rows train, which are held out, and which must share a fold."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.checks import Columns, without
from harness.data.columns import to_features
from harness.data.copies import copy_sets, join_units
from harness.data.dataset import Dataset
from harness.data.dates import as_days, parse_gap
from harness.data.folds import usable_before
from harness.data.holdout import cut_off, require_times
from harness.data.numbers import NOT_A_NUMBER
from harness.data.remarks import Remark
from harness.data.subjects import number_groups
from harness.data.target import read_target
from harness.errors import InputError
from harness.spec.schema import DatasetSpec
from harness.text import label_key


class SplitRows:
    """A table's rows as training `data` and a `holdout`, kept in step as columns are set aside."""

    def __init__(
        self, spec: DatasetSpec, roles: Columns, columns: Columns, holdout_start: int
    ) -> None:
        """`roles` has the columns that the spec's keys name, by key."""
        if not columns:
            raise InputError("no column is left to learn from.")
        self.columns, self._roles, self._holdout_start = columns, roles, holdout_start
        task, y, labels = read_target(roles["target"], spec)
        self._used, self._left_out = _usable_rows(roles, y)
        weights = np.asarray(roles["weight"], float) if "weight" in roles else None
        times, gap = _times(spec, roles.get("time"))
        rows = np.arange(len(y))
        self._all = Dataset(task, to_features(columns), y, labels, weights, rows, times, gap, rows)
        self._held = self._held_out(spec)
        self._split()

    def training(self, columns: Columns) -> Columns:
        """The columns' values in the rows of `data`."""
        if len(self.data) == len(self._all):
            return columns
        return {name: values.iloc[self.data.rows] for name, values in columns.items()}

    def set_aside(self, remarks: list[Remark]) -> None:
        aside = {r.column: r.text for r in remarks if r.column and r.kind == "set_aside"}
        if len(aside) == len(self.columns):
            raise InputError(" ".join(["no column is left to learn from.", *aside.values()]))
        if aside:
            self._all = without(self._all, self.columns, list(aside))
            self.columns = {name: v for name, v in self.columns.items() if name not in aside}
            self._split()  # rows that differed only in an identifier are copies too

    @property
    def remarks(self) -> list[Remark]:
        warnings = [
            f"Warning: '{label}' counts as a class; `missing: [{label}]` leaves it out."
            for label in self.data.labels
            if label_key(label) in NOT_A_NUMBER
        ]
        notes = list(self._left_out)
        if purged := self._used.sum() - self._held.sum() - len(self.data):
            notes.append(
                f"{purged:,} rows are left out of training: they lie in the gap before the "
                "holdout, or share a group with, or are copies of, its rows."
            )
        if "group" in self._roles:
            if alone := (self._roles["group"].isna() & self._used).sum():
                notes.append(f"{alone:,} rows have no group; each is a group of its own.")
        elif repeats := len(self.data) - self.data.n_units:
            notes.append(f"Rows that repeat an earlier row: {repeats:,}. Copies share a fold.")
        return [Remark("warning", text) for text in warnings] + [Remark("note", t) for t in notes]

    def _held_out(self, spec: DatasetSpec) -> Array:
        rows, times, start = self._all.rows, self._all.times, self._holdout_start
        if spec.holdout is None:
            return np.zeros(len(rows), bool)
        later = (
            rows >= start
            if start
            else cut_off(spec.holdout, self._roles.get("time"), spec.dayfirst)
        )
        held = later & self._used
        if not held.any():
            raise InputError("no row with a target falls in the holdout.", "holdout")
        if times is not None and (times[self._used & ~later] > times[held].min()).any():
            row = rows[held][times[held].argmin()] - start + 1
            raise InputError(f"its data row {row} is earlier than some training rows.", "holdout")
        return held

    def _split(self) -> None:
        features, times = self._all.features, self._all.times
        timed = features if times is None else features.assign(**{"(time)": times})
        units = copy_sets(timed, self._all.y)
        if "group" in self._roles:
            units = join_units(pd.factorize(number_groups(self._roles["group"]))[0], units)
        data = replace(self._all, units=units)
        data = data if self._used.all() else data.take(np.flatnonzero(self._used))
        self.data: Dataset = data
        self.holdout: Dataset | None = None
        if len(held := np.flatnonzero(self._held[self._used])):
            train = usable_before(held, data.times, data.units, data.gap)
            if not len(train):
                raise InputError("no row is left to train on before the holdout.", "holdout")
            self.data, self.holdout = data.take(train), replace(data.take(held), gap=0.0)


def _usable_rows(roles: Columns, y: Array) -> tuple[Array, list[str]]:
    """Which rows have a target and some weight, and a note on each kind that has not."""
    used = ~np.isnan(y)
    notes = [] if used.all() else [f"{(~used).sum():,} rows have no target and are left out."]
    for key in ("time", "weight"):
        if key in roles and (absent := roles[key].isna() & used).any():
            raise InputError(
                f"'{roles[key].name}' is empty in data row {absent.argmax() + 1}.", key
            )
    if (weights := roles.get("weight")) is not None:
        if weights.dtype.kind != "f" or (weights < 0).any() or np.isinf(weights).any():
            raise InputError(f"'{weights.name}' must hold finite numbers of 0 or more.", "weight")
        if (weightless := used & (weights == 0).to_numpy()).any():
            notes.append(f"{weightless.sum():,} rows have a weight of 0 and are left out.")
            used &= ~weightless
    return used, notes


def _times(spec: DatasetSpec, values: pd.Series | None) -> tuple[Array | None, float]:
    if values is None:
        if spec.gap:
            raise InputError("a gap needs a `time` column.", "gap")
        return None, 0.0
    require_times(values)
    dated = values.dtype.kind == "M"
    return as_days(values) if dated else np.asarray(values), parse_gap(spec.gap or "0", dated)
