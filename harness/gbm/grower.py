"""Grow one tree, in compiled code from root to leaves.

Threads share out the features. Each keeps its own copy of the growing tree and of the row order,
so all they exchange is the best split that each has found.
"""

from typing import Any, NamedTuple

import numpy as np

from harness.gbm.binning import BinnedData
from harness.gbm.fixed_point import Units, choose_units, count_of, hessian_of, to_cells, weigh
from harness.gbm.histogram import STRIDE, build_histogram, subtract_histogram
from harness.gbm.jit import Array, helper, kernel
from harness.gbm.splitting import SPLIT, Parent, Rules, find_split, newton_step
from harness.gbm.team import BLOCK, Team, meet
from harness.gbm.tree import NODE, in_range, in_set

# What is known of a node only while its tree grows.
_GROWING = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "depth", "histogram", "gradient", "packed")]
    + [(name, np.int64) for name in ("left_gradient", "left_packed")]
    + [("low", np.float64), ("high", np.float64)]
)


class _Memory(NamedTuple):
    """Reused from tree to tree. The first axis is the team member, except in the shared arrays."""

    nodes: Array
    growing: Array
    frontier: Array  # leaves that have a split to offer
    rows: Array  # two lists: a node's rows are a slice of the first, and the second is spare
    histograms: Array
    free: Array  # histograms not in use
    sums: Array
    features: Array
    offers: Array  # shared, (2, size, 2): best splits by meeting (odd or even), member and child
    totals: Array  # shared


