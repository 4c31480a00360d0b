"""Which rows two revisions have both tested, and their predictions for those rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from harness.analysis.design import Design
from harness.arrays import Array
from harness.data.copies import join_units
from harness.study.protocol import Context
from harness.study.scored import FoldScores

Obstacle = Literal[
    "no_predictions",
    "no_weights",  # or groups: neither side kept those that it used
    "no_id",  # and the rows differ
    "repeated_ids",
    "few_shared",
    "few_groups",
    "other_task",  # this and the next leave nothing to compare, even without pairs
    "other_target",
]

_ROUNDING = 1e-6  # of the values' range; other processors round differently
_SLIVER = 1 / 3  # of the longest period's rows


@dataclass(frozen=True)
class Pairing:
    by: Literal["position", "id"] | None  # None where an obstacle prevents it
    obstacle: Obstacle | None = None
    rows: int = 0  # that are paired
    only_old: int = 0  # tested rows that are left out
    only_new: int = 0
    unnamed: int = 0  # of those, on the side with more: their id is empty or repeats
    other_targets: int = 0  # among the paired rows
    same_folds: bool = False


@dataclass(frozen=True, eq=False)
class Side:
    """One revision on the paired rows. Both sides number those rows alike."""

    y: Array
    weights: Array | None
    design: Design
    outputs: dict[str, list[Array]]  # by model and repeat: a prediction for every paired row

    def predictions(self, model: str) -> list[Array]:
        """By fold."""
        pairs = zip(self.design.repeats, self.design.tests, strict=True)
        return [self.outputs[model][repeat][test] for repeat, test in pairs]

    def in_periods(self, tests: list[Array], n_train: list[int]) -> Self:
        design = replace(self.design, tests=tests, n_train=n_train, repeats=[0] * len(tests))
        return replace(self, design=design)

    @cached_property
    def fold_of_row(self) -> Array:
        """Where there is one repeat."""
        folds = np.empty(len(self.y), np.intp)
        for fold, test in enumerate(self.design.tests):
            folds[test] = fold
        return folds


def pair(old: FoldScores, new: FoldScores) -> tuple[Pairing, tuple[Side, Side] | None]:
    if old.rows is None or new.rows is None:
        return Pairing(None, "no_predictions"), None
    if not (old.whole or new.whole):
        return Pairing(None, "no_weights"), None
    tested = _tested(old), _tested(new)
    pairing, in_old, in_new = _match(old.rows.take(tested[0]), new.rows.take(tested[1]))
    if pairing.obstacle:
        return pairing, None
    positions = tested[0][in_old], tested[1][in_new]
    before, after = old.rows.take(positions[0]), new.rows.take(positions[1])
    other_targets = int(differs(before.y, after.y).sum())
    if other_targets > len(after) / 2:
        return Pairing(None, "other_target"), None

    # The new revision defines the score, and rows that either side kept together stay together.
    weights = (after if new.whole else before).unequal_weights
    units = join_units(pd.factorize(before.units)[0], pd.factorize(after.units)[0])
    sides = (
        _side(old, positions[0], len(old.rows), before.y, weights, units),
        _side(new, positions[1], len(new.rows), after.y, weights, units),
    )
    same_folds = have_same_folds(sides[0].design, sides[1].design)
    if old.ordered and new.ordered and not same_folds:
        sides = _in_common_periods(*sides)
        if len(sides[1].design.tests) < 2:
            return Pairing(None, "few_shared"), None
    design = sides[1].design
    n_rows = sum(map(len, design.tests)) // design.n_repeats
    only_old, only_new = (len(rows) - n_rows for rows in tested)
    pairing = replace(pairing, rows=n_rows, only_old=only_old, only_new=only_new)
    return replace(pairing, other_targets=other_targets, same_folds=same_folds), sides


def differs(old: Array, new: Array) -> Array:
    """By more than rounding."""
    return np.asarray(np.abs(new - old) > _ROUNDING * (np.ptp(old) if old.size else 0))


def have_same_folds(old: Design, new: Design) -> bool:
    return list(old.repeats) == list(new.repeats) and all(map(np.array_equal, old.tests, new.tests))


def _tested(scoring: FoldScores) -> Array:
    return np.sort(np.concatenate([fold.test for fold in scoring.folds if fold.repeat == 0]))


def _match(old: Context, new: Context) -> tuple[Pairing, Array, Array]:
    """How the rows correspond, and the positions of those that do on each side."""
    everyone, same_rows = np.arange(len(new)), _are_same_rows(old, new)
    obstacle: Obstacle = "no_id"
    if old.ids is not None and new.ids is not None:
        before, after = _by_id(old.ids), _by_id(new.ids)
        unnamed = max(len(old) - len(before), len(new) - len(after))
        if unnamed and same_rows and np.array_equal(old.ids, new.ids):
            return Pairing("position"), everyone, everyone
        found = before.index.get_indexer(after.index)
        in_old, in_new = before.to_numpy()[found[found >= 0]], after.to_numpy()[found >= 0]
        if len(in_new) >= min(len(old), len(new)) / 2:
            return Pairing("id", unnamed=unnamed), in_old, in_new
        repeated = len(before) < len(old) / 2 or len(after) < len(new) / 2
        obstacle = "repeated_ids" if repeated else "few_shared"
    if same_rows:
        return Pairing("position"), everyone, everyone
    return Pairing(None, "other_target" if _is_rescaled(old, new) else obstacle), everyone, everyone


def _by_id(ids: Array) -> pd.Series:
    """Each row's position. An id that is empty, or that several rows have, names no row."""
    positions = pd.Series(np.arange(len(ids)), index=ids.astype(object))
    return positions[~positions.index.duplicated(keep=False) & (ids != b"")]


