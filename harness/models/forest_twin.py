"""A quick twin of scikit-learn's forest, which stands in for it on the inner folds.

It grows the same kind of tree: a bootstrap, features drawn at each node, Gini or squared error, and
missing values sent to the better side. It saves time in two ways. In place of sorting, a node cuts
its own range of ranks into 63 buckets, so splits get finer with depth. And it keeps no tree: the
rows to predict descend with the training rows, and a branch that none of them takes is not grown.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from harness.arrays import Array
from harness.gbm.jit import inlined, kernel

_BUCKETS = 64  # one bit each in a mask; bucket 0, like rank 0, is for missing values
_TOP_RANK = 65535
_COUNT, _WEIGHT, _SUMS = range(3)  # columns of a histogram; there is a sum for each output


class Rows(NamedTuple):
    """Gini is the squared error of one-hot classes, so each row adds a value to one output."""

    X: Array  # (n_rows, n_features)
    ranks: Array  # (n_features, n_rows)
    outputs: Array
    values: Array


class Limits(NamedTuple):
    depth: int
    leaf_rows: int
    features: int  # drawn at each node


class Cut(NamedTuple):
    score: float
    feature: int
    highest_left: int  # a rank
    missing_left: bool


class Scratch(NamedTuple):
    pending: Array  # nodes: their spans of training rows and of watched rows, and their depth
    features: Array
    histogram: Array
    total: Array
    left: Array


def ranked(X: Array, y: Array, n_classes: int) -> Rows:
    """With two classes the one output is the share of the second."""
    ranks = np.zeros(X.shape[::-1], np.uint16)
    for own, column in zip(ranks, X.T, strict=True):
        known = ~np.isnan(column)
        distinct, rank = np.unique(column[known], return_inverse=True)
        own[known] = 1 + rank * _TOP_RANK // max(len(distinct), _TOP_RANK)
    outputs, values = (y, np.ones(len(y))) if n_classes > 2 else (np.zeros(len(y)), y)
    return Rows(X, ranks, outputs.astype(np.uint32), values)


def vote(
    rows: Rows, bags: Iterator[Array], limits: Limits, watched: Array, votes: Array, seed: int
) -> Iterator[None]:
    """For each bag (how often each row is drawn), add a tree's predictions to `votes`."""
    (n_features, n_rows), width = rows.ranks.shape, _SUMS + votes.shape[1]
    scratch = Scratch(
        np.empty((min(n_rows, limits.depth) + 2, 5), np.int64),
        np.arange(n_features),
        np.zeros((_BUCKETS, width)),
        *np.zeros((2, width)),
    )
    watch_order, state = np.arange(len(watched), dtype=np.uint32), np.array([seed], np.uint64)
    for bag in bags:
        order = np.flatnonzero(bag).astype(np.uint32)
        _grow(rows, bag.astype(float), order, limits, watched, watch_order, votes, scratch, state)
        yield


@kernel
def _grow(
    rows: Rows,
    bag: Array,
    order: Array,
    limits: Limits,
    watched: Array,
    watch_order: Array,
    votes: Array,
    scratch: Scratch,
    state: Array,
) -> None:
    pending, total = scratch.pending, scratch.total
    n_pending = _push(pending, 0, 0, len(order), 0, len(watch_order), 0)
    while n_pending:
        n_pending -= 1
        start, end, first, last, depth = pending[n_pending]
        members, watchers = order[start:end], watch_order[first:last]
        split = Cut(-1.0, -1, 0, False)
        pure = _sum_up(rows, bag, members, total)
        if not pure and depth < limits.depth and len(members) >= 2 * limits.leaf_rows:
            split = _best_split(rows, bag, members, limits, scratch, state)
        if split.feature < 0:
            for row in watchers:
                for output in range(votes.shape[1]):
                    votes[row, output] += total[_SUMS + output] / total[_WEIGHT]
            continue
        n_left, threshold = _part_members(rows, members, split)
        middle = first + _part_watchers(watched, watchers, split, threshold)
        n_pending = _push(pending, n_pending, start + n_left, end, middle, last, depth + 1)
        n_pending = _push(pending, n_pending, start, start + n_left, first, middle, depth + 1)


@inlined
def _push(
    pending: Array, size: int, start: int, end: int, first: int, last: int, depth: int
) -> int:
    node = pending[size]
    node[0], node[1], node[2], node[3], node[4] = start, end, first, last, depth
    return size + (first < last)


@inlined
def _sum_up(rows: Rows, bag: Array, members: Array, total: Array) -> bool:
    """Fill in `total`, and say whether all the rows have one target."""
    total[:] = 0.0
    pure, output, value = True, rows.outputs[members[0]], rows.values[members[0]]
    for row in members:
        _add(rows, bag, row, total)
        pure &= (rows.outputs[row] == output) & (rows.values[row] == value)
    return pure


