"""How often the largest of several correlated statistics is large by chance.

As in Hsu's approximation to Dunnett's test, one common factor explains the correlations. Given the
factor the statistics are independent, so a sum over its values replaces random draws.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from harness.arrays import Array

Loadings = tuple[float, ...]  # each statistic's correlation with the common factor

_FACTOR = np.linspace(-9, 9, 721)
_CHANCES = special.softmax(-(_FACTOR**2) / 2)
_MAX_LOADING = 0.999  # beyond it, a statistic changes faster than the grid can follow


def factor_loadings(correlations: Array) -> Loadings:
    """By principal axes. Signs do not matter to two-sided tests, nor does order."""
    reduced = correlations - np.diag(np.diag(correlations))
    loadings = np.sqrt(np.abs(reduced).max(axis=1))
    for _ in range(10):
        np.fill_diagonal(reduced, loadings**2)
        values, vectors = np.linalg.eigh(reduced)
        loadings = np.minimum(np.sqrt(max(values[-1], 0)) * np.abs(vectors[:, -1]), _MAX_LOADING)
    return tuple(sorted(loadings.tolist()))


def joint_p(p: float, loadings: Loadings) -> float:
    """The chance that any of the statistics has a two-sided p-value of `p` or less."""
    if len(loadings) < 2:
        return p
    cut, common = special.ndtri(p / 2), np.outer(_FACTOR, loadings)
    spread = np.sqrt(1 - np.square(loadings))
    beyond = special.ndtr((cut - common) / spread) + special.ndtr((cut + common) / spread)
    any_beyond = -np.expm1(special.log1p(-np.minimum(beyond, 1)).sum(axis=1))
    return float(np.clip(_CHANCES @ any_beyond, p, 1))


@lru_cache(maxsize=1024)
def level_for(alpha: float, loadings: Loadings) -> float:
    """The `p` whose `joint_p` is `alpha`. Their ratio changes slowly, so rescaling converges."""
    p = alpha
    for _ in range(20):
        p *= alpha / joint_p(p, loadings)
    return p
