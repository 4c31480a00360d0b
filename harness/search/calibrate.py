"""Learn a calibration from the winner's predictions on the inner folds.

A ranking metric is blind to the size of probabilities, so it may choose a booster of a few rounds,
or a heavy penalty, under which they hardly leave the base rate.
"""

from dataclasses import dataclass

import numpy as np

from harness.arrays import Array
from harness.metrics import Metric
from harness.models.calibration import Calibration, log_softmax, smoothed_log, spread_of

BLIND_METRICS = ("auc", "gini", "ks", "average_precision", "accuracy")
_SMOOTHING = 1e-3  # under one vote of a forest's 300
# Student's t around no change. Its tails let a very flat model have the steep slope that it needs.
_PRIOR_SCALE, _PRIOR_DEGREES = 0.5, 4


@dataclass(frozen=True)
class Validated:
    """One inner fold's validation rows, as a model of its training rows predicted them."""

    probabilities: Array  # (n_rows, n_classes)
    y: Array
    weights: Array
    base_rates: Array  # of the classes in its training rows
    on_training_rows: Array  # its probabilities for some of those


def learn_calibration(
    folds: list[Validated], refit_rates: Array, metric: Metric, boosted: bool
) -> Calibration:
    """For a model that is refitted on rows with these base rates."""
    probabilities = np.concatenate([fold.probabilities for fold in folds])
    smoothing = 0.0 if boosted or probabilities.all() else _SMOOTHING
    log_probabilities = smoothed_log(probabilities, smoothing)
    y = np.concatenate([fold.y for fold in folds])
    weights = np.concatenate([fold.weights for fold in folds])
    weights = weights / weights.mean()
    if metric.name == "accuracy":  # a slope alone leaves the likeliest class as it was tuned
        slope, shifts = _fit(log_probabilities, np.zeros(1), y, weights, with_shifts=False)
        return Calibration(slope, tuple(shifts.tolist()), smoothing)

    # Each model is stretched about its own base rates, or a steep slope would magnify their gaps.
    sizes = [len(fold.y) for fold in folds]
    pivots = np.repeat([smoothed_log(fold.base_rates, smoothing) for fold in folds], sizes, axis=0)
    slope, shifts = _fit(log_probabilities - pivots, pivots, y, weights, with_shifts=True)
    intercepts = (1 - slope) * smoothed_log(refit_rates, smoothing) + shifts
    spread = float(np.mean([spread_of(fold.on_training_rows, smoothing) for fold in folds]))
    return Calibration(slope, tuple((intercepts - intercepts[0]).tolist()), smoothing, spread)


def _fit(
    scores: Array, offsets: Array, y: Array, weights: Array, with_shifts: bool
) -> tuple[float, Array]:
    """The likeliest slope and shifts in softmax(offsets + slope * scores + shifts).

    The prior keeps the map near no change where few rows speak. It is on the log of the slope,
    which therefore stays above 0 and keeps the ranking.
    """
    from scipy.optimize import minimize

    rows = np.arange(len(y))

    def loss_and_gradient(point: Array) -> tuple[float, Array]:
        slope = np.exp(point[0])
        log_p = log_softmax(offsets + slope * scores + point[1:])
        residuals = np.exp(log_p)
        residuals[rows, y] -= 1
        residuals *= weights[:, None]
        gradient = np.append(slope * (residuals * scores).sum(), residuals.sum(axis=0))
        width = _PRIOR_DEGREES * _PRIOR_SCALE**2
        penalty = (_PRIOR_DEGREES + 1) / 2 * np.log1p(point**2 / width).sum()
        gradient += (_PRIOR_DEGREES + 1) * point / (width + point**2)
        return (penalty - (weights * log_p[rows, y]).sum()) / len(y), gradient / len(y)

    bounds = [(-7, 7)] + [(None, None) if with_shifts else (0, 0)] * scores.shape[1]
    start, precision = np.zeros(len(bounds)), {"gtol": 1e-9, "ftol": 1e-13}
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=precision).x
    return float(np.exp(best[0])), best[1:]
