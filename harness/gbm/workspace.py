"""How a team divides the growing of trees, and the memory that it reuses from tree to tree.

On a tall table the members share out the rows, and add up each other's histograms. On a wide one
that would cost more than it saves, so each takes all the rows, for the features that it searches.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from harness.gbm.binning import BinnedData
from harness.gbm.bundles import STRIDE, Bundled
from harness.gbm.cuts import KEY, list_keys, most_cuts
from harness.gbm.histogram import AHEAD
from harness.gbm.jit import Array, helper, inlined
from harness.gbm.search import STRETCH
from harness.gbm.splitting import SPLIT, Rules
from harness.gbm.team import BLOCK, Team
from harness.gbm.tree import NODE

# What is known of a node only while its tree grows.
_GROWING = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "depth", "first_cut", "stop_cut")]
    + [(name, np.int64) for name in ("gradient", "packed", "left_gradient", "left_packed")]
    + [("low", np.float64), ("high", np.float64)]
)
_TALL = 6  # rows for each cell of a histogram
_ROWS_PER_CELL = 40  # adding this many to a bundle takes as long, over a tree, as searching a cell


class Plan(NamedTuple):
    size: int  # the most members that have enough to do
    shares_rows: bool
    best_first: bool
    has_categories: bool


class Workspace(NamedTuple):
    """One member's memory, or with a first axis more, that of all."""

    nodes: Array
    growing: Array
    frontier: Array  # a stack of the leaves that have a split to offer
    rows: Array  # a node's rows are a slice of these
    spare_rows: Array
    cuts: Array
    free_lists: Array  # a stack of the places in `cuts` where a list may start
    gain_bounds: Array
    bundles: Array  # two lists, for `take_duties`
    parts: Array


class Common(NamedTuple):
    """What members show each other. The first axis is the member, except in `bounds`."""

    histograms: Array
    offers: Array  # the best split found for each node
    totals: Array
    bounds: Array
    n_nodes: Array


class Duties(NamedTuple):
    """What falls to one member, for one tree."""

    summed: Array  # ascending bundles, to which it adds its rows
    searched: Array  # bundles whose features it searches for splits
    parts: Array  # of those features
    every_cut: tuple[int, int]  # the span of a list that holds all their keys


