"""Gradients and Hessians as integers, whose sums are exact in any order.

A *cell* is two int64s: a gradient, and a Hessian shifted left over a row count. Exact sums make
sibling subtraction exact too, and keep the number of threads from changing a single bit.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from harness.gbm.intrinsics import pairs_of
from harness.gbm.jit import Array, helper, inlined
from harness.gbm.team import BLOCK, meet, my_blocks


class Units(NamedTuple):
    """What one step of a cell's integers is worth."""

    gradient: float
    hessian: float
    count_bits: int


class Sample(NamedTuple):
    """What one tree learns from."""

    derivatives: Array  # (n_rows, 2)
    weights: Array  # empty if there are none
    in_bag: Array
    features: Array  # ascending
    seed: int  # for the splits' own draws


@inlined
def count_of(packed: int, units: Units) -> int:
    return packed & ((1 << units.count_bits) - 1)


@inlined
def hessian_of(packed: int, units: Units) -> float:
    return (packed >> units.count_bits) * units.hessian


@inlined
def to_cells(
    member: int, size: int, board: Array, sample: Sample, bounds: Array, totals: Array
) -> tuple[Units, tuple[int, int]]:
    """Overwrite each row's derivatives with its cell. Return the sum of those in the bag too.

    The team shares `bounds`, a pair of doubles a block, and `totals`, a cell a member.
    """
    _weigh(member, size, sample.derivatives, sample.weights, bounds)
    meet(board, size)
    units = _choose_units(bounds, len(sample.in_bag))
    _convert(member, size, sample.derivatives, sample.in_bag, units, totals[member])
    meet(board, size)
    gradient = packed = 0
    for other in range(size):
        gradient += totals[other, 0]
        packed += totals[other, 1]
    return units, (gradient, packed)


@helper
def _weigh(member: int, size: int, derivatives: Array, weights: Array, bounds: Array) -> None:
    """Apply the weights, if any, and put a bound on each block's sums in `bounds`."""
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
        bounds[start // BLOCK, 0] = np.int64(gradient).view(np.float64) * len(block)
        bounds[start // BLOCK, 1] = np.int64(hessian).view(np.float64) * len(block)


@helper
def _choose_units(bounds: Array, n_rows: int) -> Units:
    """The finest powers of two at which the sum over all rows cannot overflow."""
    gradient = hessian = 1e-280
    for block in range(len(bounds)):
        gradient += bounds[block, 0]
        hessian += bounds[block, 1]
    count_bits = math.frexp(float(n_rows))[1]
    return Units(
        math.ldexp(1.0, math.frexp(gradient)[1] - 62),
        math.ldexp(1.0, math.frexp(hessian)[1] - 62 + count_bits),
        count_bits,
    )


@helper
def _convert(
    member: int, size: int, derivatives: Array, in_bag: Array, units: Units, total: Array
) -> None:
    per_gradient, per_hessian = 1 / units.gradient, 1 / units.hessian
    total_gradient = total_packed = 0
    for start in my_blocks(member, size, len(derivatives)):
        block, drawn = pairs_of(derivatives[start : start + BLOCK]), in_bag[start:]
        for i in range(len(block)):
            gradient = np.int64(block[i, 0] * per_gradient)
            hessian = max(np.int64(block[i, 1] * per_hessian + 0.5), np.int64(1))
            packed = hessian << units.count_bits | 1
            block[i, 0] = np.int64(gradient).view(np.float64)
            block[i, 1] = np.int64(packed).view(np.float64)
            total_gradient += gradient * drawn[i]
            total_packed += packed * drawn[i]
    total[0], total[1] = total_gradient, total_packed
