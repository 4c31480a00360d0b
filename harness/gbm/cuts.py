"""A node's possible cuts, in one flat list for all features.

Each feature has *runs* of bins that lead from either end towards its commonest bin, once with its
missing values and once without. The sum along a run up to any bin is one side of a cut. Empty bins
are left out, so a small node has a short list, and a one-hot column has a single entry.

All lists are spans of one array, whose three rows are the keys and the two halves of the sums.
"""

from typing import Any

import numpy as np

from harness.gbm.binning import MISSING
from harness.gbm.intrinsics import pairs_of
from harness.gbm.jit import Array, helper, inlined

KEY, GRADIENT, PACKED = range(3)
# From its highest bits, a key holds the feature, the run, and the histogram's cell for the bin.
_RUN_SHIFT, _FEATURE_SHIFT, _CELL = 32, 34, 2**32 - 1


def most_cuts(features: Array) -> int:
    return int(((features["n_bins"] + 1) * (1 + features["has_missing"])).sum())


@inlined
def feature_of(key: int) -> int:
    return key >> _FEATURE_SHIFT


@helper
def list_keys(keys: Array, index: int, feature: Any) -> int:
    """Write the keys of one feature's runs, and count them."""
    n_keys = 0
    for run in range(4 if feature.has_missing and feature.commonest != MISSING else 2):
        first_key = index << _FEATURE_SHIFT | run << _RUN_SHIFT | feature.first_cell
        keys[n_keys] = first_key + MISSING
        n_keys += run // 2
        if run % 2:
            bins = range(feature.n_bins - 1, feature.commonest, -1)
        else:
            bins = range(1, feature.commonest or feature.n_bins, 1)
        for bin_ in bins:
            keys[n_keys] = first_key + bin_
            n_keys += 1
    return n_keys


@helper
def divide_cuts(
    cuts: Array, start: int, stop: int, histogram: Array, child: int
) -> tuple[int, int]:
    """List a child's cuts from position `child`, and leave its sibling's in place of the parent's.

    `histogram` is the child's. Returns where the child's list stops, and where its sibling's does.
    """
    keys, gradients, packeds = cuts[KEY], cuts[GRADIENT], cuts[PACKED]
    histogram, own, sibling = pairs_of(histogram), np.uint64(child), np.uint64(start)
    gradient, packed, sibling_packed, run_end = 0, 0, 0, -1
    for i in range(np.uint64(start), np.uint64(stop)):
        key = keys[i]
        if key > run_end:
            gradient, packed, sibling_packed, run_end = 0, 0, 0, key | _CELL
        keys[own] = keys[sibling] = key
        gradient, here = gradient + histogram[key & _CELL, 0], histogram[key & _CELL, 1]
        packed += here
        gradients[sibling], gradients[own] = gradients[i] - gradient, gradient
        before, sibling_packed = sibling_packed, packeds[i] - packed
        packeds[sibling], packeds[own] = sibling_packed, packed
        own += np.uint64(here != 0)
        sibling += np.uint64(sibling_packed != before)
    return int(np.int64(own)), int(np.int64(sibling))


@helper
def first_cut(keys: Array, feature: int) -> int:
    """Where the cuts of a feature start, and so where those of the one before it stop."""
    low, length = 0, len(keys)
    while length:
        half = length // 2
        low += (length - half) * (feature_of(keys[low + half]) < feature)
        length = half
    return low


@helper
def read_histogram(
    cuts: Array, start: int, stop: int, feature: Any, total: tuple[int, int], cells: Array
) -> None:
    """Fill `cells` with one feature's histogram, from its cuts and the node's `total`."""
    cells = pairs_of(cells)
    for bin_ in range(len(cells)):
        cells[bin_, 0] = cells[bin_, 1] = 0
    gradient, packed, run_end = 0, 0, -1
    for i in range(np.uint64(start), np.uint64(stop)):
        key = cuts[KEY, i]
        if key > run_end:
            gradient, packed, run_end = 0, 0, key | _CELL
        own = (key - feature.first_cell) & _CELL
        cells[own, 0], cells[own, 1] = cuts[GRADIENT, i] - gradient, cuts[PACKED, i] - packed
        gradient, packed = cuts[GRADIENT, i], cuts[PACKED, i]
    gradient, packed = total
    for bin_ in range(len(cells)):
        gradient -= cells[bin_, 0]
        packed -= cells[bin_, 1]
    cells[feature.commonest, 0], cells[feature.commonest, 1] = gradient, packed
