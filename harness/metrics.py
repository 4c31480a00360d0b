"""Scores of predictions: probabilities (n_rows, n_classes) for classes, else values (n_rows,).

Tuning scores thousands of curves' points, so these skip scikit-learn's input checks, which cost
more than the sums. The tests hold them to scikit-learn's results. An undefined score is NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from harness.arrays import Array
from harness.errors import InputError, unknown
from harness.spec.schema import TaskType

_CLASSES: tuple[TaskType, ...] = ("binary", "multiclass")
_NUMBERS: tuple[TaskType, ...] = ("regression",)
DEFAULT_METRIC: dict[TaskType, str] = {
    "binary": "auc",
    "multiclass": "log_loss",
    "regression": "mse",
}
METRIC_OF_LOSS = {"poisson": "poisson_deviance", "gamma": "gamma_deviance", "quantile": "pinball"}


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    tasks: tuple[TaskType, ...]
    sign: int  # 1 where higher is better, else -1
    function: Callable[[Array, Array, Array | None], float]

    def __call__(self, y: Array, predictions: Array, weights: Array | None = None) -> float:
        if len(y) == 0 or (weights is not None and not weights.any()):
            return np.nan
        with np.errstate(invalid="ignore", divide="ignore"):
            score = float(self.function(y, predictions, weights))
        return score if np.isfinite(score) else np.nan


def _mean(values: Array, weights: Array | None) -> float:
    return float(values.mean() if weights is None else np.average(values, weights=weights))


def ranked_counts(positive: Array, scores: Array, weights: Array | None) -> tuple[Array, Array]:
    """The weight of positives and of negatives at or above each distinct score, from the top."""
    order = np.argsort(-scores)
    ranked = scores[order]
    ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
    if weights is None:
        hits = np.cumsum(positive[order])[ends]
        return hits, ends + 1 - hits
    hits, alarms = (np.cumsum((weights * own)[order])[ends] for own in (positive, ~positive))
    return hits, alarms


def _one_auc(positive: Array, scores: Array, weights: Array | None) -> float:
    hits, alarms = ranked_counts(positive, scores, weights)
    area = ((alarms[1:] - alarms[:-1]) * (hits[1:] + hits[:-1])).sum() + alarms[0] * hits[0]
    return float(area / (2 * hits[-1] * alarms[-1]))


def _auc(y: Array, p: Array, weights: Array | None) -> float:
    """With more than two classes, the mean over the classes present of each against the rest."""
    classes = [1] if p.shape[1] == 2 else np.unique(y).astype(int)
    return sum(_one_auc(y == k, p[:, k], weights) for k in classes) / len(classes)


def _average_precision(y: Array, p: Array, weights: Array | None) -> float:
    hits, alarms = ranked_counts(y == 1, p[:, 1], weights)
    return float(np.nansum(np.diff(hits, prepend=0) * hits / (hits + alarms)) / hits[-1])


def _ks(y: Array, p: Array, weights: Array | None) -> float:
    hits, alarms = ranked_counts(y == 1, p[:, 1], weights)
    return float(np.abs(hits / hits[-1] - alarms / alarms[-1]).max())


def _log_loss(y: Array, p: Array, weights: Array | None) -> float:
    own = p[np.arange(len(y)), y.astype(np.intp)]
    return _mean(-np.log(np.maximum(own, np.finfo(float).eps)), weights)


def as_output(values: Array, n_classes: int) -> Array:
    """A library's output in the form that is scored, from one column for two classes or from K."""
    values = np.array(values, np.float64)
    if n_classes == 2 and values.ndim == 1:
        return np.column_stack([1 - values, values])
    return values / values.sum(axis=1, keepdims=True) if n_classes else values


def as_numbers(y: Array, predictions: Array) -> tuple[Array, Array]:
    """Targets and predictions as (n_rows, k) numbers whose squared distance is MSE or Brier."""
    if predictions.ndim == 1:
        return y[:, None], predictions[:, None]
    if predictions.shape[1] == 2:
        return y[:, None], predictions[:, 1:]
    return np.eye(predictions.shape[1])[y.astype(np.intp)], predictions


def _squared(y: Array, predictions: Array, weights: Array | None) -> float:
    actual, predicted = as_numbers(y, predictions)
    return _mean(((actual - predicted) ** 2).sum(axis=1), weights)


def _r2(y: Array, p: Array, weights: Array | None) -> float:
    return float(
        1 - np.divide(_squared(y, p, weights), _mean((y - _mean(y, weights)) ** 2, weights))
    )


def _positive(p: Array) -> Array:
    """A model fitted to another loss can predict 0 or less, where a deviance is undefined."""
    return np.asarray(np.maximum(p, 1e-6 * np.abs(p).mean()))


def _poisson(y: Array, p: Array, weights: Array | None) -> float:
    p = _positive(p)
    return 2 * _mean(y * np.log(np.where(y == 0, 1, y / p)) - y + p, weights)


def _gamma(y: Array, p: Array, weights: Array | None) -> float:
    ratio = y / _positive(p)
    return 2 * _mean(ratio - np.log(ratio) - 1, weights)


def _pinball(y: Array, p: Array, weights: Array | None, quantile: float = 0.5) -> float:
    return _mean((y - p) * (quantile - (y < p)), weights)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("auc", "AUC", _CLASSES, 1, _auc),
        Metric("gini", "Gini", ("binary",), 1, lambda y, p, w: 2 * _auc(y, p, w) - 1),
        Metric("log_loss", "log-loss", _CLASSES, -1, _log_loss),
        Metric("brier", "Brier score", _CLASSES, -1, _squared),
        Metric("average_precision", "average precision", ("binary",), 1, _average_precision),
        Metric("ks", "KS", ("binary",), 1, _ks),
        Metric("accuracy", "accuracy", _CLASSES, 1, lambda y, p, w: _mean(p.argmax(1) == y, w)),
        Metric("mse", "MSE", _NUMBERS, -1, _squared),
        Metric("rmse", "RMSE", _NUMBERS, -1, lambda y, p, w: _squared(y, p, w) ** 0.5),
        Metric("mae", "MAE", _NUMBERS, -1, lambda y, p, w: _mean(np.abs(y - p), w)),
        Metric("r2", "R²", _NUMBERS, 1, _r2),
        Metric("poisson_deviance", "Poisson deviance", _NUMBERS, -1, _poisson),
        Metric("gamma_deviance", "gamma deviance", _NUMBERS, -1, _gamma),
        Metric("pinball", "pinball loss", _NUMBERS, -1, _pinball),
    )
}


def get_metric(name: str, task: TaskType, quantile: float = 0.5) -> Metric:
    if name not in METRICS:
        raise unknown("metric", name, METRICS, "metric")
    metric = METRICS[name]
    if task not in metric.tasks:
        suitable = ", ".join(other for other in METRICS if task in METRICS[other].tasks)
        raise InputError(f"{name} does not suit a {task} target. Choices: {suitable}.", "metric")
    if name == "pinball":
        return replace(metric, function=partial(_pinball, quantile=quantile))
    return metric


def standard_metrics(task: TaskType) -> list[str]:
    """The metrics that every run reports for this task."""
    special = METRIC_OF_LOSS.values()
    return [name for name in METRICS if task in METRICS[name].tasks and name not in special]


def squared_metric(task: TaskType) -> Metric:
    return METRICS["mse" if task == "regression" else "brier"]
