"""Folds that are stratified, keep groups and copies whole, and run forward in time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.errors import InputError

TrainTest = tuple[Array, Array]  # positions of the training rows and of the test rows


@dataclass(frozen=True, eq=False)
class Fold:
    """An outer fold."""

    repeat: int
    index: int
    test: Array  # positions among the rows outside the holdout
    n_train: int


def make_folds(data: Dataset, n_folds: int, seed: int) -> list[TrainTest]:
    """Outer and inner folds both come from here."""
    if data.times is not None:
        return _forward_folds(data.times, data.units, data.gap, n_folds)
    if data.n_units < n_folds:
        raise InputError(f"{data.n_units} distinct rows or groups cannot fill {n_folds} folds.")
    return shuffled_folds(data.units, strata(data), n_folds, seed)


def shuffled_folds(units: Array, strata: Array, n_folds: int, seed: int) -> list[TrainTest]:
    folds = deal(units, strata, n_folds, seed)
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(n_folds)]


def strata(data: Dataset) -> Array:
    """Each row's class, ranked from the rarest."""
    if not data.labels:
        return np.zeros(len(data), np.int64)
    classes = data.y.astype(np.intp)
    return np.argsort(np.argsort(np.bincount(classes), kind="stable"))[classes]


def deal(units: Array, strata: Array, n_folds: int, seed: int) -> Array:
    """Deal whole units to folds like cards, evenly by stratum and by size.

    A unit counts in the first stratum that it touches. scikit-learn's grouped splitters take
    minutes when nearly every row is its own group.
    """
    rng = np.random.default_rng(seed)
    units = pd.factorize(units)[0]
    sizes = np.bincount(units)
    unit_strata = np.full(len(sizes), strata.max())
    np.minimum.at(unit_strata, units, strata)
    fold_of_unit = np.empty(len(sizes), np.int64)
    load = np.zeros(n_folds)
    for stratum in np.unique(unit_strata):
        members = rng.permutation(np.flatnonzero(unit_strata == stratum))
        members = members[np.argsort(-sizes[members], kind="stable")]
        n_hands, n_left = divmod(len(members), n_folds)
        hands = rng.permuted(np.tile(np.arange(n_folds), (n_hands, 1)), axis=1).ravel()
        load += np.bincount(hands, sizes[members[: len(hands)]], n_folds)
        lightest = np.argsort(load + rng.random(n_folds))[:n_left]
        load[lightest] += sizes[members[len(hands) :]]
        fold_of_unit[members] = np.concatenate([hands, lightest])
    return fold_of_unit[units]


def usable_before(test: Array, times: Array | None, units: Array, gap: float) -> Array:
    """The rows that may train a model for these test rows: earlier, and of other units."""
    usable = ~np.isin(units, units[test])
    return np.flatnonzero(usable if times is None else usable & (times < times[test].min() - gap))


def _forward_folds(times: Array, units: Array, gap: float, n_folds: int) -> list[TrainTest]:
    """The earlier half only trains. What follows it, after the gap, is cut into test periods."""
    moments, counts = np.unique(times, return_counts=True)
    middle = min(
        int(np.searchsorted(np.cumsum(counts), len(times) / 2)), len(moments) - n_folds - 1
    )
    later = moments > moments[max(middle, 0)] + gap
    moments, counts = moments[later], counts[later]
    if len(moments) < n_folds:
        raise InputError(
            f"too few distinct times for {n_folds} test periods"
            + (" after the gap; shorten `gap` or use fewer folds." if gap else "; use fewer folds.")
        )
    folds, first = [], 0
    for left in range(n_folds, 0, -1):
        running = np.cumsum(counts[first:])
        size = min(int(np.searchsorted(running, running[-1] / left)), len(running) - left) + 1
        test = np.flatnonzero((times >= moments[first]) & (times <= moments[first + size - 1]))
        train = usable_before(test, times, units, gap)
        if len(train) < 2:
            raise InputError(
                "every earlier row belongs to a group that is also in the test period. To predict "
                "groups that are already known, leave out `group`."
            )
        folds.append((train, test))
        first += size
    return folds
