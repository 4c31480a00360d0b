"""Turn a dataset's spec into rows to learn from, a holdout, and notes on what was done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.checks import Finding, check_columns
from harness.data.columns import Column, ColumnReader, to_features
from harness.data.copies import copy_sets, join_units
from harness.data.dataset import Dataset
from harness.data.dates import as_days, parse_gap
from harness.data.folds import usable_before
from harness.data.holdout import append_holdout, cut_off
from harness.data.numbers import NOT_A_NUMBER
from harness.data.sources import fetch
from harness.data.target import read_target
from harness.errors import InputError
from harness.spec.schema import ROW_ORDER, DatasetSpec
from harness.text import label_key


@dataclass(frozen=True)
class Prepared:
    spec: DatasetSpec
    data: Dataset
    holdout: Dataset | None
    context: pd.DataFrame  # by `Dataset.rows`: segments, existing scores, truth and time
    columns: list[Column]  # the source columns behind the features
    target: Column
    findings: list[Finding]
    notes: list[str]
    holdout_start: int  # the first of `Dataset.rows` that comes from a second file, else 0

    @property
    def remarks(self) -> list[str]:
        return [finding.sentence for finding in self.findings] + self.notes


def prepare(spec: DatasetSpec, folder: Path, score_columns: Sequence[str] = ()) -> Prepared:
    """`score_columns` hold existing scores: they are compared, and never learned from."""
    if spec.target is None:
        raise InputError("this key is required: name the column to predict.", "target")
    table = fetch(spec, folder)
    holdout_start = append_holdout(table, spec, folder)
    reader = ColumnReader(table, spec)

    def find(key: str) -> list[str]:
        given = getattr(spec, key) or []
        return [reader.find(name, key) for name in ([given] if isinstance(given, str) else given)]

    categorical = find("categorical") + find("group")

    def read(name: str) -> tuple[pd.Series, Column]:
        return reader.read(name, Column(name, "category") if name in categorical else None)

    if spec.time == ROW_ORDER and ROW_ORDER not in table.frame:
        table.frame[ROW_ORDER] = np.arange(len(table.frame))
    keys = ("target", "group", "time", "weight", "truth")
    roles = {key: read(name)[0] for key in keys for name in find(key)}
    scores = {name: read(reader.find(name))[0] for name in score_columns}
    unused = {*find("drop")} - {*find("keep")} | {v.name for v in (roles | scores).values()}
    candidates = {name: read(name) for name in table.frame if name not in unused}
    values = {name: series for name, (series, _) in candidates.items()}

    everything = _labelled_rows(spec, roles, values, table.notes)
    data, holdout = _split_off_holdout(everything, spec, roles, holdout_start, table.notes)
    training = {name: series.iloc[data.rows] for name, series in values.items()}
    findings = check_columns(training, data, find("keep"), grouped="group" in roles)
    for finding in findings:
        if finding.set_aside:
            del values[finding.column], candidates[finding.column]
    if not values:
        reasons = "".join(f" {f.sentence}" for f in findings if f.set_aside)
        raise InputError(f"no column is left to learn from.{reasons}")
    if len(values) < len(training):  # rows that differed only in an identifier are copies too
        everything = _labelled_rows(spec, roles, values, [])
        data, holdout = _split_off_holdout(everything, spec, roles, holdout_start, [])
    if not spec.group and (repeats := len(data) - data.n_units):
        table.notes.append(f"Rows that repeat an earlier row: {repeats:,}. Copies share a fold.")

    segments = {
        name: read(found)[0] for name, found in zip(spec.segments, find("segments"), strict=True)
    }
    context = {f"({key})": roles[key] for key in ("time", "truth") if key in roles}
    return Prepared(
        spec=spec,
        data=data,
        holdout=holdout,
        context=pd.DataFrame(context | segments | scores, index=table.frame.index),
        columns=[column for _, column in candidates.values()],
        target=read(find("target")[0])[1],
        findings=findings,
        notes=list(dict.fromkeys(table.notes)),
        holdout_start=holdout_start,
    )


def _labelled_rows(
    spec: DatasetSpec, roles: dict[str, pd.Series], values: dict[str, pd.Series], notes: list[str]
) -> Dataset:
    """Every row that has a target and some weight."""
    task, y, labels = read_target(roles["target"], spec)
    used = ~np.isnan(y)
    for label in (label for label in labels if label_key(label) in NOT_A_NUMBER):
        notes.append(f"Warning: '{label}' counts as a class; `missing: [{label}]` leaves it out.")
    if not used.all():
        notes.append(f"{(~used).sum():,} rows have no target and are left out.")
    for key in ("group", "time", "weight"):
        if key in roles and (absent := roles[key].isna() & used).any():
            raise InputError(
                f"'{roles[key].name}' is empty in data row {absent.argmax() + 1}.", key
            )
    weights = _weights(roles["weight"]) if "weight" in roles else None
    if weights is not None and (weightless := used & (weights == 0)).any():
        notes.append(f"{weightless.sum():,} rows have a weight of 0 and are left out.")
        used &= ~weightless

    times, gap = _times(spec, roles.get("time"))
    features = to_features(values or {"(none)": pd.Series(np.zeros(len(y)))})
    units = copy_sets(features if times is None else features.assign(**{"(time)": times}), y)
    if "group" in roles:
        units = join_units(pd.factorize(roles["group"], use_na_sentinel=False)[0], units)
    data = Dataset(task, features, y, labels, weights, units, times, gap, np.arange(len(y)))
    return data if used.all() else data.take(np.flatnonzero(used))


def _weights(values: pd.Series) -> Array:
    if values.dtype.kind != "f" or (values < 0).any() or np.isinf(values).any():
        raise InputError(f"'{values.name}' must hold finite numbers of 0 or more.", "weight")
    return np.asarray(values, float)


def _times(spec: DatasetSpec, values: pd.Series | None) -> tuple[Array | None, float]:
    if values is None:
        if spec.gap:
            raise InputError("a gap needs a `time` column.", "gap")
        return None, 0.0
    if values.dtype == "category":
        raise InputError(f"'{values.name}' holds neither dates nor numbers.", "time")
    dated = values.dtype.kind == "M"
    return as_days(values) if dated else np.asarray(values), parse_gap(spec.gap or "0", dated)


def _split_off_holdout(
    data: Dataset, spec: DatasetSpec, roles: dict[str, pd.Series], start: int, notes: list[str]
) -> tuple[Dataset, Dataset | None]:
    if spec.holdout is None:
        return data, None
    later = (
        data.rows >= start
        if start
        else cut_off(spec.holdout, roles.get("time"), spec.dayfirst)[data.rows]
    )
    if not later.any():
        raise InputError("no row with a target falls in the holdout.", "holdout")
    held = np.flatnonzero(later)
    if data.times is not None and (data.times[~later] > data.times[held].min()).any():
        row = data.rows[held[data.times[held].argmin()]] - start + 1
        raise InputError(f"its data row {row} is earlier than some training rows.", "holdout")
    train = usable_before(held, data.times, data.units, data.gap)
    if not len(train):
        raise InputError("no row is left to train on before the holdout.", "holdout")
    if purged := len(data) - len(held) - len(train):
        notes.append(
            f"{purged:,} rows are left out of training: they lie in the gap before the holdout, "
            "or share a group with, or are copies of, its rows."
        )
    return data.take(train), replace(data.take(held), gap=0.0)
