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
from harness.gbm.jit import helper, inlined, kernel
from harness.gbm.sampling import next_state, random_below

_BUCKETS = 64  # one bit each in a mask; bucket 0, like rank 0, is for missing values
_TOP_RANK = 65535
_ROWS = 2**32 - 1  # a tally counts distinct rows in its lower half, and their draws in its upper


class Rows(NamedTuple):
    """Gini is the squared error of one-hot classes, so each row adds a value to one output."""

    X: Array  # (n_rows, n_features)
    ranks: Array  # (n_features, n_rows)
    top_ranks: Array  # by feature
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
    constant_until: Array  # by feature: where the last node that it was constant in ends
    tallies: Array  # these three are of a node's rows, side by side so that they are quick to read
    outputs: Array
    values: Array  # times the number of draws
    bucket_tallies: Array
    bucket_sums: Array  # (n_outputs, n_buckets)
    total: Array  # by output
    left: Array


def ranked(X: Array, y: Array, n_classes: int) -> Rows:
    """With two classes the one output is the share of the second."""
    ranks = np.zeros(X.shape[::-1], np.uint16)
    for own, column in zip(ranks, X.T, strict=True):
        known = ~np.isnan(column)
        distinct, rank = np.unique(column[known], return_inverse=True)
        own[known] = 1 + rank * _TOP_RANK // max(len(distinct), _TOP_RANK)
    outputs, values = (y, np.ones(len(y))) if n_classes > 2 else (np.zeros(len(y)), y)
    return Rows(X, ranks, ranks.max(axis=1), outputs.astype(np.uint32), values)


def vote(
    rows: Rows, bags: Iterator[Array], limits: Limits, watched: Array, votes: Array, seed: int
) -> Iterator[None]:
    """For each bag (how often each row is drawn), add a tree's predictions to `votes`."""
    (n_features, n_rows), n_outputs = rows.ranks.shape, votes.shape[1]
    scratch = Scratch(
        np.empty((min(n_rows, limits.depth) + 2, 5), np.int64),
        np.arange(n_features),
        np.zeros(n_features, np.int64),
        np.empty(n_rows, np.int64),
        np.empty(n_rows, np.uint32),
        np.empty(n_rows),
        np.zeros(_BUCKETS, np.int64),
        np.zeros((n_outputs, _BUCKETS)),
        np.zeros(n_outputs),
        np.zeros(n_outputs),
    )
    watch_order, state = np.arange(len(watched), dtype=np.uint32), np.array([seed], np.uint64)
    for bag in bags:
        order = np.flatnonzero(bag > 0).astype(np.uint32)
        scratch.constant_until.fill(0)
        _grow(rows, bag, order, limits, watched, watch_order, votes, scratch, state)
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
        tally, pure = _gather(rows, bag, members, scratch)
        if not pure and depth < limits.depth and len(members) >= 2 * limits.leaf_rows:
            split = _best_split(rows, members, end, tally, limits, scratch, state)
        if split.feature < 0:
            for row in watchers:
                for output in range(votes.shape[1]):
                    votes[row, output] += total[output] / (tally >> 32)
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


@helper
def _gather(rows: Rows, bag: Array, members: Array, scratch: Scratch) -> tuple[int, bool]:
    """Copy out a node's rows and sum them. Returns their tally, and whether all have one target."""
    for output in range(len(scratch.total)):
        scratch.total[output] = 0.0
    tally, pure, output, value = 0, True, rows.outputs[members[0]], rows.values[members[0]]
    for i in range(np.uint64(len(members))):
        row = members[i]
        scratch.tallies[i], scratch.outputs[i] = bag[row] << 32 | 1, rows.outputs[row]
        scratch.values[i] = bag[row] * rows.values[row]
        scratch.total[rows.outputs[row]] += scratch.values[i]
        tally += scratch.tallies[i]
        pure &= (rows.outputs[row] == output) & (rows.values[row] == value)
    return tally, pure


@helper
def _best_split(
    rows: Rows, members: Array, end: int, tally: int, limits: Limits, scratch: Scratch, state: Array
) -> Cut:
    """Like scikit-learn, it draws more features for as long as all have been constant."""
    best, features, any_varies = Cut(-1.0, -1, 0, False), scratch.features, False
    for drawn in range(len(features)):
        if drawn >= limits.features and any_varies:
            break
        state[0] = next_state(state[0])
        pick = drawn + random_below(len(features) - drawn, state[0])
        features[drawn], features[pick] = features[pick], features[drawn]
        if end <= scratch.constant_until[features[drawn]]:  # nodes come depth first, from the left
            continue
        column, low, scale = rows.ranks[features[drawn]], 1, 1 << 32
        if rows.top_ranks[features[drawn]] >= _BUCKETS:
            low, high = _span(column, members)
            scale = int((_BUCKETS - 1 << 32) / max(1, high - low + 1))
        # With the number of outputs known to be 1, the compiler drops the loops over them.
        if len(scratch.total) == 1:
            occupied = _fill(column, members, low, scale, scratch, 1)
            cut = _best_cut(scratch, tally, occupied, limits.leaf_rows, 1)
        else:
            occupied = _fill(column, members, low, scale, scratch, len(scratch.total))
            cut = _best_cut(scratch, tally, occupied, limits.leaf_rows, len(scratch.total))
        if occupied & (occupied - 1):
            any_varies = True
        else:
            scratch.constant_until[features[drawn]] = end
        score, bucket, missing_left = cut
        if score > best.score:
            highest_left = low + ((bucket << 32) - 1) // scale
            best = Cut(score, features[drawn], highest_left, missing_left)
    return best


