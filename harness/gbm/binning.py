"""Turn each feature into at most 255 ordered bins, plus bin 0 for missing values."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from harness.gbm.bundles import Bundled, bundle_features
from harness.gbm.intrinsics import on_stack, prefetch
from harness.gbm.jit import Array, helper, kernel
from harness.gbm.team import Team

MISSING = 0
MAX_BINS = 255
_SAMPLE_ROWS = 200_000
_BATCH = 128  # few enough rows to stay in the cache from one feature to the next
_LARGEST = np.finfo(np.float64).max


class Bins(NamedTuple):
    """A value's bin is 1 + the number of its feature's edges that lie below it."""

    edges: Array  # (n_features, 256), ascending, padded with infinity
    n_edges: Array  # (n_features,)
    categorical: Array  # (n_features,); such a feature holds the codes 0, 1, 2...

    def apply(self, X: Array, team: Team) -> Array:
        """The bins of X, a row per feature: (n_features, n_rows)."""
        columns = np.empty(X.shape[::-1], np.uint8)
        features = np.arange(len(columns))
        team.run_python(2 * X.size, assign_bins, X, features, self.edges, self.n_edges, columns)
        return columns


class BinnedData(NamedTuple):
    """Training rows in both layouts: histograms read along rows, and splits along columns."""

    bins: Bins
    columns: Array  # (n_features, n_rows)
    bundled: Bundled


def bin_data(X: Array, categorical: Array, max_bins: int, team: Team) -> BinnedData:
    """Choose bins that hold about equally many rows of X, and apply them."""
    n_rows, n_features = X.shape
    bins = Bins(np.full((n_features, 256), np.inf), np.zeros(n_features, np.int64), categorical)
    sample: Array | slice = slice(None)
    if n_rows > _SAMPLE_ROWS:
        sample = np.random.default_rng(0).choice(n_rows, _SAMPLE_ROWS, replace=False, shuffle=False)
        sample.sort()

    def find_edges(member: int, size: int) -> None:
        for feature in range(member, n_features, size):
            edges = bins.edges[feature]
            if categorical[feature]:
                n_edges = int(np.fmax.reduce(X[:, feature], initial=0))
                edges[:n_edges] = np.arange(n_edges) + 0.5
            else:
                values = X[:, feature][sample].copy()
                values.sort()
                n_edges = _even_edges(values.astype(np.float64, copy=False), max_bins, edges)
            bins.n_edges[feature] = n_edges

    team.run_python(4 * X.size, find_edges)
    columns = bins.apply(X, team)
    return BinnedData(bins, columns, bundle_features(columns, bins.n_edges + 2, categorical, team))


@kernel
def _even_edges(values: Array, max_bins: int, edges: Array) -> int:
    """Cut sorted values midway between neighbours. A common value gets a bin to itself."""
    while len(values) and np.isnan(values[-1]):
        values = values[:-1]
    n_distinct = 1
    for i in range(1, len(values)):
        n_distinct += values[i] != values[i - 1]
    n_edges = bin_start = run_start = 0
    for run_stop in range(1, len(values) + 1):
        if run_stop < len(values) and values[run_stop] == values[run_start]:
            continue
        bins_left = max_bins - n_edges
        fair_share = (len(values) - bin_start) / bins_left
        overshoots = (run_start + run_stop) / 2 - bin_start > fair_share
        if run_start > bin_start and bins_left > 1 and (overshoots or n_distinct < bins_left):
            below, above = max(values[run_start - 1], -_LARGEST), values[run_start]
            middle = below / 2 + above / 2
            edges[n_edges] = middle if middle < above else below
            n_edges += 1
            bin_start = run_start
        n_distinct -= 1
        run_start = run_stop
    return n_edges


@kernel
def assign_bins(
    member: int, size: int, X: Array, features: Array, edges: Array, n_edges: Array, columns: Array
) -> None:
    """Write the bins of the listed features, for a few rows at a time."""
    values, share = on_stack(np.float64, _BATCH), -(-len(X) // (_BATCH * size)) * _BATCH
    for start in range(member * share, min(len(X), (member + 1) * share), _BATCH):
        rows = X[start : start + _BATCH]
        for feature in features:
            # Columns are read across the rows, so the processor cannot foresee the next rows.
            for i in range(0, _BATCH, 8):
                prefetch(X, (start + _BATCH) * X.shape[1] + feature * _BATCH + i)
            for i in range(len(rows)):
                values[i] = rows[i, np.uint64(feature)]
            out = columns[feature, start : start + _BATCH]
            _search(values, edges[feature], n_edges[feature], out)


@helper
def _search(values: Array, edges: Array, n_edges: int, out: Array) -> None:
    """Count a value's place among up to 16 spaced edges, which vectorises, and bisect the rest.

    All the values take each step together, so none waits. A missing value lies above no edge.
    """
    below, steps = on_stack(np.int64, _BATCH), 64 - leading_zeros(n_edges >> 4)
    for i in range(len(out)):
        below[i] = 0
    for first in range(0, n_edges >> steps, 4):
        for i in range(len(out)):
            count = 0
            for spaced in range(1, 5):
                count += edges[np.uint64(((first + spaced) << steps) - 1)] < values[i]
            below[i] += count << steps
    for step in range(steps - 1, -1, -1):
        middles = edges[(1 << step) - 1 :]
        for i in range(len(out)):
            below[i] += (middles[np.uint64(below[i])] < values[i]) << step
    for i in range(len(out)):
        out[i] = below[i] + (values[i] == values[i])
