"""The scale on which effects add up: log-odds for classes, the target's own for numbers."""

import numpy as np
from scipy import special

from harness.arrays import Array

_SMOOTHING = 1e-4  # a forest's probabilities reach 0 and 1


def as_columns(predictions: Array) -> Array:
    """(n_rows, n_outputs). Two classes have one output, the positive class's probability."""
    if predictions.ndim == 1:
        return predictions[:, None]
    return predictions[:, 1:] if predictions.shape[1] == 2 else predictions


def log_odds(probabilities: Array) -> Array:
    return np.asarray(special.logit(_SMOOTHING + (1 - 2 * _SMOOTHING) * probabilities))


def shifted(columns: Array, shift: Array, classes: bool) -> Array:
    return np.asarray(special.expit(log_odds(columns) + shift) if classes else columns + shift)


def slopes(start: Array, end: Array, classes: bool) -> Array:
    """How far each output moves for a unit of shift, on average on its way from start to end."""
    if not classes:
        return np.ones_like(start)
    distance = log_odds(end) - log_odds(start)
    tangent = start * (1 - start) + _SMOOTHING
    return np.asarray(np.divide(end - start, distance, out=tangent, where=abs(distance) > 1e-6))
