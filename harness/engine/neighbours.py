"""A forest's neighbours of a row: the training rows that share its leaves.

This is no part of the forest's adapter, where a change to it would retune every forest.
"""

import numpy as np

from harness.arrays import Array
from harness.models.random_forest import RandomForest

_MOST_TREES = 64  # more move the means very little


def neighbours_means(forest: RandomForest, train: Array, test: Array, values: Array) -> Array:
    """What the forest would predict for `test`, if each column of `values` were its target."""
    from scipy import sparse

    trees, bags = forest.estimator[:_MOST_TREES], forest.estimator._get_estimators_indices()
    values, total = np.ascontiguousarray(values), np.zeros((len(test), values.shape[1]))
    for tree, bag in zip(trees, bags, strict=False):
        draws = np.bincount(bag)
        rows = np.flatnonzero(draws)
        leaves, shape = tree.tree_.apply(train[rows]), (tree.tree_.node_count, len(train))
        shares = draws[rows] / np.bincount(leaves, draws[rows])[leaves]
        members = sparse.csr_array((shares.astype(values.dtype), (leaves, rows)), shape)
        total += (members @ values)[tree.tree_.apply(test)]
    return total / len(trees)