def plan_for(data: BinnedData, rules: Rules, team: Team) -> tuple[Plan, Rules]:
    """The plan, and the rules with no more leaves than a tree has room for."""
    n_rows, bundles = data.columns.shape[1], data.bundled.bundles
    n_cells = int(bundles["n_cells"].sum())
    shares_rows = n_rows > _TALL * n_cells
    # Members meet at every split, so it is the work of one split that must be worth sharing.
    size = team.size_for((n_rows * (4 + len(bundles)) + _ROWS_PER_CELL * n_cells) // 5)
    size = min(size, -(-n_rows // BLOCK) if shares_rows else len(bundles))
    room = max(1, min(2 ** min(rules.max_depth, 32), n_rows // rules.min_samples_leaf))
    # Without a binding leaf limit the order is free, and depth first needs few lists of cuts.
    plan = Plan(size, shares_rows, rules.max_leaves < room, bool(data.bins.categorical.any()))
    return plan, rules._replace(max_leaves=min(rules.max_leaves, room))


def allocate(data: BinnedData, plan: Plan, rules: Rules) -> tuple[Workspace, Common]:
    """Pages cost no memory until they are used. Spare places keep members' cache lines apart."""
    n_rows, bundled = data.columns.shape[1], data.bundled
    n_nodes, n_cuts = 2 * rules.max_leaves, most_cuts(bundled.features) // 8 * 8 + STRETCH + 8
    n_lists = 2 + (rules.max_leaves if plan.best_first else n_rows.bit_length())

    def each(*shape: int, dtype: Any = np.int64) -> Array:
        return _aligned((plan.size, *shape), dtype)

    workspaces = Workspace(
        nodes=np.zeros((plan.size, n_nodes), NODE),
        growing=np.zeros((plan.size, n_nodes), _GROWING),
        frontier=each(n_nodes + 8),
        rows=each(n_rows + AHEAD, dtype=np.uint32),
        spare_rows=each(n_rows + 16, dtype=np.uint32),
        cuts=each(3, n_lists * n_cuts),
        free_lists=each(n_lists + 8),
        gain_bounds=each(n_cuts, dtype=np.int32),
        bundles=each(2, len(bundled.bundles) + 8),
        parts=each(len(bundled.parts) + 8, 2, dtype=np.uint32),
    )
    histograms = each(int(bundled.features["first_cell"].max()) // 4 * 4 + STRIDE + 4, 2)
    histograms.fill(0)  # a bundled feature's bin that no row has is never written
    return workspaces, Common(
        histograms=histograms,
        offers=np.zeros((plan.size, n_nodes), SPLIT),
        totals=each(8),
        bounds=np.empty((-(-n_rows // BLOCK), 2)),
        n_nodes=np.empty(plan.size, np.int64),
    )


def _aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """An array that starts on a cache line."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(n_bytes + 64, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % 64)


@inlined
def own_workspace(arrays: Any, member: int) -> Workspace:
    """One member's part of the memory, with an empty frontier and every list free."""
    every = Workspace(*arrays)
    own = Workspace(
        every.nodes[member],
        every.growing[member],
        every.frontier[member],
        every.rows[member],
        every.spare_rows[member],
        every.cuts[member],
        every.free_lists[member],
        every.gain_bounds[member],
        every.bundles[member],
        every.parts[member],
    )
    own.frontier[0] = own.free_lists[0] = 0
    for start in range(0, own.cuts.shape[1], len(own.gain_bounds)):
        push(own.free_lists, start)
    return own


@inlined
def push(stack: Array, item: int) -> None:
    """A stack keeps its length in its first place."""
    stack[0] += 1
    stack[stack[0]] = item


@inlined
def pop(stack: Array) -> Any:
    stack[0] -= 1
    return stack[stack[0] + 1]


@inlined
def take_duties(
    member: int, size: int, plan: Plan, drawn: Array, bundled: Bundled, own: Workspace
) -> Duties:
    """Find the member's share of the `drawn` features, and list their parts and their cuts."""
    needed, owners = own.bundles[0], own.bundles[1]
    row_work = 0 if plan.shares_rows else len(bundled.codes) // _ROWS_PER_CELL
    n_needed, first, stop = _deal_bundles(member, size, drawn, row_work, bundled, needed, owners)
    first_cut = stop_cut = pop(own.free_lists)
    n_parts = 0
    for index in drawn:
        feature = bundled.features[index]
        if owners[feature.bundle] == member:
            stop_cut += list_keys(own.cuts[KEY, stop_cut:], index, feature)
            for part in bundled.parts[feature.first_part : feature.stop_part]:
                own.parts[n_parts, 0], own.parts[n_parts, 1] = part[0], part[1]
                n_parts += 1
    searched = needed[first:stop]
    summed = needed[:n_needed] if plan.shares_rows else searched
    return Duties(summed, searched, own.parts[:n_parts], (first_cut, stop_cut))


@helper
def _deal_bundles(
    member: int,
    size: int,
    drawn: Array,
    row_work: int,
    bundled: Bundled,
    needed: Array,
    owners: Array,
) -> tuple[int, int, int]:
    """List the bundles of the drawn features, and give each member a stretch of equal work.

    Returns the length of the list, and where this member's stretch of it starts and stops.
    """
    work = owners  # until each bundle's is replaced by its owner
    for bundle in range(len(bundled.bundles)):
        work[bundle] = 0
    total = 0
    for index in drawn:
        feature = bundled.features[index]
        is_new = work[feature.bundle] == 0 and feature.bundle < bundled.codes.shape[1]
        more = feature.n_bins + (feature.stop_part - feature.first_part) // 4 + row_work * is_new
        work[feature.bundle] += more
        total += more
    n_needed = first = stop = done = 0
    for bundle in range(len(bundled.bundles)):
        own = work[bundle]
        if own:
            needed[n_needed], owners[bundle] = bundle, (done + own // 2) * size // total
            n_needed, done = n_needed + 1, done + own
            first += owners[bundle] < member
            stop += owners[bundle] <= member
    return n_needed, first, stop
