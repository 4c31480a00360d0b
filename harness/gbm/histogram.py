"""Sum the cells of a node's rows, by feature and bin.

A histogram has shape (n_cells, 2), laid out by `bundles.py`. The cell of a feature's commonest bin
is not to be trusted: it is what remains of the node when the others are taken away.
"""

from typing import Any

import numpy as np

from harness.gbm.bundles import STRIDE, Bundled
from harness.gbm.intrinsics import add_pair, pairs_of, prefetch
from harness.gbm.jit import Array, helper, inlined

AHEAD = 32  # rows are fetched this far in advance, so a list of rows needs as much room behind it
_CHUNK = 1024  # rows that stay in the cache while each group of bundles takes its turn
_GROUP_COLUMNS = 16
_GROUP_CELLS = 2600  # about as many as the fastest cache can serve


@inlined
def _add_four(
    histogram: Array, group: Array, at: int, offset: Any, chosen: int, gradient: int, packed: int
) -> None:
    """Unrolls into constant addresses, and branches that go the same way for every row."""
    for step in range(4):
        position = offset + step
        if chosen & 1 << position:
            code = group[at + np.uint64(position)]
            add_pair(histogram, position * STRIDE, code, gradient, packed)


@helper
def _add_group(
    histogram: Array, first: int, chosen: Any, rows: Array, codes: Array, cells: Array
) -> None:
    """Add rows to the bundles from `first` on whose bits are set in `chosen`."""
    cells, target = pairs_of(cells), histogram[first * STRIDE :]
    width, group = np.uint64(codes.shape[1]), codes[0, first:]
    for i in range(len(rows)):
        later, row = np.uint64(rows[i + AHEAD]), rows[i]
        prefetch(group, later * width + np.uint64(_GROUP_COLUMNS // 2))
        prefetch(cells, later + later)
        gradient, packed, at = cells[row, 0], cells[row, 1], row * width
        _add_four(target, group, at, np.int64(0), chosen, gradient, packed)
        if chosen >> 4:
            _add_four(target, group, at, np.int64(4), chosen, gradient, packed)
            if chosen >> 8:
                _add_four(target, group, at, np.int64(8), chosen, gradient, packed)
                if chosen >> 12:
                    _add_four(target, group, at, np.int64(12), chosen, gradient, packed)


@inlined
def _add_dense(histogram: Array, dense: Array, rows: Array, bundled: Bundled, cells: Array) -> None:
    for start in range(0, len(rows), _CHUNK):
        done = 0
        while done < len(dense):
            first, chosen, n_cells = dense[done], np.int64(0), 0
            for bundle in dense[done:]:
                n_cells += bundled.bundles[bundle].n_cells
                if bundle >= first + _GROUP_COLUMNS or n_cells > _GROUP_CELLS:
                    break
                chosen, done = chosen | 1 << (bundle - first), done + 1
            _add_group(histogram, first, chosen, rows[start : start + _CHUNK], bundled.codes, cells)


@helper
def _add_sparse(histogram: Array, rows: Array, starts: Array, listed: Array, cells: Array) -> None:
    for row in rows:
        gradient, packed = cells[row, 0], cells[row, 1]
        for at in range(starts[row], starts[row + np.uint64(1)]):
            add_pair(histogram, 0, listed[at], gradient, packed)


@inlined
def _span(bundle: Any) -> slice:
    return slice(bundle.first_cell, bundle.first_cell + bundle.n_cells)


@helper
def build_histogram(
    histogram: Array, summed: Array, rows: Array, bundled: Bundled, cells: Array
) -> None:
    """Fill the cells of the `summed` bundles."""
    n_dense = 0
    for bundle in summed:
        own = pairs_of(histogram[_span(bundled.bundles[bundle])])
        for cell in range(len(own)):
            own[cell, 0] = own[cell, 1] = 0
        n_dense += bundle < bundled.codes.shape[1]
    _add_dense(histogram, summed[:n_dense], rows, bundled, cells)
    if n_dense < len(summed):
        _add_sparse(histogram, rows, bundled.sparse_starts, bundled.sparse_cells, cells)


@helper
def add_histogram(histogram: Array, other: Array, searched: Array, bundles: Array) -> None:
    """Add what another member found in its rows."""
    for bundle in searched:
        span = _span(bundles[bundle])
        own, theirs = pairs_of(histogram[span]), pairs_of(other[span])
        for cell in range(len(own)):
            own[cell, 0] += theirs[cell, 0]
            own[cell, 1] += theirs[cell, 1]


@helper
def unbundle(histogram: Array, parts: Array) -> None:
    """Fill the cells of bundled features from those of their bundles' codes, without a branch."""
    histogram, parts = pairs_of(histogram), pairs_of(parts)
    gradient = packed = previous = 0
    for i in range(len(parts)):
        cell, code = parts[i, 0], parts[i, 1]
        same = -np.int64(cell == previous)
        histogram[cell, 0] = gradient = (gradient & same) + histogram[code, 0]
        histogram[cell, 1] = packed = (packed & same) + histogram[code, 1]
        previous = cell
