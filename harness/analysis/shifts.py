"""How far each model's score moved between two revisions, with intervals that hold together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.analysis.design import Design
from harness.analysis.estimate import Estimate
from harness.analysis.families import jointly
from harness.analysis.influence import contributions
from harness.analysis.measure import measure
from harness.analysis.pairing import Side, differs, have_same_folds
from harness.analysis.uncertainty import Measurement, from_folds
from harness.arrays import Array
from harness.metrics import Metric
from harness.study.scored import FoldScores

_NONE = Estimate(0.0, 0.0, math.inf)
_DIVERGED = 2  # times the largest error that the old interval allows


@dataclass(frozen=True)
class Shift:
    old: float
    new: float
    estimate: Estimate | None  # of new minus old; None where the rows are too few
    unchanged: bool = False
    diverged: bool = False


def paired_shifts(
    old: Side, new: Side, models: Sequence[str], metric: Metric, family: int
) -> dict[str, Shift] | None:
    """One of `family` such sets. None if groups are too few to pair across different folds."""

    def measured(side: Side, model: str) -> Measurement:
        return measure(metric, side.y, side.weights, side.predictions(model), side.design)

    same_folds, shifts, changes = have_same_folds(old.design, new.design), {}, {}
    unseen: dict[str, float] = {}  # variance that a change's own folds cannot show
    for model in models:
        before = measured(old, model)
        if same_folds and _predict_alike(old, new, model):
            shifts[model] = Shift(before.value, before.value, _NONE, unchanged=True)
            continue
        after = measured(new, model)
        shifts[model] = Shift(before.value, after.value, None)
        if same_folds:
            changes[model] = after - before
        elif before.parts is None or after.parts is None:
            return None
        else:
            # A side's folds show how its own fitted models vary, and blur the other side's.
            on_new = after - _regrouped(before, old, model, metric, new.design)
            on_old = _regrouped(after, new, model, metric, old.design) - before
            lesser, changes[model] = sorted((on_new, on_old), key=_error)
            unseen[model] = _of_fitted_models(lesser)
    for model, estimate in jointly(changes, family).items():
        error = math.sqrt(estimate.error**2 + unseen.get(model, 0.0))
        shifts[model] = replace(shifts[model], estimate=replace(estimate, error=error))
    return shifts


def unpaired_shifts(
    old: FoldScores, new: FoldScores, models: Sequence[str], metric: Metric, family: int
) -> dict[str, Shift]:
    """As if the two sides had no row in common, which errs on the wide side if they have."""
    shifts = {}
    for model in models:
        before, after = alone(old, model, metric), alone(new, model, metric)
        if _are_equal(before.folds, after.folds):
            shifts[model] = Shift(before.value, after.value, _NONE, unchanged=True)
            continue
        first, second = before.estimate(), after.estimate()
        apart = _apart(first, second, family * len(models)) if first and second else None
        shifts[model] = Shift(before.value, after.value, apart)
    return shifts


def has_diverged(old: FoldScores, model: str, shift: Shift, metric: Metric) -> bool:
    """An error that explodes takes its own interval with it, so the old side's must judge it."""

    def error(score: float) -> float:
        return score if metric.sign < 0 else 1 - score

    unbounded = metric.sign < 0 or metric.name == "r2"
    if not unbounded or error(shift.new) <= _DIVERGED * error(shift.old):
        return False
    before = alone(old, model, metric).estimate()
    worst = max(error(before.low), error(before.high)) if before else math.inf
    return error(shift.new) > _DIVERGED * worst


def alone(scoring: FoldScores, model: str, metric: Metric) -> Measurement:
    """From the rows where all that the score needs was kept, and else from the folds' scores."""
    folds, rows = scoring.folds, scoring.rows if scoring.whole else None
    tests = [fold.test for fold in folds]
    design = Design(
        tests=tests,
        n_train=[fold.n_train for fold in folds],
        repeats=[fold.repeat for fold in folds],
        units=rows.units if rows else np.arange(len(tests[0]) + folds[0].n_train),
        ordered=scoring.ordered,
    )
    if rows:
        return measure(metric, rows.y, rows.unequal_weights, scoring.predictions[model], design)
    scores = scoring.scores[model].get(metric.name, [math.nan] * len(folds))
    return replace(from_folds(scores, design), too_few=design.is_holdout)


def _are_equal(old: Array, new: Array) -> bool:
    """But for the last digit, which reading a CSV file can alter."""
    return old.shape == new.shape and np.allclose(old, new, rtol=1e-12, atol=0)


def _predict_alike(old: Side, new: Side, model: str) -> bool:
    pairs = [(old.y, new.y), *zip(old.outputs[model], new.outputs[model], strict=True)]
    return not any(differs(*each).any() for each in pairs)


def _regrouped(
    own: Measurement, side: Side, model: str, metric: Metric, other: Design
) -> Measurement:
    """A score on its own folds, in a form that can be subtracted from one on `other` folds.

    Scoring those afresh would rank one fitted model's predictions against another's. So each row
    brings its pseudo-value: its own fold's score, plus what the row adds to that.
    """
    assert own.parts is not None
    weights = np.ones(len(side.y)) if side.weights is None else side.weights
    values, design = np.full((own.design.n_repeats, len(side.y)), own.value), own.design
    cells = zip(design.repeats, design.tests, side.predictions(model), own.folds, strict=True)
    for repeat, rows, predictions, score in cells:
        if np.isfinite(score):
            added = contributions(metric, side.y[rows], predictions, weights[rows])
            values[repeat, rows] = score + added * weights[rows].sum() / weights[rows]
    repeats = np.arange(other.n_repeats) % design.n_repeats
    folds = np.array(
        [
            np.average(values[repeats[repeat], rows], weights=weights[rows])
            if len(rows)
            else np.nan
            for repeat, rows in zip(other.repeats, other.tests, strict=True)
        ]
    )
    folds += own.value - np.nanmean(folds)
    return replace(own, design=other, folds=folds, parts=own.parts[repeats], checksum=None)


def _error(change: Measurement) -> float:
    return found.error if (found := change.estimate()) else math.inf


def _of_fitted_models(change: Measurement) -> float:
    """The part of its variance that the rows do not explain."""
    found, of_rows = change.estimate(), change.row_errors()
    if found is None or of_rows is None:
        return 0.0
    return max(0.0, found.error**2 - float(np.square(of_rows).sum()))


def _apart(old: Estimate, new: Estimate, family: int) -> Estimate:
    """The difference of two independent estimates, with Welch's degrees of freedom."""
    error = math.hypot(old.error, new.error)
    spread = old.error**4 / old.df + new.error**4 / new.df
    tails = max(new.tails[0], old.tails[1], 0.0), max(new.tails[1], old.tails[0], 0.0)
    df = error**4 / spread if spread else min(old.df, new.df)
    return Estimate(new.value - old.value, error, df, family, tails=tails)
