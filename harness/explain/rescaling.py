"""The rising map of the loser's scores that comes closest to the winner's."""

import numpy as np

from harness.arrays import Array

_KNOTS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)  # quantiles of the loser's scores
_MOST = 0.999  # of the way, so that scores which differed still do


def rescaled(loser: Array, winner: Array, weights: Array, variance: float) -> Array:
    """Of one output. `variance` is the loser's, from one training sample to the next.

    Noisy scores gain from being shrunk too. That is not a fault of scale, so it is left out.
    """
    from scipy.optimize import nnls

    shares = weights / weights.sum()
    centred = loser - shares @ loser
    if not np.ptp(loser) or not (spread := np.sqrt(shares @ centred**2)):
        return np.asarray(loser + shares @ (winner - loser))
    knots = np.unique(np.quantile(loser, _KNOTS))
    ramps = np.clip((loser[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
    ramps -= shares @ ramps
    roots, level = np.sqrt(shares), shares @ winner
    rises = nnls(ramps * roots[:, None], (winner - level) * roots, maxiter=1000)[0]
    change = np.clip(level + ramps @ rises, winner.min(), winner.max()) - loser
    shrinks = shares @ (change * centred) < 0
    for_noise = variance / spread / np.sqrt(shares @ change**2) if shrinks else 0.0
    return np.asarray(loser + _MOST * max(0.0, 1 - for_noise) * change)
