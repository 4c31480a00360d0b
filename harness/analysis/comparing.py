"""From two revisions' predictions to their `Changes`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.analysis.changes import (
    CHANGES_FORMAT,
    Change,
    Changes,
    ChangeVerdict,
    Compared,
    Footing,
    gate,
)
from harness.analysis.estimate import verdict
from harness.analysis.pairing import Pairing, pair
from harness.analysis.shifts import Shift, has_diverged, paired_shifts, unpaired_shifts
from harness.analysis.summary import Scope
from harness.metrics import Metric, get_metric
from harness.spec.schema import Spec
from harness.study.edits import edits_between
from harness.study.scored import FoldScores, ScoredDataset, ScoredRevision
from harness.text import label_key

_NOTHING = FoldScores([], {}, [])


def compare_revisions(
    old: ScoredRevision, new: ScoredRevision, fail_if_worse: float | None = None
) -> Changes:
    """All the changes on the folds share one 5% chance of error; those on holdouts, another."""
    earlier, footings, changes = _counterparts(old, new), [], []
    for name, dataset in new.datasets.items():
        if name in earlier:
            own_footings, own_changes = _compare(earlier[name], dataset, new.spec, len(earlier))
            footings += own_footings
            changes += own_changes
        else:
            changes += _without_shifts(None, dataset)
    for dataset in old.datasets.values():
        if dataset not in earlier.values():
            changes += _without_shifts(dataset, None)
    counts = [{name: each.n_rows for name, each in side.datasets.items()} for side in (old, new)]
    return Changes(
        format=CHANGES_FORMAT,
        old=Compared(old.spec.name, old.manifest.revision, old.manifest.commit),
        new=Compared(new.spec.name, new.manifest.revision, new.manifest.commit),
        edits=edits_between(old.manifest, new.manifest, (counts[0], counts[1])),
        footings=footings,
        changes=changes,
        gate=None if fail_if_worse is None else gate(changes, fail_if_worse),
        unloaded=new.manifest.unloaded,
    )


def _counterparts(old: ScoredRevision, new: ScoredRevision) -> dict[str, ScoredDataset]:
    """The old datasets, by their new names. One that was renamed is known by its rows."""
    found = {name: old.datasets[name] for name in new.datasets if name in old.datasets}
    gone, come = ([d for n, d in side.datasets.items() if n not in found] for side in (old, new))
    if len(gone) == len(come) == 1 and pair(gone[0].cv, come[0].cv)[0].by:
        found[come[0].spec.name] = gone[0]
    return found


def _compare(
    old: ScoredDataset, new: ScoredDataset, spec: Spec, family: int
) -> tuple[list[Footing], list[Change]]:
    """The new revision's metric scores both sides."""
    name, metric = new.spec.name, get_metric(new.metric, new.task, spec.quantile)
    reweighted, footings, shifts = old.spec.weight != new.spec.weight, [], {}
    for scope, before, after in _scopes(old, new):
        if before is _NOTHING or after is _NOTHING:
            continue
        if (old.task, len(old.labels)) != (new.task, len(new.labels)):
            pairing = Pairing(None, "other_task")
        else:
            before = _with_classes_in_order(before, old.labels, new.labels)
            same_target = label_key(old.spec.target) == label_key(new.spec.target)
            pairing, found = _shifts(before, after, metric, family, same_target)
            shifts[scope] = {
                model: replace(shift, diverged=has_diverged(before, model, shift, metric))
                for model, shift in found.items()
            }
        footings.append(Footing(name, scope, pairing, old.spec.name, old.metric, reweighted))
    changes = [
        _judged(change, shift, metric, spec.margin)
        if (shift := shifts.get(change.scope, {}).get(change.model))
        else change
        for change in _without_shifts(old, new)
    ]
    return footings, changes


def _scopes(
    old: ScoredDataset | None, new: ScoredDataset | None
) -> Iterator[tuple[Scope, FoldScores, FoldScores]]:
    # A model that may know the folds' rows is left to the holdout, if it is still there.
    held = new.holdout.scores.keys() if new and new.holdout else set()
    seen = {model for side in (old, new) if side for model in side.seen} & held
    before, after = (_without(side.cv, seen) if side else _NOTHING for side in (old, new))
    yield "cv", before, after
    if new and new.holdout:
        yield "holdout", (old and old.holdout) or _NOTHING, new.holdout


def _without(scoring: FoldScores, models: set[str]) -> FoldScores:
    return replace(scoring, scores={m: own for m, own in scoring.scores.items() if m not in models})


def _shifts(
    old: FoldScores, new: FoldScores, metric: Metric, family: int, same_target: bool
) -> tuple[Pairing, dict[str, Shift]]:
    models = [model for model in new.scores if model in old.scores]
    pairing, sides = pair(old, new)
    renamed_at_most = sides is not None and not pairing.other_targets
    if pairing.obstacle == "other_target" or not (same_target or renamed_at_most):
        return Pairing(None, "other_target"), {}
    if sides:
        if (shifts := paired_shifts(*sides, models, metric, family)) is not None:
            return pairing, shifts
        pairing = Pairing(None, "few_groups")
    return pairing, unpaired_shifts(old, new, models, metric, family)


def _without_shifts(old: ScoredDataset | None, new: ScoredDataset | None) -> Iterator[Change]:
    """Each model with all that can be said before any score is compared."""
    dataset, lost = new or old, set[str]()
    assert dataset is not None
    for scope, before, after in _scopes(old, new):
        for model in sorted({*before.scores, *before.failed, *after.scores, *after.failed} - lost):
            outcome: ChangeVerdict
            if model in after.scores:
                outcome = "not compared" if model in before.scores else "added"
            else:
                outcome = "failed" if model in after.failed else "vanished"
                lost.add(model)  # once is enough
            scores = (_mean(side, model, dataset.metric) for side in (before, after))
            yield Change(dataset.spec.name, scope, model, dataset.metric, outcome, *scores)


def _mean(scoring: FoldScores, model: str, metric: str) -> float | None:
    scores = [each for each in scoring.scores.get(model, {}).get(metric, []) if np.isfinite(each)]
    return float(np.mean(scores)) if scores else None


def _judged(change: Change, shift: Shift, metric: Metric, margin: float | None) -> Change:
    change = replace(change, old=shift.old, new=shift.new, difference=shift.new - shift.old)
    if (found := shift.estimate) is None:
        return change
    outcome: ChangeVerdict = "unchanged" if shift.unchanged else verdict(found, metric.sign, margin)
    return replace(
        change,
        verdict="diverged" if shift.diverged and outcome == "inconclusive" else outcome,
        difference=found.value,
        low=found.low,
        high=found.high,
        p=found.p(),
    )


def _with_classes_in_order(
    scoring: FoldScores, labels: tuple[str, ...], wanted: tuple[str, ...]
) -> FoldScores:
    """Another `positive` numbers the same classes otherwise. Renamed classes keep their places."""
    own, others = ([label_key(label) for label in each] for each in (labels, wanted))
    if scoring.rows is None or own == others or sorted(own) != sorted(others):
        return scoring
    order = np.array([own.index(label) for label in others])
    y = np.argsort(order)[scoring.rows.y.astype(np.intp)].astype(float)
    predictions = {m: [p[:, order] for p in each] for m, each in scoring.predictions.items()}
    return replace(scoring, rows=replace(scoring.rows, y=y), predictions=predictions)
