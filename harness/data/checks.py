"""Look for what would make a score too good, before any training."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.data.columns import to_features
from harness.data.dataset import Dataset
from harness.data.drift import find_drift
from harness.data.identifiers import is_identifier, is_named_as_group
from harness.data.identities import find_identity
from harness.data.leaks import Predictive, find_predictive, restates_target
from harness.data.questions import Question, as_yaml
from harness.data.remarks import Remark
from harness.data.subjects import Subjects, find_subjects
from harness.spec.schema import DatasetSpec

Columns = dict[str, pd.Series]  # by name, each with the same rows as a `Dataset`


@dataclass(frozen=True)
class Review:
    questions: list[Question]
    remarks: list[Remark]


def unusable_columns(
    columns: Columns, data: Dataset, spec: DatasetSpec, keep: list[str]
) -> list[Remark]:
    """The would-be features that leave no doubt: constants, identifiers and the target again."""
    originals = np.arange(len(data)) if spec.group else np.unique(data.units, return_index=True)[1]
    remarks = []
    for name, values in columns.items():
        if name in keep:
            continue
        if values.head(1000).nunique(dropna=False) < 2 and values.nunique(dropna=False) < 2:
            remarks.append(Remark("set_aside", f"Set aside: '{name}' is constant.", name))
        elif is_identifier(name, values.iloc[originals], data.y[originals]):
            remarks.append(_set_aside(name, "is an identifier"))
        elif len(columns) > 1 and restates_target(values, data):
            remarks.append(_set_aside(name, "gives the target away exactly"))
    return remarks


def review(
    features: Columns, others: Columns, data: Dataset, spec: DatasetSpec, keep: list[str], ask: bool
) -> Review:
    """Look for leaks among `features`, and for subjects and drift among those and the `others`.

    Unless it may `ask`, it leaves the folds alone and sets aside what tells nearly all.
    """
    unsettled = {name: values for name, values in features.items() if name not in keep}
    predictive = find_predictive(unsettled, data)
    shuffled, subjects = not spec.time, None
    # Subjects are sought even under `group: false` if they could pass for leaks.
    wanted = (ask and spec.group is None) or (spec.group is False and _suspects(predictive))
    if shuffled and wanted:
        subjects = _subjects(features | others, data, predictive)
    if subjects:
        data = replace(data, units=subjects.units)
        predictive = find_predictive({p.column: features[p.column] for p in predictive}, data)
    questions = [subjects.question] if subjects and spec.group is None else []

    innocent = {name: v for name, v in unsettled.items() if name not in _suspects(predictive)}
    identity = find_identity(innocent, data) if ask and len(features) > 2 else None

    # A level that wanders is well explained by its date, which is drift and no leak.
    dates = [name for name, values in features.items() if values.dtype.kind == "M"]
    clocks = [] if data.labels else dates
    if ask and spec.time is None:
        leaks = [name for name in _suspects(predictive) if name not in clocks]
        leaks += identity.columns if identity else []
        if drift := find_drift(features | others, without(data, features, leaks)):
            questions.append(drift.question)
            predictive = [p for p in predictive if p.column != drift.column]
    elif spec.time is False:
        predictive = [p for p in predictive if p.column not in clocks]

    questions += [identity.question] if identity else []
    remarks = []
    for found in predictive:
        if ask and found.suspect and len(features) > 1:
            questions.append(found.question)
        elif found.tells_nearly_all and len(features) > 1:
            remarks.append(_set_aside(found.column, f"gives the target away: {found.evidence}"))
        else:
            remarks.append(found.remark)
    return Review(questions, remarks + _hints(unsettled, spec))


def without(data: Dataset, columns: Columns, names: list[str]) -> Dataset:
    """The data, less the features that the named columns give."""
    given = to_features({name: columns[name].head(0) for name in names}).columns
    return replace(data, features=data.features.drop(columns=given))


def _suspects(predictive: list[Predictive]) -> list[str]:
    return [found.column for found in predictive if found.suspect]


def _subjects(columns: Columns, data: Dataset, predictive: list[Predictive]) -> Subjects | None:
    """A suspect may be a subject's trait, which reveals it, or a leak, which hides it."""
    subjects, suspects = find_subjects(columns, data), _suspects(predictive)
    if subjects or not suspects:
        return subjects
    rest = {name: values for name, values in columns.items() if name not in suspects}
    return find_subjects(rest, without(data, columns, suspects))


def _set_aside(name: str, reason: str) -> Remark:
    way_back = f"`keep: {as_yaml([name])}` brings it back."
    return Remark("set_aside", f"Set aside: '{name}' {reason}. {way_back}", name)


def _hints(columns: Columns, spec: DatasetSpec) -> list[Remark]:
    """Stricter folds may suit the model's use even where shuffling showed no harm."""
    remarks = []
    for name, values in columns.items():
        if spec.time is None and values.dtype.kind == "M":
            advice = f"if the model will predict later rows, set `time: {as_yaml(name)}`"
            remarks.append(Remark("note", f"'{name}' holds dates; {advice}.", name))
        elif spec.group is None and is_named_as_group(name, values):
            advice = f"if the model will meet new ones, set `group: {as_yaml(name)}`"
            remarks.append(Remark("note", f"'{name}' looks like a group of rows; {advice}.", name))
    return remarks
