"""Grow one tree, in compiled code from root to leaves.

Each member of the team keeps its own copy of the growing tree, and searches its own share of the
features. `workspace.py` describes how the rest is divided.
"""

from typing import Any, NamedTuple

import numpy as np

from harness.gbm.binning import BinnedData
from harness.gbm.bundles import Bundled
from harness.gbm.cuts import divide_cuts
from harness.gbm.fixed_point import Sample, Units, count_of, hessian_of, to_cells
from harness.gbm.histogram import add_histogram, build_histogram, unbundle
from harness.gbm.intrinsics import viewed_as
from harness.gbm.jit import Array, helper, inlined
from harness.gbm.partition import list_rows, partition
from harness.gbm.search import find_split
from harness.gbm.splitting import Parent, Rules, newton_step, price_of_split
from harness.gbm.team import Team, meet, shared
from harness.gbm.tree import NODE
from harness.gbm.workspace import (
    Common,
    Duties,
    Plan,
    Workspace,
    allocate,
    own_workspace,
    plan_for,
    pop,
    push,
    take_duties,
)


class Grower:
    """Grows trees on one binned dataset."""

    def __init__(
        self, data: BinnedData, weights: Array | None, rules: Rules, monotonic: Array, team: Team
    ) -> None:
        self._team, self._weights = team, np.empty(0) if weights is None else weights
        self._plan, rules = plan_for(data, rules, team)
        self._workspaces, self._common = allocate(data, self._plan, rules)
        # Numba takes plain tuples from Python several times as fast as named ones.
        records = (data.bundled, rules, self._plan, self._workspaces, self._common)
        self._constants = (team.board, data.columns, monotonic, *map(tuple, records))

    def grow(self, derivatives: Array, in_bag: Array, features: Array, seed: int = 0) -> Array:
        """Fit a tree to (n_rows, 2) gradients and Hessians, which it overwrites.

        Only rows marked `in_bag` and the ascending `features` are used.
        """
        sample = (derivatives, self._weights, in_bag, features, seed)
        self._team.run(self._plan.size, _grow, sample, *self._constants)
        nodes = self._workspaces.nodes[0, : self._common.n_nodes[0]]
        return np.frombuffer(bytearray(nodes.view(np.uint8)), NODE)


class _Job(NamedTuple):
    """What one member needs to examine a node."""

    member: int
    size: int
    board: Array
    bundled: Bundled
    monotonic: Array
    cells: Array
    units: Units
    rules: Rules
    plan: Plan
    duties: Duties
    own: Workspace
    common: Common
    seed: int


@shared
def _grow(
    member: int,
    size: int,
    drawn: Any,
    board: Array,
    columns: Array,
    monotonic: Array,
    table: Any,
    limits: Any,
    division: Any,
    workspaces: Any,
    exchange: Any,
) -> None:
    """Grow the tree in the member's `nodes`."""
    sample, bundled, rules = Sample(*drawn), Bundled(*table), Rules(*limits)
    plan, own, common = Plan(*division), own_workspace(workspaces, member), Common(*exchange)
    units, total = to_cells(member, size, board, sample, common.bounds, common.totals)
    duties = take_duties(member, size, plan, sample.features, bundled, own)
    cells = viewed_as(sample.derivatives, np.int64)
    job = _Job(
        member,
        size,
        board,
        bundled,
        monotonic,
        cells,
        units,
        rules,
        plan,
        duties,
        own,
        common,
        sample.seed,
    )
    nodes, growing, most_nodes = own.nodes, own.growing, 2 * rules.max_leaves - 1

    share, n_shares = (member, size) if plan.shares_rows else (0, 1)
    n_rows = list_rows(share, n_shares, sample.in_bag, own.rows)
    _plant_root(nodes[0], growing[0], n_rows, total, rules, units)
    # The root is examined as the child of a node that has every cut, beside an empty sibling.
    growing[most_nodes].first_cut, growing[most_nodes].stop_cut = duties.every_cut
    _examine(job, np.int64(0), most_nodes)
    n_nodes = np.int64(1)  # a plain 1 would make Numba compile a second copy of each callee
    while own.frontier[0] and n_nodes < most_nodes:
        at, left, right = _next_leaf(own.frontier, nodes, plan.best_first), n_nodes, n_nodes + 1
        node, state = nodes[at], growing[at]
        _add_children(nodes, growing, at, left, monotonic[node.feature], rules, units)
        n_nodes += 2
        larger, smaller = (left, right) if nodes[left].count > nodes[right].count else (right, left)
        if n_nodes == most_nodes or not _may_split(nodes[larger], growing[larger], rules):
            push(own.free_lists, state.first_cut)
            continue
        rows = own.rows[state.start : state.stop]
        middle = state.start + partition(rows, own.spare_rows, columns[node.feature], node)
        growing[left].start, growing[left].stop = state.start, middle
        growing[right].start, growing[right].stop = middle, state.stop
        growing[larger].first_cut, growing[larger].stop_cut = state.first_cut, state.stop_cut
        _examine(job, smaller, larger)
    common.n_nodes[member] = n_nodes


