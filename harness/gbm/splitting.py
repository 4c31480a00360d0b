"""Find the split on one feature that lowers the loss most, from its histogram."""

from typing import Any, NamedTuple

import numpy as np

from harness.gbm.binning import MISSING
from harness.gbm.fixed_point import Units, count_of, hessian_of
from harness.gbm.intrinsics import on_stack, pairs_of
from harness.gbm.jit import Array, helper, inlined

_MIN_CATEGORY_ROWS = 10  # a rarer category has no place of its own in the order
_CATEGORY_SMOOTHING = 10.0  # in rows


class Rules(NamedTuple):
    """What a tree may do."""

    max_depth: int
    max_leaves: int
    min_samples_leaf: int
    min_hessian: float
    l1: float
    l2: float
    max_step: float
    split_features: int = 0  # how many each split draws; 0 for all of the tree's


SPLIT = np.dtype(
    [
        ("gain", np.float64),
        ("feature", np.int64),
        ("gradient", np.int64),  # the cell of the left side
        ("packed", np.int64),
        ("first", np.int64),
        ("last", np.int64),
        ("bins", np.uint64, 4),
    ]
)


class Parent(NamedTuple):
    """The node to split: its cell, its value, and the bounds on its children's values."""

    gradient: int
    packed: int
    value: float
    low: float
    high: float


@inlined
def newton_step(gradient: float, hessian: float, low: float, high: float, rules: Rules) -> float:
    """The value in [low, high] that minimises the regularised second-order loss."""
    shrunk = gradient - min(max(gradient, -rules.l1), rules.l1)
    return min(max(-shrunk / (hessian + rules.l2), low), high)


@inlined
def _side(gradient: int, packed: int, parent: Parent, rules: Rules, units: Units) -> Any:
    """A child's value, the loss it saves against the parent's value, and whether it is allowed.

    Working from the parent's value keeps a small signal alive beside a huge common offset.
    """
    g, h = gradient * units.gradient, hessian_of(packed, units)
    value = newton_step(g, h, parent.low, parent.high, rules)
    saved = (parent.value - value) * (2 * g + (h + rules.l2) * (value + parent.value))
    saved += 2 * rules.l1 * (abs(parent.value) - abs(value))
    return value, saved, h >= rules.min_hessian


@helper
def _best_cut(
    sums: Array,
    n_cuts: int,
    extra: tuple[int, int],
    direction: int,
    parent: Parent,
    rules: Rules,
    units: Units,
    best: Any,
) -> int:
    """Try each running sum plus the `extra` cell as the left side. Return the cut if it wins."""
    first, stop = 0, n_cuts
    fewest, most = rules.min_samples_leaf, count_of(parent.packed, units) - rules.min_samples_leaf
    while first < stop and count_of(sums[1, first] + extra[1], units) < fewest:
        first += 1
    while first < stop and count_of(sums[1, stop - 1] + extra[1], units) > most:
        stop -= 1
    gradients, packeds, gains = sums[0, first:], sums[1, first:], sums[2, first:]
    n_allowed = stop - first
    top = 0  # positive doubles order as their bits do, and maxima of integers vectorise
    for cut in range((n_allowed + 7) & ~7):
        gradient, packed = gradients[cut] + extra[0], packeds[cut] + extra[1]
        left, left_saved, left_ok = _side(gradient, packed, parent, rules, units)
        right, right_saved, right_ok = _side(
            parent.gradient - gradient, parent.packed - packed, parent, rules, units
        )
        allowed = left_ok & right_ok & (direction * (right - left) >= 0) & (cut < n_allowed)
        gains[cut] = np.float64(left_saved + right_saved if allowed else 0.0).view(np.int64)
        top = max(top, gains[cut])
    if np.int64(top).view(np.float64) <= best.gain:
        return -1
    cut = 0
    while gains[cut] != top:
        cut += 1
    best.gain = np.int64(top).view(np.float64)
    best.gradient, best.packed = gradients[cut] + extra[0], packeds[cut] + extra[1]
    return first + cut