@inlined
def _span(column: Array, members: Array) -> tuple[int, int]:
    """The lowest and the highest rank. Less 1, that of a missing value wraps round to the top."""
    low, high = np.uint16(_TOP_RANK), np.uint16(0)
    for i in range(np.uint64(len(members))):
        rank = column[members[i]]
        low, high = min(low, np.uint16(rank - 1)), max(high, rank)
    return int(np.int64(low)) + 1, int(np.int64(high))


@inlined
def _fill(
    column: Array, members: Array, low: int, scale: int, scratch: Scratch, n_outputs: int
) -> int:
    """Add the rows to their buckets, and return the mask of those that are occupied."""
    occupied, start = 0, (1 << 32) - low * scale
    for i in range(np.uint64(len(members))):
        rank = int(np.int64(column[members[i]]))
        bucket = np.uint64(rank * scale + start >> 32 if rank else 0)
        occupied |= 1 << int(np.int64(bucket))
        output = scratch.outputs[i] if n_outputs > 1 else np.uint32(0)
        scratch.bucket_tallies[bucket] += scratch.tallies[i]
        scratch.bucket_sums[output, bucket] += scratch.values[i]
    return occupied


@inlined
def _best_cut(
    scratch: Scratch, tally: int, occupied: int, leaf_rows: int, n_outputs: int
) -> tuple[float, int, bool]:
    """Its score, the last bucket on its left, and where missing values go. Clears the buckets.

    The score is the fall in squared error, plus a constant of the node's.
    """
    tallies, sums, total, left = (
        scratch.bucket_tallies,
        scratch.bucket_sums,
        scratch.total,
        scratch.left,
    )
    best_score, best_bucket, best_tally, any_missing = -1.0, 0, 0, occupied & 1
    best_side = 0
    for missing_left in range(1 + any_missing):
        on_left, is_last = 0, missing_left == any_missing
        for output in range(np.uint64(n_outputs)):
            left[output] = 0.0
        remaining = occupied & ~1 | missing_left
        while remaining:
            bucket = np.uint64(trailing_zeros(remaining))
            remaining &= remaining - 1
            on_left += tallies[bucket]
            tallies[bucket] = 0 if is_last else tallies[bucket]
            left_squares = right_squares = 0.0
            for output in range(np.uint64(n_outputs)):
                left[output] = running = left[output] + sums[output, bucket]
                sums[output, bucket] = 0.0 if is_last else sums[output, bucket]
                left_squares += running * running
                right_squares += (total[output] - running) * (total[output] - running)
            on_right = tally - on_left
            weight, rest = float(on_left >> 32), float(on_right >> 32)
            score = (left_squares * rest + right_squares * weight) / (weight * rest)
            allowed = (min(on_left & _ROWS, on_right & _ROWS) >= leaf_rows) & (bucket > 0)
            better = allowed & (score > best_score)
            best_score = score if better else best_score
            best_bucket = int(np.int64(bucket)) if better else best_bucket
            best_tally = on_left if better else best_tally
            best_side = missing_left if better else best_side
    left_is_larger = 2 * (best_tally & _ROWS) > tally & _ROWS
    return best_score, best_bucket, best_side > 0 if any_missing else left_is_larger


@helper
def _part_members(rows: Rows, members: Array, split: Cut) -> tuple[int, float]:
    """Put the left rows first. Returns their number, and the value halfway between the sides."""
    column, n_left = rows.ranks[split.feature], np.uint64(0)
    below, above = 0, _TOP_RANK + 1 << 32  # the rows nearest to the cut, each under its rank
    for i in range(np.uint64(len(members))):
        row = members[i]
        rank = int(np.int64(column[row]))
        left = rank <= split.highest_left if rank else split.missing_left
        key = rank << 32 | int(np.int64(row))
        below = max(below, key if left else 0)
        above = min(above, key if rank > split.highest_left else above)
        members[i], members[n_left] = members[n_left], row
        n_left += np.uint64(left)
    lower = rows.X[below & _ROWS, split.feature]
    upper = rows.X[above & _ROWS, split.feature] if above >> 32 <= _TOP_RANK else np.inf
    return int(np.int64(n_left)), np.float64(lower) / 2 + upper / 2


@helper
def _part_watchers(X: Array, watchers: Array, split: Cut, threshold: float) -> int:
    n_left = np.uint64(0)
    for index in range(np.uint64(len(watchers))):
        row = watchers[index]
        value = X[row, split.feature]
        watchers[index], watchers[n_left] = watchers[n_left], row
        n_left += np.uint64(split.missing_left if np.isnan(value) else value <= threshold)
    return int(np.int64(n_left))
