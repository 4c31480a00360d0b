"""Turn each feature into at most 255 ordered bins, plus bin 0 for missing values."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from harness.gbm.jit import Array, kernel
from harness.gbm.team import Team

MISSING = 0
MAX_BINS = 255
_SAMPLE_ROWS = 200_000
_LARGEST = np.finfo(np.float64).max


class Bins(NamedTuple):
    """A value's bin is 1 + the number of its feature's edges that lie below it."""

    edges: Array  # (n_features, 256), ascending, padded with infinity
    n_edges: Array  # (n_features,)
    categorical: Array  # (n_features,); such a feature holds the codes 0, 1, 2...

    def apply(self, X: Array, team: Team) -> Array:
        """The bins of X, a row per feature: (n_features, n_rows)."""
        columns = np.empty(X.shape[::-1], np.uint8)
        team.run(team.size_for(2 * X.size), assign_bins, X, self.edges, self.n_edges, columns)
        return columns


class BinnedData(NamedTuple):
    """Training rows in both layouts: histograms read along rows, and splits along columns."""

    bins: Bins
    rows: Array  # (n_rows, n_features)
    columns: Array  # (n_features, n_rows)


def bin_data(X: Array, categorical: Array, max_bins: int, team: Team) -> BinnedData:
    """Choose bins that hold about equally many rows of X, and apply them."""
    n_rows, n_features = X.shape
    bins = Bins(np.full((n_features, 256), np.inf), np.zeros(n_features, np.int64), categorical)
    sample: Array | slice = slice(None)
    if n_rows > _SAMPLE_ROWS:
        sample = np.sort(np.random.default_rng(0).choice(n_rows, _SAMPLE_ROWS, replace=False))

    def find_edges(member: int, size: int) -> None:
        for feature in range(member, n_features, size):
            edges = bins.edges[feature]
            if categorical[feature]:
                n_edges = int(np.fmax.reduce(X[:, feature], initial=0))
                edges[:n_edges] = np.arange(n_edges) + 0.5
            else:
                values = np.sort(X[sample, feature]).astype(np.float64, copy=False)
                n_edges = _even_edges(values[: np.searchsorted(values, np.nan)], max_bins, edges)
            bins.n_edges[feature] = n_edges

    team.run(team.size_for(X.size), find_edges)
    columns = bins.apply(X, team)
    rows = np.empty(X.shape, np.uint8)
    team.run(team.size_for(X.size), _transpose, columns, rows)
    return BinnedData(bins, rows, columns)


@kernel
def _even_edges(values: Array, max_bins: int, edges: Array) -> int:
    """Cut sorted values midway between neighbours. A common value gets a bin to itself."""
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
    member: int, size: int, X: Array, edges: Array, n_edges: Array, columns: Array
) -> None:
    """Binary search without branches. A block of rows takes each step together, so none waits."""
    block = 128  # few enough rows to stay in the cache from one feature to the next
    share = -(-len(X) // (block * size)) * block
    for start in range(member * share, min(len(X), (member + 1) * share), block):
        for feature in range(X.shape[1]):
            values, out = X[start : start + block, feature], columns[feature, start : start + block]
            steps = 64 - leading_zeros(n_edges[feature] >> 1)
            middle = edges[feature, (1 << steps) - 1]
            for i in range(len(values)):  # missing values lie above no edge, so they stay at 0
                out[i] = np.uint8(values[i] == values[i]) + (np.uint8(middle < values[i]) << steps)
            for step in range(steps - 1, -1, -1):
                half = np.uint64(1 << step)
                for i in range(len(values)):
                    edge = edges[feature, np.uint8(out[i] + half - np.uint64(2))]
                    out[i] += np.uint8(edge < values[i]) << step


@kernel
def _transpose(member: int, size: int, columns: Array, rows: Array) -> None:
    for start in range(member * 64, len(rows), size * 64):
        for feature in range(len(columns)):
            source, target = columns[feature, start : start + 64], rows[start : start + 64, feature]
            for i in range(len(source)):
                target[i] = source[i]