@inlined
def _sum_ordered(cells: Array, sums: Array) -> int:
    """Running sums over the bins that hold rows, without a branch. Returns their number."""
    gradient = packed = 0
    n_sums = np.uint64(0)
    for b in range(len(cells)):
        here = cells[b, 1]
        gradient += cells[b, 0]
        packed += here
        sums[0, n_sums], sums[1, n_sums] = gradient, packed
        n_sums += np.uint64(here != 0)
    return int(np.int64(n_sums))


@helper
def _sum_categories(cells: Array, parent: Parent, rules: Rules, units: Units, sums: Array) -> int:
    """Running sums over the common categories by smoothed mean gradient, with bins in sums[3]."""
    keys, order = on_stack(np.float64, 256), sums[3]
    row_hessian = hessian_of(parent.packed, units) / count_of(parent.packed, units)
    n_sums = 0
    for b in range(1, len(cells)):
        if count_of(cells[b, 1], units) < min(_MIN_CATEGORY_ROWS, rules.min_samples_leaf):
            continue
        hessian = hessian_of(cells[b, 1], units)
        surplus = cells[b, 0] * units.gradient + parent.value * hessian
        key = surplus / (hessian + _CATEGORY_SMOOTHING * row_hessian)
        at = n_sums
        while at > 0 and keys[at - 1] > key:
            keys[at], order[at] = keys[at - 1], order[at - 1]
            at -= 1
        keys[at], order[at] = key, b
        n_sums += 1
    gradient = packed = 0
    for at in range(n_sums):
        gradient += cells[order[at], 0]
        packed += cells[order[at], 1]
        sums[0, at], sums[1, at] = gradient, packed
    return n_sums


@helper
def _describe_set(best: Any, order: Array, cut: Any, rest_left: bool, n_bins: int) -> None:
    """Categories up to the cut go left; missing and rare ones go together."""
    for word in range(4):
        best.bins[word] = 0
    for b in range(n_bins if rest_left else 0):
        best.bins[b >> 6] |= np.uint64(1) << np.uint64(b & 63)
    for b in order[cut + 1 :] if rest_left else order[: cut + 1]:
        best.bins[b >> 6] ^= np.uint64(1) << np.uint64(b & 63)


@helper
def _describe_range(best: Any, cells: Array) -> None:
    """Find the last bin of the left side, and move it halfway across any empty bins."""
    packed, last = cells[MISSING, 1] if best.first == MISSING else 0, 0
    while packed != best.packed:
        last += 1
        packed += cells[last, 1]
    following = last + 1
    while following < len(cells) and cells[following, 1] == 0:
        following += 1
    best.last = (last + following - 1) // 2 if following < len(cells) else 255


@inlined
def price_of_split(value: float, rules: Rules) -> float:
    """One more leaf pays the penalties once more."""
    return rules.l2 * (value * value) + 2 * rules.l1 * abs(value)


@helper
def split_feature(
    cells: Array,
    categorical: bool,
    direction: int,
    parent: Parent,
    rules: Rules,
    units: Units,
    best: Any,
) -> bool:
    """Write a feature's best split to `best`, if it gains more."""
    sums = on_stack(np.int64, 4, 272)
    if categorical:
        n_sums = _sum_categories(cells, parent, rules, units, sums)
    else:
        n_sums = _sum_ordered(pairs_of(cells[1:]), sums)
    if n_sums == 0:
        return False
    # Rows with no place in the order (missing, or of a rare category) try both sides.
    rest = (parent.gradient - sums[0, n_sums - 1], parent.packed - sums[1, n_sums - 1])
    cut, rest_left = np.int64(-1), False
    for rest_side in range(2 if rest[1] else 1):
        extra = (rest[0] * rest_side, rest[1] * rest_side)
        better = _best_cut(sums, n_sums, extra, direction, parent, rules, units, best)
        if better >= 0:
            cut, rest_left = np.int64(better), rest_side == 1
    if cut < 0:
        return False
    if not rest[1]:  # there are none yet: they will follow the larger side
        rest_left = 2 * count_of(best.packed, units) > count_of(parent.packed, units)
    best.first = MISSING if rest_left else 1
    if categorical:
        _describe_set(best, sums[3, :n_sums], cut, best.first == MISSING, len(cells))
    else:
        _describe_range(best, cells)
    return True
