"""A tree is an array of nodes, parents before children. This module sends binned rows down it."""

from typing import Any

import numpy as np

from harness.gbm.intrinsics import look_up_bits, on_stack
from harness.gbm.jit import Array, helper, inlined
from harness.gbm.team import BLOCK, Team, my_blocks, shared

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
_MOST_SWEPT_NODES = 512  # a leaf's slot is one byte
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
def _mark_set(column: Array, bins: Array, marks: Array) -> None:
    """Make a row's mark other than 0 if its bin is in the set."""
    for start in range(0, len(column) - 31, 32):
        look_up_bits(column, start, bins, marks)
    for i in range(len(column) & ~31, len(column)):
        marks[i] = in_set(column[i], bins)


@helper
def _sweep(tree: Array, columns: Array, start: int, slots: Array, slot_of: Array) -> None:
    """Give each row the one-byte slot of its leaf, by trying every split on all the rows.

    That is more comparisons than a walk, but they are vector comparisons with nothing to wait for.
    """
    for i in range(len(slots)):
        slots[i] = 0
    slot_of[0], marks = 0, on_stack(np.uint8, BLOCK)
    for at in range(len(tree)):
        node = tree[at]
        if not node.left:
            continue
        source, target = slot_of[at], np.uint8((node.left + 1) // 2)
        slot_of[node.left], slot_of[node.left + 1] = target, source
        column = columns[node.feature, start : start + len(slots)]
        first, last = node.first, node.last
        if node.categorical:
            _mark_set(column, node.bins, marks)
            column, first, last = marks, np.uint8(1), np.uint8(255)
        _move(slots, column, first, last, source, target)


@shared
def add_trees(
    member: int, size: int, nodes: Array, roots: Array, columns: Array, scores: Array
) -> None:
    """Add the trees `nodes[roots[t]:roots[t + 1]]` to the rows of `scores` in turn."""
    all_slots, slot_of = on_stack(np.uint8, BLOCK), on_stack(np.uint8, _MOST_SWEPT_NODES)
    values = on_stack(np.float64, 256)
    for start in my_blocks(member, size, scores.shape[1]):
        for t in range(len(roots) - 1):
            tree = nodes[roots[t] : roots[t + 1]]
            out = scores[t % len(scores), start : start + BLOCK]
            if len(out) < _MIN_SWEPT_ROWS or len(tree) >= _MOST_SWEPT_NODES:
                for i in range(len(out)):
                    out[i] += tree[_walk(tree, columns, np.uint64(start + i))].value
                continue
            slots = all_slots[: len(out)]
            _sweep(tree, columns, start, slots, slot_of)
            for at in range(len(tree)):  # a leaf comes after the ancestors whose slot it took
                values[slot_of[at]] = tree[at].value
            for i in range(len(out)):
                out[i] += values[slots[i]]


def add_tree(tree: Array, columns: Array, scores: Array, team: Team) -> None:
    """Add one tree's values to a vector of scores."""
    size, roots = team.size_for(len(scores)), np.array([0, len(tree)])
    team.run(size, add_trees, tree, roots, columns, scores[None])
