"""Exact path-dependent TreeSHAP, as XGBoost and LightGBM define it, for many rows at once.

Let each feature be known with probability t. At a split, a row then goes left with probability
`share + pull(t) * surprise`: the training rows' share, pulled towards the row's own side. A
feature's Shapley value is the integral, from t = 0 to 1, of the derivative of the expected output
by that feature's own t (Owen's multilinear extension). That is a polynomial with a lower degree
than a path has distinct features, so Gauss-Legendre points integrate it exactly.

The work is splits x points for a row, where the usual algorithm takes splits x depth x depth. No
step branches on a row, so the processor takes many rows in each instruction.
"""

from functools import cache
from typing import Any

import numpy as np

from harness.arrays import Array
from harness.export.trees import Tree, Trees
from harness.gbm.jit import inlined, kernel

_BLOCK = 256  # rows that descend together; their working memory stays in the cache
_NODE = np.dtype(
    [
        ("share", np.float64),  # of its training weight that went left
        ("reach", np.float64),  # the share of all training weight that came here
        ("cover", np.float64),  # the product of the shares of the splits above on its feature
        ("threshold", np.float32),
        ("left", np.int32),
        ("right", np.int32),
        ("parent", np.int32),
        ("feature", np.int32),
        ("depth", np.int32),
        ("previous", np.int32),  # the depth of the nearest split above on its feature, or -1
        ("n_features", np.int32),  # distinct ones, from the root down to this split
        ("missing_left", np.bool_),
    ],
    align=True,
)
# By depth and point: the chance of being at the node, and the expected output of each child.
_CHANCE, _OUTPUT = 0, 1
# By depth: whether a row agrees with all splits so far on the node's feature, down to the child
# that is being visited or down to the right child; its surprise; and a running sum.
_AGREES, _AGREES_RIGHT, _SURPRISE, _SUM = range(4)


class TreeShap:
    """`expected` (n_outputs,) and a row's `values` add up to the trees' output for that row."""

    def __init__(self, ensemble: Trees) -> None:
        trees, start = ensemble
        self.expected = np.array(start, float)
        self.n_splits = 0
        self._trees: list[tuple[Array, Array, int]] = []  # nodes, their mean outputs, which output
        for number, tree in enumerate(trees):
            nodes = _nodes_of(tree)
            outputs = range(len(start)) if tree.values.ndim == 2 else [number % len(start)]
            for output, values in zip(outputs, tree.values.reshape(len(nodes), -1).T, strict=True):
                _average_leaves(nodes, means := np.array(values, float))
                self.expected[output] += means[0]
                if len(nodes) > 1:  # float32 holds the means best around 0
                    self._trees.append((nodes, means - means[0], output))
                    self.n_splits += len(nodes) // 2

    def values(self, X: Array, shapley: bool = True) -> Array:
        """(n_rows, n_columns, n_outputs).

        Without `shapley`, each split on a row's own path credits its feature with the change in
        the mean output (Saabas's rule). That adds up too, and costs only the depth of each tree.
        """
        n_rows, n_columns = X.shape
        padded = np.pad(np.asarray(X, np.float32), [(0, -n_rows % _BLOCK), (0, 0)])
        blocks = padded.reshape(-1, _BLOCK, n_columns).transpose(0, 2, 1).copy()
        found = np.zeros((len(self.expected), *blocks.shape))
        add = _add_shapley if shapley else _add_paths
        for nodes, means, output in self._trees:
            add(nodes, means, blocks, found[output])
        return found.transpose(1, 3, 2, 0).reshape(len(padded), n_columns, -1)[:n_rows]


def _add_shapley(nodes: Array, means: Array, blocks: Array, found: Array) -> None:
    depth, n_points = nodes["depth"].max(), (int(nodes["n_features"].max()) + 1) // 2
    by_point = np.empty((depth, 3, n_points, _BLOCK), np.float32)
    by_row = np.empty((depth, 4, _BLOCK), np.float32)
    _integrate(nodes, means, *_quadrature(n_points), blocks, found, by_point, by_row)


