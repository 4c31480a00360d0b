"""Gradients and Hessians as integers, whose sums are exact in any order.

A *cell* is two int64s: a gradient, and a Hessian shifted left over a row count. Exact sums make
sibling subtraction exact too, and keep the number of threads from changing a single bit.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from harness.gbm.intrinsics import pairs_of
from harness.gbm.jit import Array, helper, inlined
from harness.gbm.team import BLOCK, my_blocks


class Units(NamedTuple):
    """What one step of a cell's integers is worth."""

    gradient: float
    hessian: float
    count_bits: int


@inlined
def count_of(packed: int, units: Units) -> int:
    return packed & ((1 << units.count_bits) - 1)


@inlined
def hessian_of(packed: int, units: Units) -> float:
    return (packed >> units.count_bits) * units.hessian


@helper
def weigh(member: int, size: int, derivatives: Array, weights: Array, totals: Array) -> None:
    """Apply the weights, if any, and put a bound on each block's sums in `totals`."""
    for start in my_blocks(member, size, len(derivatives)):
        block, block_weights = (
            pairs_of(derivatives[start : start + BLOCK]),
            weights[start : start + BLOCK],
        )
        for i in range(len(block_weights)):
            block[i, 0] *= block_weights[i]
            block[i, 1] *= block_weights[i]
        # Sizes of doubles order as their bits do, and maxima of integers vectorise.
        gradient: Any = 0
        hessian: Any = 0
        for i in range(len(block)):
            gradient = max(gradient, np.float64(abs(block[i, 0])).view(np.int64))
            hessian = max(hessian, np.float64(block[i, 1]).view(np.int64))
        totals[start // BLOCK, 0] = np.int64(gradient).view(np.float64) * len(block)
        totals[start // BLOCK, 1] = np.int64(hessian).view(np.float64) * len(block)


@helper
def choose_units(totals: Array, n_rows: int) -> Units:
    """The finest powers of two at which the sum over all rows cannot overflow."""
    gradient = hessian = 1e-280
    for block in range(len(totals)):
        gradient += totals[block, 0]
        hessian += totals[block, 1]
    count_bits = math.frexp(float(n_rows))[1]
    return Units(
        math.ldexp(1.0, math.frexp(gradient)[1] - 62),
        math.ldexp(1.0, math.frexp(hessian)[1] - 62 + count_bits),
        count_bits,
    )


@helper
def to_cells(member: int, size: int, derivatives: Array, units: Units) -> None:
    """Overwrite each row's two doubles with its cell."""
    per_gradient, per_hessian = 1 / units.gradient, 1 / units.hessian
    for start in my_blocks(member, size, len(derivatives)):
        block = pairs_of(derivatives[start : start + BLOCK])
        for i in range(len(block)):
            gradient = np.int64(block[i, 0] * per_gradient)
            hessian = max(np.int64(block[i, 1] * per_hessian + 0.5), np.int64(1))
            block[i, 0] = np.int64(gradient).view(np.float64)
            block[i, 1] = np.int64(hessian << units.count_bits | 1).view(np.float64)