def _are_same_rows(old: Context, new: Context) -> bool:
    return np.array_equal(old.source_rows, new.source_rows) and not differs(old.y, new.y).any()


def _is_rescaled(old: Context, new: Context) -> bool:
    """The targets keep their order but not their values, as after a change of unit."""
    if not np.array_equal(old.source_rows, new.source_rows) or differs(old.y, new.y).mean() <= 0.5:
        return False
    return bool(pd.Series(old.y).rank().corr(pd.Series(new.y).rank()) > 0.99)


def _side(
    scoring: FoldScores, paired: Array, n_rows: int, y: Array, weights: Array | None, units: Array
) -> Side:
    folds, numbers = scoring.folds, np.full(n_rows, -1)
    numbers[paired] = np.arange(len(paired))
    tests = [numbers[fold.test] for fold in folds]
    design = Design(
        tests=[np.sort(test[test >= 0]) for test in tests],
        n_train=[fold.n_train for fold in folds],
        repeats=[fold.repeat for fold in folds],
        units=units,
        ordered=scoring.ordered,
    )

    def by_repeat(predictions: list[Array]) -> list[Array]:
        outputs = np.empty((design.n_repeats, len(paired), *predictions[0].shape[1:]))
        for fold, test, own in zip(folds, tests, predictions, strict=True):
            outputs[fold.repeat, test[test >= 0]] = own[test >= 0]
        return list(outputs)

    return Side(y, weights, design, {m: by_repeat(own) for m, own in scoring.predictions.items()})


def _in_common_periods(old: Side, new: Side) -> tuple[Side, Side]:
    """Cut time wherever either side does: under drift, only equal periods can be compared.

    Periods count equally in a score, so the slivers between two nearby cuts are left out.
    """
    both = pd.DataFrame({"old": old.fold_of_row, "new": new.fold_of_row})
    periods = both.groupby(["old", "new"]).indices
    longest = max(map(len, periods.values()))
    kept = {folds: rows for folds, rows in periods.items() if len(rows) >= _SLIVER * longest}
    tests, n_train = list(kept.values()), [new.design.n_train[fold] for _, fold in kept]
    return old.in_periods(tests, n_train), new.in_periods(tests, n_train)
