"""The derivatives of the commonest losses, as loops that vectorise."""

import math

import numpy as np

from harness.gbm.intrinsics import on_stack, pairs_of
from harness.gbm.jit import Array, helper, inlined, kernel
from harness.gbm.team import BLOCK, my_blocks, shared

_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_BATCH = 256  # values whose working arrays fit the fastest cache


@helper
def _exponentiate(all_values: Array) -> None:
    """Replace values <= 0 by their exp, to 14 digits.

    Unlike the C library's, this vectorises. Its loops are short, so that their steps overlap.
    """
    rests, totals = on_stack(np.float64, _BATCH), on_stack(np.float64, _BATCH)
    for start in range(0, len(all_values), _BATCH):
        values = all_values[start : start + _BATCH]
        for i in range(len(values)):
            value = max(values[i], -700.0)
            twos = np.floor(value * (1 / math.log(2)) + 0.5)
            rests[i], totals[i] = value - twos * math.log(2), 0.0
            values[i] = np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)
        for first in range(0, len(_SERIES), 4):
            for i in range(len(values)):
                total = totals[i]
                for term in range(4):
                    total = total * rests[i] + _SERIES[first + term]
                totals[i] = total
        for i in range(len(values)):
            values[i] *= totals[i]


@inlined
def _lesser_odds(scores: Array, odds: Array) -> None:
    for i in range(len(scores)):
        odds[i] = -abs(scores[i])
    _exponentiate(odds[: len(scores)])


@inlined
def _sigmoids(score: float, lesser_odds: float) -> tuple[float, float]:
    """The probabilities of classes 0 and 1, each precise however small."""
    larger = 1 / (1 + lesser_odds)
    return (lesser_odds * larger, larger) if score > 0 else (larger, lesser_odds * larger)


@kernel
def sigmoid_pairs(scores: Array, out: Array) -> None:
    odds = on_stack(np.float64, BLOCK)
    for start in range(0, len(scores), BLOCK):
        fs, pairs = scores[start : start + BLOCK], pairs_of(out[start:])
        _lesser_odds(fs, odds)
        for i in range(len(fs)):
            pairs[i, 0], pairs[i, 1] = _sigmoids(fs[i], odds[i])


@kernel
def softmax(scores: Array, out: Array) -> None:
    """Write each row's probabilities in turn to the flat array `out`."""
    n_classes, n_rows = scores.shape
    for i in range(n_rows):
        top = -np.inf
        for k in range(n_classes):
            top = max(top, scores[k, i])
        for k in range(n_classes):
            out[i * n_classes + k] = scores[k, i] - top
    _exponentiate(out)
    for i in range(n_rows):
        total, row = 0.0, out[i * n_classes :]
        for k in range(n_classes):
            total += row[k]
        for k in range(n_classes):
            row[k] /= total


@shared
def squared_derivatives(member: int, size: int, y: Array, scores: Array, out: Array) -> None:
    for start in my_blocks(member, size, len(y)):
        ys, fs, pairs = y[start : start + BLOCK], scores[start:], pairs_of(out[start:])
        for i in range(len(ys)):
            pairs[i, 0], pairs[i, 1] = fs[i] - ys[i], 1.0


@shared
def logistic_derivatives(member: int, size: int, y: Array, scores: Array, out: Array) -> None:
    odds = on_stack(np.float64, BLOCK)
    for start in my_blocks(member, size, len(y)):
        ys, fs, pairs = y[start:], scores[start : start + BLOCK], pairs_of(out[start:])
        _lesser_odds(fs, odds)
        for i in range(len(fs)):
            q, p = _sigmoids(fs[i], odds[i])
            pairs[i, 0], pairs[i, 1] = -q if ys[i] else p, p * q


@shared
def softmax_derivatives(member: int, size: int, y: Array, scores: Array, out: Array) -> None:
    top, total = on_stack(np.float64, BLOCK), on_stack(np.float64, BLOCK)
    odds = on_stack(np.float64, BLOCK)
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
                odds[i] = fs[i] - top[i]
            _exponentiate(odds[: len(ys)])
            for i in range(len(ys)):
                pairs[i, 0] = pairs[i, 1] = odds[i]
                total[i] += odds[i]
        for k in range(len(scores)):
            pairs = pairs_of(out[k, start:])
            for i in range(len(ys)):
                p = pairs[i, 0] / total[i]
                pairs[i, 0], pairs[i, 1] = p - (ys[i] == k), p * (1 - p)