@cache
def _quadrature(n_points: int) -> tuple[Array, Array]:
    """Points between 0 and 1, and their weights."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


def _nodes_of(tree: Tree) -> Array:
    nodes = np.zeros(len(tree.left), _NODE)
    for name in ("left", "right", "feature", "missing_left"):
        nodes[name] = getattr(tree, name)
    nodes["threshold"] = tree.float32_thresholds
    _survey(nodes, np.maximum(tree.weights.astype(float), 1e-30))
    return nodes


@kernel
def _survey(nodes: Array, weights: Array) -> None:
    """Fill in what each node takes from those above it. Parents come before their children."""
    nodes[0].reach, nodes[0].parent = 1.0, -1
    for at in range(len(nodes)):
        node = nodes[at]
        if node.left <= 0:
            continue
        left, right = weights[node.left], weights[node.right]
        node.share = left / (left + right)
        for child, weight in ((node.left, left), (node.right, right)):
            nodes[child].parent, nodes[child].depth = at, node.depth + 1
            nodes[child].reach = node.reach * (weight / (left + right))
        below, above = at, node.parent
        while above >= 0 and nodes[above].feature != node.feature:
            below, above = above, nodes[above].parent
        node.n_features = (nodes[node.parent].n_features if at else 0) + (above < 0)
        node.cover, node.previous = 1.0, -1
        if above >= 0:
            node.cover = nodes[above].cover * nodes[below].reach / nodes[above].reach
            node.previous = nodes[above].depth


@kernel
def _average_leaves(nodes: Array, means: Array) -> None:
    for at in range(len(nodes) - 1, -1, -1):
        node = nodes[at]
        if node.left > 0:
            means[at] = means[node.right] + node.share * (means[node.left] - means[node.right])


@inlined
def _goes_left(value: Any, threshold: Any, missing_left: Any) -> Any:
    return (value <= threshold) | (missing_left & np.isnan(value))


@kernel
def _add_paths(nodes: Array, means: Array, blocks: Array, found: Array) -> None:
    for block in range(len(blocks)):
        for i in range(_BLOCK):
            at = 0
            while nodes[at].left > 0:
                node = nodes[at]
                left = _goes_left(blocks[block, node.feature, i], node.threshold, node.missing_left)
                child = node.left if left else node.right
                found[block, node.feature, i] += means[child] - means[at]
                at = child


@kernel
def _integrate(
    nodes: Array,
    means: Array,
    points: Array,
    weights: Array,
    blocks: Array,
    found: Array,
    by_point: Array,
    by_row: Array,
) -> None:
    """Walk the tree depth first for each block: chances go down, and expected outputs come up."""
    _fill(by_point[0, _CHANCE], 1.0)
    for block in range(len(blocks)):
        at, last = 0, -1
        while at >= 0:
            node = nodes[at]
            here, rows = by_point[node.depth], by_row[node.depth]
            if last == node.right:
                is_right = at > 0 and nodes[node.parent].right == at
                outputs = by_point[max(node.depth - 1, 0), _OUTPUT + is_right]
                _ascend(node, points, weights, here, rows, outputs, found[block, node.feature])
                at, last = node.parent, at
                continue
            is_right = last == node.left
            if is_right:
                for i in range(_BLOCK):
                    rows[_AGREES, i] = rows[_AGREES_RIGHT, i]
            else:
                _split(node, blocks[block, node.feature], by_row[node.previous, _AGREES], rows)
            child = node.right if is_right else node.left
            if nodes[child].left > 0:
                _descend(node, points, is_right, here, rows, by_point[node.depth + 1, _CHANCE])
                at, last = child, at
            else:
                _fill(here[_OUTPUT + is_right], means[child])
                last = child


@inlined
def _fill(by_point: Array, value: float) -> None:
    for rows in by_point:
        for i in range(_BLOCK):
            rows[i] = value


@inlined
def _split(node: Any, column: Array, agreed: Array, rows: Array) -> None:
    """A row that an earlier split on this feature has sent elsewhere has no side of its own."""
    threshold, missing_left, first = node.threshold, node.missing_left, node.previous < 0
    share, one = np.float32(node.share), np.float32(1)
    for i in range(_BLOCK):
        agrees = one if first else agreed[i]
        left = np.float32(_goes_left(column[i], threshold, missing_left))
        rows[_AGREES, i] = agrees * left
        rows[_AGREES_RIGHT, i] = agrees * (one - left)
        rows[_SURPRISE, i] = agrees * (left - share)


@inlined
def _descend(
    node: Any, points: Array, is_right: bool, here: Array, rows: Array, chances: Array
) -> None:
    share, surprise = np.float32(1 - node.share if is_right else node.share), rows[_SURPRISE]
    for point in range(len(points)):
        t = points[point]
        pull = np.float32((-t if is_right else t) / (node.cover * (1 - t) + t))
        above, below = here[_CHANCE, point], chances[point]
        for i in range(_BLOCK):
            below[i] = above[i] * (share + pull * surprise[i])


@inlined
def _ascend(
    node: Any, points: Array, weights: Array, here: Array, rows: Array, outputs: Array, found: Array
) -> None:
    share, surprise, total = np.float32(node.share), rows[_SURPRISE], rows[_SUM]
    for i in range(_BLOCK):
        total[i] = 0
    for point in range(len(points)):
        t = points[point]
        inverse = 1 / (node.cover * (1 - t) + t)
        pull, slope = np.float32(t * inverse), np.float32(weights[point] * node.cover * inverse**2)
        chance, output = here[_CHANCE, point], outputs[point]
        left, right = here[_OUTPUT, point], here[_OUTPUT + 1, point]
        for i in range(_BLOCK):
            difference = left[i] - right[i]
            total[i] += slope * chance[i] * difference
            output[i] = right[i] + (share + pull * surprise[i]) * difference
    for i in range(_BLOCK):
        found[i] += total[i] * surprise[i]
