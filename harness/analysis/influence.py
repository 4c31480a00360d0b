"""Each row's contribution to a score: its weight times the score's derivative by that weight.

Contributions sum to 0, and for independent rows their squares sum to the score's variance. This is
the infinitesimal jackknife; for AUC it gives DeLong's variance.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from harness.arrays import Array
from harness.metrics import Metric, _positive, as_numbers


def contributions(
    metric: Metric, y: Array, predictions: Array, weights: Array | None = None
) -> Array:
    """One number for each row. The score must be defined on these rows."""
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    if is_mean(metric):
        return np.asarray(shares * _centred(_row_scores(metric, y, predictions), shares))
    return np.asarray(shares * _DERIVATIVES[metric.name](y, predictions, shares))


def is_mean(metric: Metric) -> bool:
    """Whether the metric is a weighted mean of each row's own score."""
    return metric.name not in _DERIVATIVES


def _centred(values: Array, shares: Array) -> Array:
    return np.asarray(values - (shares * values).sum())


def _row_scores(metric: Metric, y: Array, p: Array) -> Array:
    scores: Array
    match metric.name:
        case "mse" | "brier":
            actual, predicted = as_numbers(y, p)
            scores = ((actual - predicted) ** 2).sum(axis=1)
        case "mae":
            scores = np.abs(y - p)
        case "accuracy":
            scores = p.argmax(axis=1) == y
        case "log_loss":
            own = p[np.arange(len(y)), y.astype(np.intp)]
            scores = -np.log(np.maximum(own, np.finfo(float).eps))
        case "poisson_deviance":
            scores = 2 * special.kl_div(y, _positive(p))
        case "gamma_deviance":
            ratio = y / _positive(p)
            scores = 2 * (ratio - np.log(ratio) - 1)
        case "pinball":
            quantile = metric(np.ones(1), np.zeros(1))  # the cost of falling short by 1
            scores = (y - p) * (quantile - (y < p))
        case _:
            raise NotImplementedError(f"no row contributions for {metric.name}")
    return scores


def _rmse(y: Array, p: Array, shares: Array) -> Array:
    squares = (y - p) ** 2
    rmse = np.sqrt((shares * squares).sum())
    return np.asarray((squares - rmse**2) / (2 * rmse) if rmse else np.zeros(len(y)))


def _r2(y: Array, p: Array, shares: Array) -> Array:
    squares, deviations = (y - p) ** 2, _centred(y, shares) ** 2
    mse, variance = (shares * squares).sum(), (shares * deviations).sum()
    return np.asarray((mse / variance * deviations - squares) / variance)


def _by_rank(positive: Array, scores: Array, shares: Array) -> tuple[Array, Array, Array]:
    """Each row's rank among the distinct scores, from the top, and each rank's two class shares."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    return ranks, np.bincount(ranks, shares * positive), np.bincount(ranks, shares * ~positive)


def _within_classes(positive: Array, values: Array, shares: Array) -> Array:
    """The derivative of the positives' mean value plus the negatives'."""
    classes = positive.astype(np.intp)
    totals = np.bincount(classes, shares)
    means = np.bincount(classes, shares * values) / totals
    return np.asarray((values - means[classes]) / totals[classes])


def _one_auc(positive: Array, scores: Array, shares: Array) -> Array:
    ranks, positives, negatives = _by_rank(positive, scores, shares)
    negatives_above = (negatives.cumsum() - negatives / 2) / negatives.sum()
    positives_above = (positives.cumsum() - positives / 2) / positives.sum()
    placements = np.where(positive, -negatives_above[ranks], positives_above[ranks])
    return _within_classes(positive, placements, shares)


def _auc(y: Array, p: Array, shares: Array) -> Array:
    classes = [1] if p.shape[1] == 2 else np.unique(y).astype(int)
    return np.asarray(sum(_one_auc(y == k, p[:, k], shares) for k in classes) / len(classes))


def _ks(y: Array, p: Array, shares: Array) -> Array:
    """A maximum moves as it would at the threshold that attains it."""
    positive = y == 1
    ranks, positives, negatives = _by_rank(positive, p[:, 1], shares)
    distances = positives.cumsum() / positives.sum() - negatives.cumsum() / negatives.sum()
    threshold = np.abs(distances).argmax()
    correct = (ranks <= threshold) == positive
    return np.asarray(np.sign(distances[threshold]) * _within_classes(positive, correct, shares))


def _average_precision(y: Array, p: Array, shares: Array) -> Array:
    """A row changes the precision at its own rank and at all below; a positive also adds a term."""
    positive = y == 1
    ranks, positives, negatives = _by_rank(positive, p[:, 1], shares)
    flagged = np.maximum((positives + negatives).cumsum(), np.finfo(float).tiny)
    precision, recall_steps = positives.cumsum() / flagged, positives / positives.sum()

    def from_here_down(values: Array) -> Array:
        return np.asarray((recall_steps * values / flagged)[::-1].cumsum()[::-1])

    own_term = _centred(precision, recall_steps) / positives.sum()
    gain, harm = own_term + from_here_down(1 - precision), from_here_down(precision)
    return np.where(positive, gain[ranks], -harm[ranks])


_DERIVATIVES: dict[str, Callable[[Array, Array, Array], Array]] = {
    "auc": _auc,
    "gini": lambda y, p, shares: 2 * _auc(y, p, shares),
    "average_precision": _average_precision,
    "ks": _ks,
    "rmse": _rmse,
    "r2": _r2,
}
