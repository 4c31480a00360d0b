"""Work out the task and the labels from the target column."""

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.errors import InputError, listed, unknown
from harness.spec.schema import DatasetSpec, Task
from harness.text import label_key

MAX_CLASSES = 200
_USUAL_POSITIVES = ("1", "true", "yes", "y", "bad", "positive", "default")


def read_target(values: pd.Series, spec: DatasetSpec) -> tuple[Task, Array, tuple[str, ...]]:
    """The task, the targets as numbers (NaN where missing), and the classes' labels."""
    n_distinct, numeric = values.nunique(), values.dtype.kind == "f"
    if n_distinct < 2:
        raise InputError(f"'{values.name}' has fewer than two distinct values.", "target")
    inferred: Task = "regression" if numeric else "multiclass"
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
            f"for a {task} "
            "task. If some of them mean no value, list those under `missing:`.",
            "target",
        )
    y = np.where(codes < 0, np.nan, codes)
    if task == "binary" and _positive_index(labels, codes, spec.positive) == 0:
        return task, 1 - y, (labels[1], labels[0])
    return task, y, tuple(labels)


def _positive_index(labels: list[str], codes: Array, positive: str | None) -> int:
    """The class that the spec names, else one with a usual name, else the rarer one."""
    keys = list(map(label_key, labels))
    if positive is not None:
        if label_key(positive) not in keys:
            raise unknown("label", positive, labels, "positive")
        return keys.index(label_key(positive))
    usual = [index for index, key in enumerate(keys) if key in _USUAL_POSITIVES]
    return usual[0] if len(usual) == 1 else int((codes == 1).sum() <= (codes == 0).sum())
