"""A tree is an array of nodes, parents before children. This module sends binned rows down it."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from harness.gbm.jit import Array, helper, inlined, kernel
from harness.gbm.team import BLOCK, Team, my_blocks

NODE = np.dtype(
    [
        ("left", np.uint32),  # 0 in a leaf; the right child follows the left one
        ("feature", np.uint32),
        ("count", np.uint32),  # training rows
        ("first", np.uint8),  # an ordered split sends the bins first..last to the left
        ("last", np.uint8),
        ("categorical", np.bool_),
        ("bins", np.uint64, 4),  # a categorical split sends the bins whose bits are set
        ("value", np.float64),
        ("gain", np.float64),
    ],
    align=True,
)
_MAX_SWEEPS = 500  # beyond this, walking is faster
_MIN_SWEPT_ROWS = 16


@inlined
def in_range(bin_: int, first: int, last: int) -> Any:
    return np.uint8(bin_ - first) <= np.uint8(last - first)


@inlined
def in_set(bin_: Any, bins: Array) -> Any:
    return (bins[bin_ >> np.uint8(6)] >> np.uint64(bin_ & np.uint8(63))) & np.uint64(1) != 0


@inlined
def _walk(tree: Array, columns: Array, row: Any) -> Any:
    """The leaf that one row reaches."""
    at = np.uint64(0)
    while tree[at].left:
        node = tree[at]
        bin_ = columns[node.feature, row]
        left = (
            in_set(bin_, node.bins) if node.categorical else in_range(bin_, node.first, node.last)
        )
        at = np.uint64(node.left) + np.uint64(not left)
    return at


@inlined
def _move(slots: Array, column: Array, first: Any, last: Any, source: Any, target: Any) -> None:
    """Rows in slot `source` whose bin is in range move to slot `target`; many per instruction."""
    for i in range(len(slots)):
        slot = slots[i]
        slots[i] = target if (slot == source) & in_range(column[i], first, last) else slot


@helper
def _sweep(tree: Array, columns: Array, start: int, slots: Array, slot_of: Array) -> None:
    """Give each row the one-byte slot of its leaf, by trying every split on all the rows.

    That is more comparisons than a walk, but they are vector comparisons with nothing to wait for.
    """
    for i in range(len(slots)):
        slots[i] = 0
    slot_of[0] = 0
    for at in range(len(tree)):
        node = tree[at]
        if not node.left:
            continue
        source, target = slot_of[at], np.uint8((node.left + 1) // 2)
        slot_of[node.left], slot_of[node.left + 1] = target, source
        column = columns[node.feature, start : start + len(slots)]
        if not node.categorical:
            _move(slots, column, node.first, node.last, source, target)
            continue
        for word in range(4):
            bits = node.bins[word]
            while bits:
                bin_ = np.uint8(64 * word + np.int64(trailing_zeros(bits)))
                _move(slots, column, bin_, bin_, source, target)
                bits &= bits - np.uint64(1)


@helper
def _sweepable(tree: Array) -> bool:
    sweeps = 0
    for node in tree:
        if node.left and node.categorical:
            for bits in node.bins:
                while bits:
                    sweeps += 1
                    bits &= bits - np.uint64(1)
    return len(tree) < 512 and len(tree) // 2 + sweeps <= _MAX_SWEEPS


def scratch_space(size: int) -> Array:
    """Working memory for `add_trees`: for each member, its slots, `slot_of` and leaf values."""
    return np.empty((size, BLOCK + 512 + 256 * 8), np.uint8)


@kernel
def add_trees(
    member: int,
    size: int,
    nodes: Array,
    roots: Array,
    columns: Array,
    scores: Array,
    scratch: Array,
) -> None:
    """Add the trees `nodes[roots[t]:roots[t + 1]]` to the rows of `scores` in turn."""
    slot_of = scratch[member, BLOCK : BLOCK + 512]
    values = scratch[member, BLOCK + 512 :].view(np.float64)
    for start in my_blocks(member, size, scores.shape[1]):
        for t in range(len(roots) - 1):
            tree = nodes[roots[t] : roots[t + 1]]
            out = scores[t % len(scores), start : start + BLOCK]
            if len(out) < _MIN_SWEPT_ROWS or not _sweepable(tree):
                for i in range(len(out)):
                    out[i] += tree[_walk(tree, columns, np.uint64(start + i))].value
                continue
            slots = scratch[member, : len(out)]
            _sweep(tree, columns, start, slots, slot_of)
            for at in range(len(tree)):  # a leaf comes after the ancestors whose slot it took
                values[slot_of[at]] = tree[at].value
            for i in range(len(out)):
                out[i] += values[slots[i]]


def add_tree(tree: Array, columns: Array, scores: Array, team: Team) -> None:
    """Add one tree's values to a vector of scores."""
    size, roots = team.size_for(len(scores)), np.array([0, len(tree)])
    team.run(size, add_trees, tree, roots, columns, scores[None], scratch_space(size))
