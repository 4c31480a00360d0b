"""Sum the cells of a node's rows, by feature and bin.

A histogram has shape (n_features, STRIDE, 2) and lists its features in the order given.
"""

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from harness.gbm.intrinsics import add_pair, pairs_of, prefetch
from harness.gbm.jit import Array, helper, inlined

STRIDE = 260  # a little over 256, or every feature's bin 0 would compete for one cache set
_CHUNK = 2048  # rows that stay in the cache while each group of features takes its turn
_AHEAD = 48


@inlined
def _add_rows(
    histogram: Array, group: tuple[int, ...], rows: Array, bins: Array, cells: Array
) -> None:
    """Add rows to a group of features, few enough that their bins fit the fastest cache."""
    cells = pairs_of(cells)
    width, last = np.uint64(bins.shape[1]), np.uint64(len(rows) - 1)
    for i in range(len(rows)):
        later = np.uint64(rows[min(np.uint64(i + _AHEAD), last)])
        prefetch(bins, later * width + np.uint64(group[-1]))
        prefetch(cells, later + later)
        row = rows[i]
        gradient, packed = cells[row, 0], cells[row, 1]
        for position in range(len(group)):
            cell = np.uint64(position * STRIDE) + bins[row, np.uint64(group[position])]
            add_pair(histogram, cell, gradient, packed)


@helper
def build_histogram(
    histogram: Array, features: Array, n_edges: Array, rows: Array, bins: Array, cells: Array
) -> None:
    for position in range(len(features)):
        used = pairs_of(histogram[position, : n_edges[features[position]] + 2])
        for b in range(len(used)):
            used[b, 0] = used[b, 1] = 0
    for start in range(0, len(rows), _CHUNK):
        chunk = rows[start : start + _CHUNK]
        done = 0
        while done < len(features):
            target, rest = histogram[done:], features[done:]
            # Groups of constant size unroll, with their features held in registers.
            if len(rest) >= 8:
                _add_rows(target, to_fixed_tuple(rest, 8), chunk, bins, cells)
                done += 8
            elif len(rest) >= 5:
                _add_rows(target, to_fixed_tuple(rest, 5), chunk, bins, cells)
                done += 5
            elif len(rest) >= 2:
                _add_rows(target, to_fixed_tuple(rest, 2), chunk, bins, cells)
                done += 2
            else:
                _add_rows(target, to_fixed_tuple(rest, 1), chunk, bins, cells)
                done += 1


@helper
def subtract_histogram(parent: Array, child: Array, features: Array, n_edges: Array) -> None:
    """Turn the parent's histogram into that of the child's sibling."""
    for position in range(len(features)):
        target, source = pairs_of(parent[position]), pairs_of(child[position])
        for b in range(n_edges[features[position]] + 2):
            target[b, 0] -= source[b, 0]
            target[b, 1] -= source[b, 1]
