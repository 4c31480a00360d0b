"""Work out the task and the labels from the target column."""

import re
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.questions import Answer, Question, as_yaml
from harness.errors import InputError, listed, unknown
from harness.spec.schema import DatasetSpec, TaskType
from harness.text import label_key

MAX_CLASSES = 200
_USUAL_POSITIVES = (
    *("1", "true", "t", "yes", "y", "ja", "j", "oui", "si", "sí", "sì", "sim", "wahr", "vrai"),
    *("bad", "positive", "pos", "+", "default", "present", "on", ".t."),
)
_USUAL_NEGATIVES = (
    *("0", "-1", "false", "f", "no", "n", "nein", "nee", "nej", "non", "não", "nao", "falsch"),
    *("faux", "good", "negative", "neg", "-", "absent", "off", ".f."),
)
_MAX_CODES = 3


def read_target(values: pd.Series, spec: DatasetSpec) -> tuple[TaskType, Array, tuple[str, ...]]:
    """The task, the targets as numbers (NaN where missing), and the classes' labels."""
    n_distinct, numeric = values.nunique(), values.dtype.kind == "f"
    if n_distinct < 2:
        raise InputError(f"'{values.name}' has fewer than two distinct values.", "target")
    inferred: TaskType = "regression" if numeric else "multiclass"
    task = spec.task or ("binary" if n_distinct == 2 or spec.positive else inferred)
    if task != "binary" and spec.positive:
        raise InputError(f"a {task} target has no positive class.", "positive")
    if task == "regression":
        if not numeric or np.isinf(values).any():
            raise InputError(f"regression needs finite numbers in '{values.name}'.", "target")
        return task, values.to_numpy(float), ()

    codes, levels = pd.factorize(values, sort=True)
    labels = [label_key(level) if numeric else str(level) for level in levels]
    if len(labels) > (2 if task == "binary" else MAX_CLASSES):
        raise InputError(
            f"'{values.name}' has {len(labels)} classes ({listed(labels, 8)}), too many "
            f"for a {task} task. If some of them mean no value, list those under `missing:`.",
            "target",
        )
    y = np.where(codes < 0, np.nan, codes)
    if task == "binary" and _positive_index(labels, codes, spec.positive) == 0:
        return task, 1 - y, (labels[1], labels[0])
    return task, y, tuple(labels)


def _positive_index(labels: list[str], codes: Array, positive: str | None) -> int:
    """The class that the spec names, else the one that the words suggest, else the rarer one."""
    keys = list(map(label_key, labels))
    if positive is not None:
        if positive in labels:
            return labels.index(positive)
        if keys.count(label_key(positive)) != 1:
            raise unknown("label", positive, labels, "positive")
        return keys.index(label_key(positive))
    first, second = _leaning(*keys), _leaning(*reversed(keys))
    if first != second:
        return int(second > first)
    return int((codes == 1).sum() <= (codes == 0).sum())


def _leaning(key: str, other: str) -> int:
    """1 for a word that says yes, -1 for one that says no, as `no churn` does beside `churn`."""
    says_no = key in _USUAL_NEGATIVES or re.fullmatch(rf"(no[nt]?)[ _-]?{re.escape(other)}", key)
    if (key, other) == ("f", "m"):  # a sex
        return 0
    return -1 if says_no else int(key in _USUAL_POSITIVES)


def stray_codes(values: pd.Series) -> list[Any]:
    """The values, such as -1, 99 or `unknown`, that alone keep a target from being binary."""
    counts = values.value_counts().loc[lambda count: count > 0]
    if not 2 < len(counts) <= 2 + _MAX_CODES:
        return []
    if values.dtype.kind != "f":
        first, second = map(label_key, counts.index[:2])
        paired = _leaning(first, second) * _leaning(second, first) < 0
        rare = counts.iloc[2:].sum() < 0.05 * counts.sum()
        return list(counts.index[2:]) if paired and rare else []
    for low, high in ((0, 1), (1, 2), (-1, 1)):
        if low in counts and high in counts:
            rest = counts.drop([low, high])
            if all(_is_code(value, counts, low, high) for value in rest.index):
                return sorted(rest.index)
    return []


def _is_code(value: float, counts: pd.Series, low: int, high: int) -> bool:
    """Not if the value carries on a scale, such as -1, 0, 1, or a count, such as 0, 1, 2."""
    if value % 1:
        return False
    if value < -1 or value >= 7:
        return True
    if value == -1:
        return bool(counts[value] < 0.2 * counts.sum())
    poisson_tail = counts[high] ** 2 / (2 * counts[low])
    return bool(counts[value] < min(0.1 * poisson_tail, 0.01 * counts.sum()))


def stray_question(values: pd.Series, codes: list[Any], features: dict[str, pd.Series]) -> Question:
    numeric = values.dtype.kind == "f"
    shown = [label_key(code) if numeric else str(code) for code in codes]
    evidence = (
        f"'{values.name}' has two classes, but for {listed(shown)} in "
        f"{values.isin(codes).sum():,} of {values.count():,} rows."
    )
    unknown_outcome = "if those rows have no known outcome"
    safe = Answer("missing", shown, unknown_outcome)
    if sharing := [name for name, column in features.items() if _holds(column, shown)]:
        evidence += f" `missing: {as_yaml(shown)}` would also blank values of {listed(sharing, 5)}."
        safe = Answer("task", "binary", f"to leave them out, {unknown_outcome}")
    task = "regression" if numeric else "multiclass"
    return Question(evidence, safe, Answer("task", task, "if the values are real"))


def _holds(column: pd.Series, texts: list[str]) -> bool:
    if column.dtype == "category":
        return bool(column.cat.categories.map(label_key).isin(list(map(label_key, texts))).any())
    numbers = pd.to_numeric(pd.Series(texts), errors="coerce").dropna()
    return column.dtype.kind == "f" and bool(column.isin(numbers).any())
