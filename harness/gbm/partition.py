"""Keep each node's rows together, in ascending order."""

from typing import Any

import numpy as np

from harness.gbm.jit import Array, helper
from harness.gbm.team import BLOCK, my_blocks
from harness.gbm.tree import in_range, in_set


@helper
def list_rows(member: int, size: int, in_bag: Array, rows: Array) -> int:
    """Write the member's rows that are in the bag, and count them."""
    n_rows = np.uint64(0)
    for start in my_blocks(member, size, len(in_bag)):
        drawn = in_bag[start : start + BLOCK]
        for i in range(len(drawn)):
            rows[n_rows] = start + i
            n_rows += np.uint64(drawn[i])
    return int(np.int64(n_rows))


@helper
def partition(rows: Array, spare: Array, column: Array, node: Any) -> int:
    """Move the rows that go left to the front, in order and without a branch. Count them."""
    categorical, first, last, bins = node.categorical, node.first, node.last, node.bins
    n_left = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        left = in_set(column[row], bins) if categorical else in_range(column[row], first, last)
        rows[n_left] = spare[np.uint64(i) - n_left] = row
        n_left += np.uint64(left)
    right = rows[n_left:]
    for i in range(len(right)):
        right[i] = spare[i]
    return int(np.int64(n_left))
