"""Split squared error (or the Brier score) using models fitted to disjoint halves.

Two such models are independent, so half their squared difference estimates variance, and the
product of their errors estimates bias² plus noise, both without bias. Bootstrap refits share rows,
and would pass much of the variance off as bias.
"""

from dataclasses import dataclass

import numpy as np

from harness.arrays import Array
from harness.metrics import as_numbers
from harness.study.protocol import Context


@dataclass(frozen=True)
class Parts:
    variance: float
    bias: float  # squared, plus noise
    true_bias: float  # squared; NaN unless the truth is known


def decompose(rows: Context, pairs: Array) -> Parts:
    """`pairs` holds predictions for the rows, shaped (n_pairs, 2, n_rows[, n_classes])."""
    y, actual = rows.y, as_numbers(rows.y, pairs[0, 0])[0]
    first, second = (np.array([as_numbers(y, p)[1] for p in pairs[:, side]]) for side in (0, 1))

    def mean(products: Array) -> float:
        return float(np.average(products.sum(axis=2).mean(axis=0), weights=rows.weights))

    known = np.nan if rows.truth is None else rows.truth[:, None]
    return Parts(
        variance=mean((first - second) ** 2 / 2),
        bias=mean((actual - first) * (actual - second)),
        true_bias=mean((known - first) * (known - second)),
    )
