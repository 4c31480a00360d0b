"""Turn a dataset's spec into rows to learn from, a holdout, and remarks on what was done."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from harness.data.bands import as_levels
from harness.data.checks import review, unusable_columns
from harness.data.columns import Column, ColumnReader
from harness.data.dataset import Dataset
from harness.data.grid import RawTable, as_written
from harness.data.holdout import append_holdout, require_alike
from harness.data.questions import OpenQuestions, Question
from harness.data.remarks import Remark
from harness.data.rows import SplitRows
from harness.data.sources import fetch
from harness.data.target import stray_codes, stray_question
from harness.errors import InputError, listed
from harness.frames import array_width
from harness.spec.schema import ROW_ORDER, DatasetSpec
from harness.text import label_key


@dataclass(frozen=True)
class Prepared:
    spec: DatasetSpec
    data: Dataset
    holdout: Dataset | None
    context: pd.DataFrame  # by `Dataset.rows`: existing scores, id, truth and time
    groups: pd.DataFrame  # likewise: each row's level of each segment and protected column
    columns: list[Column]  # the source columns behind the features
    target: Column
    array_width: int | None  # if the source's other columns are those of an array
    remarks: list[Remark]
    holdout_start: int  # the first of `Dataset.rows` that comes from a second file, else 0
    source: RawTable | None  # for models fitted elsewhere, until they have scored it


def prepare(
    spec: DatasetSpec, folder: Path, score_columns: Sequence[str] = (), *, ask: bool = True
) -> Prepared:
    """`score_columns` hold existing scores: they are compared, and never learned from.

    Raises `OpenQuestions` where the spec must settle something. `ask=False` skips those, to
    rebuild the data of a run that has already been made.
    """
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
    taken = {values.name for values in (roles | scores).values()}
    left_out = find("drop") + find("protected")
    unused = {*left_out} - {*find("keep")} | {*find("id")} | taken
    candidates = {name: read(name) for name in table.frame if name not in unused}
    values = {name: series for name, (series, _) in candidates.items()}

    questions: list[Question] = []
    if spec.task in (None, "binary") and (codes := stray_codes(roles["target"])):
        if ask and spec.task is None:
            others = {str(v.name): v for key, v in roles.items() if key != "target"}
            questions.append(stray_question(roles["target"], codes, values | others))
        if ask or spec.task:
            roles["target"] = roles["target"].mask(roles["target"].isin(codes))
            table.notes.append(f"In a binary target, {listed(map(label_key, codes))} is no class.")
    rows = SplitRows(spec, roles, values, holdout_start)
    checked = unusable_columns(rows.training(values), rows.data, spec, find("keep"))
    rows.set_aside(checked)
    unseen = {name: values[name] for name in values if name not in rows.columns}
    if not spec.time:
        dropped = [name for name in left_out + find("id") if name in unused - taken]
        unseen |= {name: _read_dropped(table, spec, name) for name in dropped}
    found = review(
        rows.training(rows.columns), rows.training(unseen), rows.data, spec, find("keep"), ask
    )
    if questions := questions + found.questions:
        raise OpenQuestions(questions)
    rows.set_aside(found.remarks)
    columns = [candidates[name][1] for name in rows.columns]
    if holdout_start and rows.holdout:
        require_alike(rows.data, rows.holdout, columns, spec)

    cuts = {reader.find(name, "bands"): own for name, own in spec.bands.items()}
    grouped = zip(spec.segments + spec.protected, find("segments") + find("protected"), strict=True)
    groups = {
        name: as_levels(read(found)[0], cuts.get(found), rows.data.rows) for name, found in grouped
    }
    context = {f"({key})": roles[key] for key in ("time", "truth") if key in roles}
    if spec.id:
        context["(id)"] = as_written(table.frame[reader.find(spec.id, "id")])
    target = read(find("target")[0])[1]
    notes = [Remark("warning", f"Warning: {text}") for text in dict.fromkeys(table.warnings)]
    notes += [Remark("note", text) for text in dict.fromkeys(table.notes)]
    return Prepared(
        spec=spec,
        data=rows.data,
        holdout=rows.holdout,
        context=pd.DataFrame(context | scores, index=table.frame.index),
        groups=pd.DataFrame(groups, index=table.frame.index),
        columns=columns,
        target=target,
        array_width=array_width(table.frame.columns.drop(target.name)),
        remarks=checked + found.remarks + notes + rows.remarks,
        holdout_start=holdout_start,
        source=table,
    )


def _read_dropped(table: RawTable, spec: DatasetSpec, name: str) -> pd.Series:
    """A dropped column can still mark subjects or time, but nothing in it may stop the run."""

    def read(frame: pd.DataFrame) -> pd.Series:
        return ColumnReader(RawTable(frame, separator=table.separator), spec).read(name)[0]

    with suppress(InputError):
        if read(table.frame[[name]].head(1000)).dtype != "category":  # free text is slow to read
            return read(table.frame[[name]])
    return table.frame[name].astype("str").replace("", None).astype("category")
