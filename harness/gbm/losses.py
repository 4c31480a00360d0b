"""Each loss: where boosting starts, its derivatives, and the best value for a leaf.

Scores have shape (n_outputs, n_rows); derivatives (n_outputs, n_rows, 2), gradient then Hessian.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from harness.gbm import loss_kernels as kernels
from harness.gbm.jit import Array
from harness.gbm.team import Team


class Loss(ABC):
    n_outputs = 1
    max_step = math.inf  # where the Hessian can vanish, a Newton step needs a bound
    min_hessian = 0.0

    @abstractmethod
    def start(self, y: Array, weights: Array | None) -> Array:
        """The constant scores that minimise the loss."""

    @abstractmethod
    def derivatives(
        self, y: Array, scores: Array, weights: Array | None, out: Array, team: Team
    ) -> None:
        """Write each row's unweighted gradient and Hessian."""

    @abstractmethod
    def of_rows(self, y: Array, scores: Array) -> Array:
        """Each row's loss."""

    def to_prediction(self, scores: Array) -> Array:
        """Values (n_rows,), or class probabilities (n_rows, n_classes)."""
        return np.asarray(scores[0])


class LineSearchLoss(Loss):
    """A loss without useful curvature: trees follow its gradient, and leaves are searched."""

    @abstractmethod
    def leaf_value(self, residuals: Array, weights: Array | None) -> float: ...


class SquaredError(Loss):
    def start(self, y: Array, weights: Array | None) -> Array:
        return np.array([np.average(y, weights=weights)])

    def derivatives(
        self, y: Array, scores: Array, weights: Array | None, out: Array, team: Team
    ) -> None:
        team.run(team.size_for(len(y)), kernels.squared_derivatives, y, scores[0], out[0])

    def of_rows(self, y: Array, scores: Array) -> Array:
        return np.asarray((y - scores[0]) ** 2 / 2)


class Quantile(LineSearchLoss):
    def __init__(self, alpha: float, slope: float = 1.0) -> None:
        self.alpha, self.slope = alpha, slope

    def start(self, y: Array, weights: Array | None) -> Array:
        return np.array([quantile(y, weights, self.alpha)])

    def derivatives(
        self, y: Array, scores: Array, weights: Array | None, out: Array, team: Team
    ) -> None:
        # At the kink any slope between the two is valid. Zero lets ties sit still.
        out[0, :, 0] = self.slope * ((y < scores[0]) - self.alpha * (y != scores[0]))
        out[0, :, 1] = 1

    def of_rows(self, y: Array, scores: Array) -> Array:
        return np.asarray(self.slope * (y - scores[0]) * (self.alpha - (y < scores[0])))

    def leaf_value(self, residuals: Array, weights: Array | None) -> float:
        return quantile(residuals, weights, self.alpha)


class Huber(LineSearchLoss):
    """Squared up to the `alpha` quantile of the residuals' sizes, and linear beyond."""

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha
        self.delta = self.first_delta = math.inf

    def start(self, y: Array, weights: Array | None) -> Array:
        median = quantile(y, weights, 0.5)
        self.first_delta = self._delta(y - median, weights)
        return np.array([median])

    def derivatives(
        self, y: Array, scores: Array, weights: Array | None, out: Array, team: Team
    ) -> None:
        errors = scores[0] - y
        self.delta = self._delta(errors, weights)
        out[0, :, 0] = np.clip(errors, -self.delta, self.delta)
        out[0, :, 1] = 1

    def of_rows(self, y: Array, scores: Array) -> Array:
        # A shrinking delta would make every curve fall, so curves keep the first one.
        size = np.abs(y - scores[0])
        squared = np.minimum(size, self.first_delta)
        return np.asarray(squared * (size - squared / 2))

    def leaf_value(self, residuals: Array, weights: Array | None) -> float:
        median = quantile(residuals, weights, 0.5)
        deviations = np.clip(residuals - median, -self.delta, self.delta)
        return median + float(np.average(deviations, weights=weights))

    def _delta(self, errors: Array, weights: Array | None) -> float:
        sizes = np.abs(errors)  # a target that is nearly always 0 must not give a delta of 0
        return quantile(sizes, weights, self.alpha) or float(sizes.mean())


