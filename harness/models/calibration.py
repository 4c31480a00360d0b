"""A rising map from a model's probabilities to calibrated ones."""

from dataclasses import dataclass, replace

import numpy as np

from harness.arrays import Array

_EPSILON = np.finfo(float).eps


@dataclass(frozen=True)
class Calibration:
    """softmax(slope * log(p + smoothing) + intercepts), which for two classes is Platt scaling.

    Without smoothing it is linear in a booster's raw scores, so its leaves can absorb it.
    """

    slope: float  # above 0
    intercepts: tuple[float, ...]  # for each class that training saw; the first is 0
    smoothing: float = 0.0  # lifts a probability of 0, such as a forest gives, off minus infinity
    spread: float | None = None  # of the models that it was learned from, until `for_refit`

    def __post_init__(self) -> None:
        object.__setattr__(self, "intercepts", tuple(self.intercepts))  # JSON gives a list

    def apply(self, log_probabilities: Array) -> Array:
        if self.smoothing:
            log_probabilities = np.logaddexp(log_probabilities, np.log(self.smoothing))
        return np.asarray(np.exp(log_softmax(self.slope * log_probabilities + self.intercepts)))

    def for_refit(self, probabilities: Array, rates: Array) -> "Calibration":
        """For a model of more rows, with these probabilities and base rates on its own rows.

        A fixed penalty holds such a model back less, so it needs less stretching than they did.
        """
        own_spread = spread_of(probabilities, self.smoothing)
        if not self.spread or self.slope <= 1 or own_spread <= self.spread:
            return replace(self, spread=None)
        slope = 1 + (self.slope - 1) * self.spread / own_spread
        intercepts = self.intercepts + (self.slope - slope) * smoothed_log(rates, self.smoothing)
        return Calibration(slope, tuple((intercepts - intercepts[0]).tolist()), self.smoothing)

    @property
    def score_shifts(self) -> Array:
        """The intercepts by a booster's raw scores, of which two classes have only one."""
        return np.array(self.intercepts[1:] if len(self.intercepts) == 2 else self.intercepts)


def base_rates(y: Array, weights: Array | None) -> Array:
    """Each class's share of the weight, for the classes present."""
    totals = np.bincount(np.unique(y, return_inverse=True)[1], weights)
    return np.asarray(totals / totals.sum())


def smoothed_log(probabilities: Array, smoothing: float = 0.0) -> Array:
    return np.asarray(np.log(np.maximum(probabilities + smoothing, _EPSILON)))


def spread_of(probabilities: Array, smoothing: float) -> float:
    """How much the log-odds vary from row to row."""
    logs = smoothed_log(probabilities, smoothing)
    return float((logs - logs.mean(axis=1, keepdims=True)).std(axis=0).mean())


def log_softmax(scores: Array) -> Array:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))
