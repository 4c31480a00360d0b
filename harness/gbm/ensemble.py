"""The fitted trees, arranged for prediction."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from harness.gbm.binning import Bins, assign_bins
from harness.gbm.jit import Array
from harness.gbm.team import ALONE, BLOCK, Team
from harness.gbm.tree import NODE, add_trees


class Ensemble:
    """Tree `t` is `nodes[roots[t]:roots[t + 1]]`, and adds to output `t % n_outputs`."""

    def __init__(self, start: Array, trees: Sequence[Array], bins: Bins) -> None:
        self.start = start
        self.roots = np.cumsum([0, *map(len, trees)])
        self.nodes = np.concatenate([tree.view(np.uint8) for tree in trees]).view(NODE)
        self.bins = _keep_used_edges(self.nodes, bins)

    def scores(self, X: Array, n_threads: int = 1) -> Array:
        """Raw scores, (n_outputs, n_rows)."""
        if len(X) <= BLOCK:
            return self._score_block(X)
        scores = np.empty((len(self.start), len(X)))

        def score_blocks(member: int, size: int) -> None:
            for first in range(member * BLOCK, len(X), size * BLOCK):
                scores[:, first : first + BLOCK] = self._score_block(X[first : first + BLOCK])

        with Team(n_threads) as team:
            team.run_python(len(X) * (X.shape[1] + len(self.roots)), score_blocks)
        return scores

    def _score_block(self, X: Array) -> Array:
        columns = np.empty(X.shape[::-1], np.uint8)
        assign_bins(0, 1, X, self._used_features, self.bins.edges, self.bins.n_edges, columns)
        scores = self.start[:, None].repeat(len(X), axis=1)
        ALONE.run(1, add_trees, self.nodes, self.roots, columns, scores)
        return scores

    @cached_property
    def _used_features(self) -> Array:
        return np.unique(self.nodes["feature"][self.nodes["left"] > 0]).astype(np.int64)

    def staged_scores(self, X: Array) -> Iterator[Array]:
        """Raw scores after each round."""
        columns, n_outputs = self.bins.apply(X, ALONE), len(self.start)
        scores = self.start[:, None].repeat(len(X), axis=1)
        for first in range(0, len(self.roots) - 1, n_outputs):
            roots = self.roots[first : first + n_outputs + 1]
            ALONE.run(1, add_trees, self.nodes, roots, columns, scores)
            yield scores.copy()

    def trees(self) -> list[Array]:
        return [self.nodes[first:stop] for first, stop in pairwise(self.roots)]

    def thresholds(self, tree: Array) -> Array:
        """For each ordered split, the largest value that goes left."""
        return np.asarray(self.bins.edges[tree["feature"], tree["last"] - np.uint8(1)])

    def gain_by_feature(self) -> Array:
        splits = self.nodes[self.nodes["left"] > 0]
        return np.bincount(splits["feature"], splits["gain"], len(self.bins.edges))


def _keep_used_edges(nodes: Array, bins: Bins) -> Bins:
    """Drop the edges that no split uses, which shortens the search for a new row's bins."""
    ordered = (nodes["left"] > 0) & ~nodes["categorical"]
    features, edges = nodes["feature"][ordered], nodes["last"][ordered] - 1
    used = np.zeros(bins.edges.shape, np.bool_)
    used[features, edges] = used[bins.categorical] = True
    used &= np.isfinite(bins.edges)
    kept_before: Array = np.cumsum(used, axis=1) - used
    nodes["last"][ordered] = kept_before[features, edges] + 1
    kept = np.sort(np.where(used, bins.edges, np.inf), axis=1)
    return Bins(kept, used.sum(axis=1), bins.categorical)
