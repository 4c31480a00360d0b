"""The derivatives of the commonest losses, as loops that vectorise."""

import math

import numpy as np

from harness.gbm.intrinsics import pairs_of
from harness.gbm.jit import Array, inlined, kernel
from harness.gbm.team import BLOCK, my_blocks

_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


@inlined
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to 14 digits. Unlike the C library's, it vectorises."""
    x = max(x, -700.0)
    twos = np.floor(x * (1 / math.log(2)) + 0.5)
    rest = x - twos * math.log(2)
    total = 0.0
    for term in range(len(_SERIES)):
        total = total * rest + _SERIES[term]
    return total * np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)


@inlined
def _sigmoids(score: float) -> tuple[float, float]:
    """The probabilities of classes 0 and 1, each precise however small."""
    odds = _exp(-abs(score))
    larger = 1 / (1 + odds)
    return (odds * larger, larger) if score > 0 else (larger, odds * larger)


@kernel
def sigmoid_pairs(scores: Array, out: Array) -> None:
    pairs = pairs_of(out)
    for i in range(len(scores)):
        pairs[i, 0], pairs[i, 1] = _sigmoids(scores[i])


@kernel
def softmax(scores: Array, out: Array) -> None:
    for i in range(len(out)):
        top, total = -np.inf, 0.0
        for k in range(len(scores)):
            top = max(top, scores[k, i])
        for k in range(len(scores)):
            out[i, k] = _exp(scores[k, i] - top)
            total += out[i, k]
        for k in range(len(scores)):
            out[i, k] /= total


@kernel
def squared_derivatives(member: int, size: int, y: Array, scores: Array, out: Array) -> None:
    for start in my_blocks(member, size, len(y)):
        ys, fs, pairs = y[start : start + BLOCK], scores[start:], pairs_of(out[start:])
        for i in range(len(ys)):
            pairs[i, 0], pairs[i, 1] = fs[i] - ys[i], 1.0


@kernel
def logistic_derivatives(member: int, size: int, y: Array, scores: Array, out: Array) -> None:
    for start in my_blocks(member, size, len(y)):
        ys, fs, pairs = y[start : start + BLOCK], scores[start:], pairs_of(out[start:])
        for i in range(len(ys)):
            q, p = _sigmoids(fs[i])
            pairs[i, 0], pairs[i, 1] = -q if ys[i] else p, p * q


@kernel
def softmax_derivatives(
    member: int, size: int, y: Array, scores: Array, out: Array, scratch: Array
) -> None:
    top, total = scratch[member, 0], scratch[member, 1]
    for start in my_blocks(member, size, len(y)):
        ys = y[start : start + BLOCK]
        for i in range(len(ys)):
            top[i], total[i] = -np.inf, 0.0
        for k in range(len(scores)):
            fs = scores[k, start:]
            for i in range(len(ys)):
                top[i] = max(top[i], fs[i])
        for k in range(len(scores)):
            fs, pairs = scores[k, start:], pairs_of(out[k, start:])
            for i in range(len(ys)):
                pairs[i, 0] = pairs[i, 1] = odds = _exp(fs[i] - top[i])
                total[i] += odds
        for k in range(len(scores)):
            pairs = pairs_of(out[k, start:])
            for i in range(len(ys)):
                p = pairs[i, 0] / total[i]
                pairs[i, 0], pairs[i, 1] = p - (ys[i] == k), p * (1 - p)