@inlined
def _add(rows: Rows, bag: Array, row: int, sums: Array) -> None:
    weight, value, output = bag[row], rows.values[row], np.uint64(_SUMS + rows.outputs[row])
    sums[_COUNT] += 1.0
    sums[_WEIGHT] += weight
    sums[output] += weight * value


@inlined
def _best_split(
    rows: Rows, bag: Array, members: Array, limits: Limits, scratch: Scratch, state: Array
) -> Cut:
    """Like scikit-learn, it draws more features for as long as all have been constant."""
    best, features, any_varies = Cut(-1.0, -1, 0, False), scratch.features, False
    for drawn in range(len(features)):
        if drawn >= limits.features and any_varies:
            break
        pick = drawn + _random_below(len(features) - drawn, state)
        features[drawn], features[pick] = features[pick], features[drawn]
        column, least, low, high = rows.ranks[features[drawn]], _TOP_RANK, _TOP_RANK, 0
        for row in members:
            rank = int(np.int64(column[row]))
            least, low, high = min(least, rank), min(low, rank or _TOP_RANK), max(high, rank)
        if least == high:
            continue
        any_varies, occupied = True, 0
        scale = ((_BUCKETS - 1) << 32) // (high - low + 1)
        for row in members:
            rank = int(np.int64(column[row]))
            bucket = 1 + ((rank - low) * scale >> 32) if rank else 0
            occupied |= 1 << bucket
            _add(rows, bag, row, scratch.histogram[np.uint64(bucket)])
        score, bucket, missing_left = _best_cut(scratch, occupied, limits.leaf_rows)
        if score > best.score:
            highest_left = low + ((bucket << 32) - 1) // scale
            best = Cut(score, features[drawn], highest_left, missing_left)
    return best


@inlined
def _best_cut(scratch: Scratch, occupied: int, leaf_rows: int) -> tuple[float, int, bool]:
    """Its score, the last bucket on its left, and where missing values go. Clears the histogram.

    The score is the fall in squared error, plus a constant of the node's.
    """
    histogram, total, left = scratch.histogram, scratch.total, scratch.left
    best_score, best_bucket, best_side, any_missing = -1.0, 0, False, occupied & 1
    for missing_left in range(1 + any_missing):
        n_left = weight = 0.0
        left[:] = 0.0
        remaining = occupied & ~1 | missing_left
        while remaining:
            bucket = np.uint64(trailing_zeros(remaining))
            remaining &= remaining - 1
            sums, on_left, on_right = histogram[bucket], 0.0, 0.0
            n_left, weight = n_left + sums[_COUNT], weight + sums[_WEIGHT]
            for column in range(np.uint64(_SUMS), np.uint64(len(left))):
                left[column] += sums[column]
                on_left += left[column] ** 2
                on_right += (total[column] - left[column]) ** 2
                sums[column] *= missing_left < any_missing
            if missing_left == any_missing:
                sums[_COUNT] = sums[_WEIGHT] = 0.0
            n_right, rest = total[_COUNT] - n_left, total[_WEIGHT] - weight
            score = (on_left * rest + on_right * weight) / (weight * rest)
            if (min(n_left, n_right) >= leaf_rows) & (bucket > 0) & (score > best_score):
                best_score, best_bucket = score, int(np.int64(bucket))
                best_side = missing_left > 0 if any_missing else n_left > n_right
    return best_score, best_bucket, best_side


@inlined
def _part_members(rows: Rows, members: Array, split: Cut) -> tuple[int, float]:
    """Put the left rows first. Returns their number, and the value halfway between the sides."""
    column, n_left, below, above = rows.ranks[split.feature], 0, -np.inf, np.inf
    for index, row in enumerate(members):
        rank, value = column[row], rows.X[row, split.feature]
        left = rank <= split.highest_left if rank else split.missing_left
        below = value if left & (value > below) else below
        above = value if (not left) & (value < above) else above
        members[index], members[n_left] = members[n_left], row
        n_left += left
    return n_left, below / 2 + above / 2


@inlined
def _part_watchers(X: Array, watchers: Array, split: Cut, threshold: float) -> int:
    n_left = 0
    for index, row in enumerate(watchers):
        value = X[row, split.feature]
        watchers[index], watchers[n_left] = watchers[n_left], row
        n_left += split.missing_left if np.isnan(value) else value <= threshold
    return n_left


@inlined
def _random_below(limit: int, state: Array) -> int:
    """Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64(state[0] >> np.uint64(33)) * limit >> 31)
