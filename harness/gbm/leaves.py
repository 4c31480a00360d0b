"""Set the values of a tree's leaves after it has grown."""

import numpy as np

from harness.gbm.binning import BinnedData
from harness.gbm.jit import Array
from harness.gbm.losses import LineSearchLoss, Loss
from harness.gbm.team import Team
from harness.gbm.tree import add_tree


def search_leaves(
    tree: Array,
    data: BinnedData,
    residuals: Array,
    weights: Array | None,
    in_bag: Array,
    loss: LineSearchLoss,
    monotonic: Array,
    team: Team,
) -> None:
    """Give each the value that lowers the loss most, where no Newton step can."""
    reached = _leaves_reached(tree, data, team)
    rows = np.flatnonzero(in_bag)
    rows = rows[np.argsort(reached[rows].astype(np.min_scalar_type(len(tree))), kind="stable")]
    leaves = np.flatnonzero(tree["left"] == 0)
    tree["value"] = 0
    tree["value"][leaves] = [
        loss.leaf_value(residuals[own], None if weights is None else weights[own])
        for own in np.split(rows, np.cumsum(tree["count"][leaves])[:-1])
    ]
    if monotonic.any():
        _restore_order(tree, monotonic)


def take_newton_steps(
    tree: Array, data: BinnedData, derivatives: Array, weights: Array, loss: Loss, team: Team
) -> None:
    """For a tree that was grown on the gradients alone. Rows out of the bag weigh 0."""
    reached = _leaves_reached(tree, data, team).astype(np.intp)
    gradients, hessians = (
        np.bincount(reached, each * weights, len(tree)) for each in derivatives.T
    )
    tree["value"] = (-gradients / np.maximum(hessians, 1e-150)).clip(-loss.max_step, loss.max_step)


def _leaves_reached(tree: Array, data: BinnedData, team: Team) -> Array:
    """Each row's leaf. It overwrites the tree's values."""
    tree["value"] = np.arange(len(tree))
    reached = np.zeros(data.columns.shape[1])
    add_tree(tree, data.columns, reached, team)
    return reached


def _restore_order(tree: Array, monotonic: Array) -> None:
    """Clip searched values so that each constrained split's sides stay on their side of it."""
    values, counts = tree["value"], tree["count"]
    splits = [(at, left) for at, left in enumerate(tree["left"].tolist()) if left]
    for at, left in reversed(splits):
        values[at] = np.average(values[left : left + 2], weights=counts[left : left + 2])
    low, high = np.full(len(tree), -np.inf), np.full(len(tree), np.inf)
    for at, left in splits:
        children = slice(left, left + 2)
        low[children], high[children] = low[at], high[at]
        values[children] = values[children].clip(low[at], high[at])
        if direction := monotonic[tree["feature"][at]]:
            lower, upper = (left, left + 1)[::direction]
            high[lower] = low[upper] = values[children].mean()
    tree["value"] = values.clip(low, high)