class _LogLink(Loss):
    max_step = 3.0

    def start(self, y: Array, weights: Array | None) -> Array:
        return np.log([np.average(y, weights=weights)])

    def to_prediction(self, scores: Array) -> Array:
        return np.asarray(np.exp(scores[0]))


class Poisson(_LogLink):
    def derivatives(
        self, y: Array, scores: Array, weights: Array | None, out: Array, team: Team
    ) -> None:
        out[0, :, 1] = mean = np.exp(scores[0])
        out[0, :, 0] = mean - y

    def of_rows(self, y: Array, scores: Array) -> Array:
        return np.asarray(np.exp(scores[0]) - y * scores[0])


class Gamma(_LogLink):
    def derivatives(
        self, y: Array, scores: Array, weights: Array | None, out: Array, team: Team
    ) -> None:
        out[0, :, 1] = ratio = y * np.exp(-scores[0])
        out[0, :, 0] = 1 - ratio

    def of_rows(self, y: Array, scores: Array) -> Array:
        return np.asarray(y * np.exp(-scores[0]) + scores[0])


class BinaryLogLoss(Loss):
    max_step = 20.0
    min_hessian = 1e-3

    def start(self, y: Array, weights: Array | None) -> Array:
        negative, positive = _log_priors(y, weights, 2)
        return np.array([positive - negative])

    def derivatives(
        self, y: Array, scores: Array, weights: Array | None, out: Array, team: Team
    ) -> None:
        team.run(team.size_for(len(y)), kernels.logistic_derivatives, y, scores[0], out[0])

    def of_rows(self, y: Array, scores: Array) -> Array:
        softplus = np.maximum(scores[0], 0) + np.log1p(np.exp(-np.abs(scores[0])))
        return np.asarray(softplus - y * scores[0])

    def to_prediction(self, scores: Array) -> Array:
        probabilities = np.empty((scores.shape[1], 2))
        kernels.sigmoid_pairs(scores[0], probabilities)
        return probabilities


class MulticlassLogLoss(Loss):
    max_step = BinaryLogLoss.max_step
    min_hessian = BinaryLogLoss.min_hessian

    def __init__(self, n_classes: int) -> None:
        self.n_outputs = n_classes

    def start(self, y: Array, weights: Array | None) -> Array:
        return _log_priors(y, weights, self.n_outputs)

    def derivatives(
        self, y: Array, scores: Array, weights: Array | None, out: Array, team: Team
    ) -> None:
        team.run(team.size_for(2 * scores.size), kernels.softmax_derivatives, y, scores, out)

    def of_rows(self, y: Array, scores: Array) -> Array:
        shifted = scores - scores.max(axis=0)
        own = shifted[y.astype(np.intp), np.arange(len(y))]
        return np.asarray(np.log(np.exp(shifted).sum(axis=0)) - own)

    def to_prediction(self, scores: Array) -> Array:
        probabilities = np.empty(scores.shape[::-1])
        kernels.softmax(scores, probabilities.reshape(-1))
        return probabilities


def log_loss(n_classes: int) -> Loss:
    return BinaryLogLoss() if n_classes == 2 else MulticlassLogLoss(n_classes)


REGRESSION_LOSSES: dict[str, Callable[[float], Loss]] = {
    "squared_error": lambda alpha: SquaredError(),
    "absolute_error": lambda alpha: Quantile(0.5, slope=2.0),
    "huber": Huber,
    "quantile": Quantile,
    "poisson": lambda alpha: Poisson(),
    "gamma": lambda alpha: Gamma(),
}


def quantile(values: Array, weights: Array | None, alpha: float) -> float:
    """The smallest value with at least `alpha` of the weight at or below it."""
    if weights is not None:
        return float(np.quantile(values, alpha, weights=weights, method="inverted_cdf"))
    rank = max(math.ceil(alpha * len(values)) - 1, 0)
    return float(np.partition(values, rank)[rank])


def _log_priors(y: Array, weights: Array | None, n_classes: int) -> Array:
    totals = np.bincount(y.astype(np.intp), weights, n_classes)
    return np.asarray(np.log(np.maximum(totals / totals.sum(), 1e-15)))
