"""Bring a feature in unusual units into the range where every library can tell its values apart."""

import numpy as np

from harness.arrays import Array

_FARTHEST = 1e4  # spreads from 0; here float32 still has a thousand steps in a spread
_WIDEST = 1e15  # squares must fit in float32
# scikit-learn's trees never cut between neighbours that are within 1e-7 of each other.
_NARROWEST, _NARROWEST_PER_VALUE = 1e-4, 2e-8


def feature_units(values: Array) -> tuple[float, float]:
    """The offset to subtract, and then the scale to divide by: 0 and 1 for an ordinary column."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < 2:
        return 0.0, 1.0
    # Between counting rows and counting values: neither a common code nor a few outliers decide.
    weights = np.sqrt(counts)
    centre = _median(distinct, weights)
    distances = np.abs(distinct - centre)
    apart = distances > 1e-14 * abs(centre)  # by more than a rounding error
    if not apart.any():
        return 0.0, 1.0
    spread = _median(distances[apart], weights[apart])
    small_integers = abs(centre) < 1e6 and not (distinct % 1).any()  # exact in float32
    far_off = abs(centre) > _FARTHEST * spread and not small_integers
    in_range = max(_NARROWEST, _NARROWEST_PER_VALUE * len(distinct)) <= spread <= _WIDEST
    return centre if far_off else 0.0, 1.0 if in_range else 10.0 ** int(np.floor(np.log10(spread)))


def _median(values: Array, weights: Array) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
