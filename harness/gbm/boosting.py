"""Gradient boosting (Friedman, 2001)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.gbm.binning import BinnedData
from harness.gbm.grower import Grower
from harness.gbm.jit import Array
from harness.gbm.leaves import search_leaves, take_newton_steps
from harness.gbm.losses import LineSearchLoss, Loss
from harness.gbm.sampling import Sampler
from harness.gbm.splitting import Rules
from harness.gbm.team import Team
from harness.gbm.tree import add_tree

_UNLIMITED = 2**31


@dataclass(frozen=True)
class Settings:
    learning_rate: float
    max_depth: int | None
    max_leaves: int | None
    min_samples_leaf: int
    subsample: float
    colsample: float
    l1: float
    l2: float
    newton: bool  # False leaves each leaf at its mean gradient, as tutorials do
    monotonic: Array  # (n_features,) of -1, 0 or 1
    seed: int
    # With these, it can imitate other libraries.
    columns_by_split: bool = False  # `colsample` draws for each split, not for each tree
    first_order_splits: bool = False  # only the leaves' values use the Hessians
    min_hessian: float = 0.0


def boost(
    data: BinnedData,
    y: Array,
    weights: Array | None,
    scores: Array,
    loss: Loss,
    settings: Settings,
    team: Team,
) -> Iterator[list[Array]]:
    """Yield each round's trees, for as long as the caller asks, and keep `scores` up to date.

    `scores` has shape (n_outputs, n_rows) and starts at `loss.start`.
    """
    n_features, n_rows = data.columns.shape
    sampler = Sampler((n_rows, n_features), settings.subsample, settings.colsample, settings.seed)
    rules = _rules(settings, loss, weights, sampler.n_drawn)
    grower = Grower(data, weights, rules, settings.monotonic, team)
    derivatives = np.empty((*scores.shape, 2))
    while True:
        loss.derivatives(y, scores, weights, derivatives, team)
        second_order = derivatives.copy() if settings.first_order_splits else None
        if not settings.newton or settings.first_order_splits:
            derivatives[:, :, 1] = 1
        in_bag = sampler.draw_rows()
        trees = []
        for output in range(loss.n_outputs):
            drawn = (
                sampler.leave_to_splits() if rules.split_features else (sampler.draw_features(), 0)
            )
            tree = grower.grow(derivatives[output], in_bag, *drawn)
            if second_order is not None:
                counted = in_bag if weights is None else in_bag * weights
                take_newton_steps(tree, data, second_order[output], counted, loss, team)
            if settings.newton and isinstance(loss, LineSearchLoss):
                residuals = y - scores[output]
                search_leaves(
                    tree, data, residuals, weights, in_bag, loss, settings.monotonic, team
                )
            tree["value"] *= settings.learning_rate
            add_tree(tree, data.columns, scores[output], team)  # to all rows, in the bag or not
            trees.append(tree)
        yield trees


def _rules(settings: Settings, loss: Loss, weights: Array | None, n_drawn: int) -> Rules:
    lightest = 1.0 if weights is None else float(weights.min())
    by_split = settings.columns_by_split and settings.colsample < 1
    return Rules(
        max_depth=int(settings.max_depth or _UNLIMITED),
        max_leaves=int(settings.max_leaves or _UNLIMITED),
        min_samples_leaf=int(settings.min_samples_leaf),
        min_hessian=max(loss.min_hessian * lightest, settings.min_hessian),
        l1=float(settings.l1),
        l2=float(settings.l2),
        max_step=loss.max_step,
        split_features=n_drawn if by_split else 0,
    )