class Grower:
    """Grows trees on one binned dataset."""

    def __init__(
        self, data: BinnedData, weights: Array | None, rules: Rules, monotonic: Array, team: Team
    ) -> None:
        self._weights = np.empty(0) if weights is None else weights
        n_rows, n_features = data.rows.shape
        self._data, self._monotonic, self._team = data, monotonic, team
        self._size = min(team.size_for(n_features * (3 * n_rows + 5000)), -(-n_features // 3))
        room = max(1, min(2 ** min(rules.max_depth, 32), n_rows // rules.min_samples_leaf))
        # Without a binding leaf limit the order is free, and depth first needs few histograms.
        self._best_first = rules.max_leaves < room
        self._rules = rules._replace(max_leaves=min(rules.max_leaves, room))
        n_histograms = 2 + (rules.max_leaves if self._best_first else n_rows.bit_length())
        size, n_nodes, share = self._size, 2 * self._rules.max_leaves, -(-n_features // self._size)
        self._memory = _Memory(
            nodes=np.zeros((size, n_nodes), NODE),
            growing=np.zeros((size, n_nodes), _GROWING),
            frontier=np.zeros((size, n_nodes + 8), np.int64),
            rows=np.empty((size, 2, n_rows + 1), np.uint32),
            histograms=_aligned((size, n_histograms, share, STRIDE, 2)),
            free=np.zeros((size, n_histograms + 8), np.int64),
            sums=_aligned((size, 4, 272)),
            features=np.zeros((size, share + 8), np.int64),
            offers=np.zeros((2, size, 2), SPLIT),
            totals=np.zeros((-(-n_rows // BLOCK), 2)),
        )

    def grow(self, derivatives: Array, in_bag: Array, features: Array) -> Array:
        """Fit a tree to (n_rows, 2) gradients and Hessians, which it overwrites.

        Only rows marked `in_bag` and the listed `features` are used.
        """
        data = self._data
        n_nodes = self._team.run(
            min(self._size, len(features)),
            _grow,
            *(data.rows, data.columns, data.bins.n_edges, data.bins.categorical, self._monotonic),
            *(derivatives, self._weights, in_bag, features),
            *(self._rules, self._best_first, self._team.arrivals, *self._memory),
        )
        return self._memory.nodes[0, :n_nodes].view(np.uint8).copy().view(NODE)


def _aligned(shape: tuple[int, ...]) -> Array:
    """An int64 array that starts on a cache line. Pages cost no memory until they are used."""
    size = int(np.prod(shape))
    buffer = np.empty(size + 8, np.int64)
    return buffer[-buffer.ctypes.data % 64 // 8 :][:size].reshape(shape)


@helper
def _partition(rows: Array, spare: Array, column: Array, node: Any) -> int:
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


@helper
def _settle(node: Any, state: Any, rules: Rules, units: Units) -> None:
    """Make a node a leaf with the value that its cell calls for."""
    gradient, hessian = state.gradient * units.gradient, hessian_of(state.packed, units)
    node.left = 0
    node.count = count_of(state.packed, units)
    node.value = newton_step(gradient, hessian, state.low, state.high, rules)


@helper
def _add_children(
    nodes: Array, growing: Array, at: int, left: int, direction: int, rules: Rules, units: Units
) -> None:
    parent, first, second = growing[at], growing[left], growing[left + 1]
    nodes[at].left = left
    first.gradient, second.gradient = parent.left_gradient, parent.gradient - parent.left_gradient
    first.packed, second.packed = parent.left_packed, parent.packed - parent.left_packed
    for child in (left, left + 1):
        state = growing[child]
        state.depth, state.low, state.high = parent.depth + 1, parent.low, parent.high
        _settle(nodes[child], state, rules, units)
    middle = (nodes[left].value + nodes[left + 1].value) / 2
    if direction > 0:  # the constraint must also hold between the two sides' descendants
        first.high = second.low = middle
    elif direction < 0:
        first.low = second.high = middle


@helper
def _adopt_best(offers: Array, categorical: Array, node: Any, state: Any) -> bool:
    """Note in the node the best of the members' splits. Ties go to the first feature."""
    best = offers[0]
    for offer in offers:
        if offer.gain > best.gain or (offer.gain == best.gain and offer.feature < best.feature):
            best = offer
    if not best.gain > 0:
        return False
    node.gain, node.feature, node.categorical = best.gain, best.feature, categorical[best.feature]
    node.first, node.last = best.first, 0 if node.categorical else best.last
    for word in range(4):
        node.bins[word] = best.bins[word] if node.categorical else np.uint64(0)
    state.left_gradient, state.left_packed = best.gradient, best.packed
    return True


@helper
def _pop(frontier: Array, nodes: Array, best_first: bool) -> int:
    """Take the leaf with the highest gain, or else the newest, leaving the last place empty."""
    chosen = len(frontier) - 1
    for i in range(len(frontier) if best_first else 0):
        if nodes[frontier[i]].gain > nodes[frontier[chosen]].gain:
            chosen = i
    at: int = frontier[chosen]
    frontier[chosen] = frontier[-1]
    return at


@helper
def _may_split(node: Any, state: Any, rules: Rules) -> bool:
    return bool(state.depth < rules.max_depth and node.count >= 2 * rules.min_samples_leaf)


@kernel
def _grow(
    member: int,
    size: int,
    bins: Array,
    columns: Array,
    n_edges: Array,
    categorical: Array,
    monotonic: Array,
    derivatives: Array,
    weights: Array,
    in_bag: Array,
    all_features: Array,
    rules: Rules,
    best_first: bool,
    arrivals: Array,
    *memory: Array,
) -> int:
    """Grow the tree in `memory.nodes[member]`, and return its number of nodes."""
    nodes, growing, frontier = memory[0][member], memory[1][member], memory[2][member]
    rows, spare, histograms = memory[3][member, 0], memory[3][member, 1], memory[4][member]
    free, sums, offers, totals = memory[5][member], memory[6][member], memory[8], memory[9]
    features = memory[7][member, : len(all_features[member::size])]
    for i in range(len(features)):
        features[i] = all_features[member + i * size]
    n_rows = np.uint64(0)
    for row in range(len(in_bag)):
        rows[n_rows] = row
        n_rows += np.uint64(in_bag[row])

    weigh(member, size, derivatives, weights, totals)
    meet(arrivals, size, np.int64(1))
    units = choose_units(totals, len(in_bag))
    to_cells(member, size, derivatives, units)
    meet(arrivals, size, np.int64(2))
    cells, meeting = derivatives.view(np.int64), 2

    root = growing[0]
    build_histogram(histograms[0], features, n_edges, rows[:n_rows], bins, cells)
    root.start, root.stop, root.depth, root.histogram = 0, n_rows, 0, 0
    root.low, root.high, root.gradient, root.packed = -rules.max_step, rules.max_step, 0, 0
    for b in range(n_edges[features[0]] + 2):
        root.gradient += histograms[0, 0, b, 0]
        root.packed += histograms[0, 0, b, 1]
    _settle(nodes[0], root, rules, units)
    n_free = len(histograms) - 1
    for i in range(n_free):
        free[i] = n_free - i

    n_nodes, n_frontier = 1, 0
    fresh: tuple[Any, Any] = (np.int64(0), np.int64(0))  # new leaves to examine, the larger first
    n_fresh = 1
    while True:
        if n_fresh:
            meeting += 1
            for i in range(n_fresh):
                node, state, offer = (
                    nodes[fresh[i]],
                    growing[fresh[i]],
                    offers[meeting % 2, member, i],
                )
                offer.gain = 0.0
                if _may_split(node, state, rules):
                    parent = Parent(state.gradient, state.packed, node.value, state.low, state.high)
                    find_split(
                        histograms[state.histogram],
                        features,
                        n_edges,
                        categorical,
                        monotonic,
                        parent,
                        rules,
                        units,
                        sums,
                        offer,
                    )
            meet(arrivals, size, meeting)
            for i in range(n_fresh):
                at = fresh[i]
                if _adopt_best(offers[meeting % 2, :size, i], categorical, nodes[at], growing[at]):
                    frontier[n_frontier] = at
                    n_frontier += 1
                else:
                    free[n_free] = growing[at].histogram
                    n_free += 1
        if n_frontier == 0 or n_nodes + 1 >= 2 * rules.max_leaves:
            return n_nodes

        at, left = _pop(frontier[:n_frontier], nodes, best_first), n_nodes
        node, state = nodes[at], growing[at]
        _add_children(nodes, growing, at, left, monotonic[node.feature], rules, units)
        n_nodes, n_frontier = n_nodes + 2, n_frontier - 1
        fresh = (left, left + 1) if nodes[left].count > nodes[left + 1].count else (left + 1, left)
        larger, smaller = growing[fresh[0]], growing[fresh[1]]
        if n_nodes + 1 >= 2 * rules.max_leaves or not _may_split(nodes[fresh[0]], larger, rules):
            free[n_free] = state.histogram
            n_free, n_fresh = n_free + 1, 0
            continue

        n_left = _partition(rows[state.start : state.stop], spare, columns[node.feature], node)
        growing[left].start, growing[left + 1].stop = state.start, state.stop
        growing[left].stop = growing[left + 1].start = state.start + n_left
        n_free, n_fresh = n_free - 1, 2
        larger.histogram, smaller.histogram = state.histogram, free[n_free]
        built = histograms[smaller.histogram]
        build_histogram(built, features, n_edges, rows[smaller.start : smaller.stop], bins, cells)
        subtract_histogram(histograms[larger.histogram], built, features, n_edges)