@helper
def _examine(job: _Job, smaller: Any, larger: Any) -> None:
    """Put two new leaves on the frontier if they can split. `larger` holds the parent's cuts."""
    own, common, histogram = job.own, job.common, job.common.histograms[job.member]
    small, large = own.growing[smaller], own.growing[larger]
    rows = own.rows[small.start : small.stop]
    build_histogram(histogram, job.duties.summed, rows, job.bundled, job.cells)
    if job.plan.shares_rows:
        meet(job.board, job.size)
        for other in range(job.size):
            if other != job.member:
                theirs = common.histograms[other]
                add_histogram(histogram, theirs, job.duties.searched, job.bundled.bundles)
    unbundle(histogram, job.duties.parts)
    small.first_cut = pop(own.free_lists)
    small.stop_cut, large.stop_cut = divide_cuts(
        own.cuts, large.first_cut, large.stop_cut, histogram, small.first_cut
    )

    features = job.bundled.features
    for at in (larger, smaller):
        node, state, offer = own.nodes[at], own.growing[at], common.offers[job.member, at]
        offer.gain = 0.0
        if _may_split(node, state, job.rules):
            parent = Parent(state.gradient, state.packed, node.value, state.low, state.high)
            find_split(
                own.cuts,
                (state.first_cut, state.stop_cut),
                features,
                job.monotonic,
                job.plan.has_categories,
                parent,
                job.rules,
                job.units,
                job.seed * (2 * at + 1),
                own.gain_bounds,
                offer,
            )
    meet(job.board, job.size)
    for at in (larger, smaller):  # depth first takes the smaller next, and so needs few lists
        offers, state = common.offers[: job.size, at], own.growing[at]
        if _adopt_best(offers, features, own.nodes[at], state, job.rules):
            push(own.frontier, at)
        else:
            push(own.free_lists, state.first_cut)


@inlined
def _may_split(node: Any, state: Any, rules: Rules) -> bool:
    return bool(state.depth < rules.max_depth and node.count >= 2 * rules.min_samples_leaf)


@helper
def _settle(node: Any, state: Any, rules: Rules, units: Units) -> None:
    """Make a node a leaf with the value that its cell calls for."""
    gradient, hessian = state.gradient * units.gradient, hessian_of(state.packed, units)
    node.left = 0
    node.count = count_of(state.packed, units)
    node.value = newton_step(gradient, hessian, state.low, state.high, rules)


@helper
def _plant_root(
    node: Any, state: Any, n_rows: int, total: tuple[int, int], rules: Rules, units: Units
) -> None:
    state.start, state.stop, state.depth = 0, n_rows, 0
    state.gradient, state.packed = total
    state.low, state.high = -rules.max_step, rules.max_step
    _settle(node, state, rules, units)


@helper
def _add_children(
    nodes: Array, growing: Array, at: int, left: Any, direction: int, rules: Rules, units: Units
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
def _adopt_best(offers: Array, features: Array, node: Any, state: Any, rules: Rules) -> bool:
    """Note in the node the best of the members' splits. Ties go to the first feature."""
    best = offers[0]
    for offer in offers:
        if offer.gain > best.gain or (offer.gain == best.gain and offer.feature < best.feature):
            best = offer
    if not best.gain > 0:
        return False
    node.gain = best.gain - price_of_split(node.value, rules)
    node.feature, node.categorical = best.feature, features[best.feature].categorical
    node.first, node.last = best.first, 0 if node.categorical else best.last
    for word in range(4):
        node.bins[word] = best.bins[word] if node.categorical else np.uint64(0)
    state.left_gradient, state.left_packed = best.gradient, best.packed
    return True


@helper
def _next_leaf(frontier: Array, nodes: Array, best_first: bool) -> int:
    """Take the leaf with the highest gain, or else the newest."""
    chosen = frontier[0]
    for i in range(1, 1 + frontier[0] * best_first):
        if nodes[frontier[i]].gain > nodes[frontier[chosen]].gain:
            chosen = i
    at: int = frontier[chosen]
    frontier[chosen] = pop(frontier)
    return at
