"""Refuse a plan that could only fail, or mislead, once training had begun."""

from dataclasses import replace

import numpy as np

from harness.data.dataset import Dataset
from harness.data.folds import TrainTest, make_folds
from harness.data.remarks import Remark
from harness.errors import InputError, unknown
from harness.metrics import Metric
from harness.models.pipeline import ModelConfig
from harness.spec.knobs import KNOBS, checked
from harness.spec.schema import Spec, Sweep

MAX_CELLS = 100_000
DATA_SWEEPS = ("label_noise", "train_size", "features")


def check_size(spec: Spec) -> None:
    variants = 1 + (len(spec.sweep.values) if spec.sweep else 0)
    folds = spec.cv.folds * (spec.cv.repeats or 1)
    if (n_cells := len(spec.datasets) * len(spec.models) * folds * variants) > MAX_CELLS:
        raise InputError(f"this spec has {n_cells:,} cells; the limit is {MAX_CELLS:,}.")


def check_sweep(sweep: Sweep | None) -> None:
    if sweep is None:
        return
    if sweep.over not in (*KNOBS, *DATA_SWEEPS) and not sweep.models:  # a team's model has its own
        raise unknown("sweep", sweep.over, (*KNOBS, *DATA_SWEEPS), "over")
    for value in sweep.values:
        number = value if isinstance(value, int | float) else -1
        if sweep.over in KNOBS:
            checked(sweep.over, value)
        elif sweep.over == "label_noise" and not 0 <= number < 1:
            raise InputError(f"{value} is not a share below 1.", "values")
        elif sweep.over == "train_size" and number <= 0:
            raise InputError(f"{value} is neither a share nor a count.", "values")
        elif sweep.over == "features" and (number < 1 or number % 1):
            raise InputError(f"{value} is not a count of features.", "values")


def check_spoiling(over: str, value: float, config: ModelConfig, n_train: int) -> None:
    if over == "train_size" and value > n_train:
        raise InputError(f"the sweep asks for {value:,.0f} rows, and a fold trains on {n_train:,}.")
    if over == "label_noise" and config.fixed.get("loss") in ("poisson", "gamma"):
        raise InputError("label noise can make targets negative, which this loss cannot fit.")


def small_classes(data: Dataset, n_folds: int) -> list[Remark]:
    counts = {label: (data.y == index).sum() for index, label in enumerate(data.labels)}
    return [
        Remark(
            "warning",
            f"Warning: the class '{label}' has {count} rows, too few for {n_folds} folds.",
        )
        for label, count in counts.items()
        if count < n_folds
    ]


def check_folds(data: Dataset, splits: list[TrainTest], metric: Metric, inner_folds: int) -> None:
    for fold, (_, test) in enumerate(splits):
        guess = np.ones((len(test), len(data.labels)) if data.labels else len(test))
        if np.isnan(metric(data.y[test], guess)):
            cause = "its rows are all of one class" if data.labels else "of its targets"
            problem = f"{metric.label} is undefined on test fold {fold}, because {cause}."
            advice = "Use fewer folds or another metric."
            small = [remark.text for remark in small_classes(data, len(splits))]
            raise InputError(" ".join([problem, advice, *small]))
    smallest = min((train for train, _ in splits), key=len)
    try:
        make_folds(replace(data, features=data.features[[]]).take(smallest), inner_folds, 0)
    except InputError as error:
        raise InputError(f"in the inner folds: {error}") from None
