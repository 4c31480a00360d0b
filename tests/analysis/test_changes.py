"""Two revisions are compared like with like, and the gate fails only for a reason."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss, roc_auc_score

from harness.analysis.comparing import compare_revisions
from harness.analysis.evidence import Evidence
from harness.data.dataset import Dataset
from harness.data.folds import Fold, make_folds
from harness.machine import this_machine
from harness.metrics import as_output, get_metric
from harness.report.changes import blocks
from harness.report.render import as_markdown
from harness.spec.schema import Spec
from harness.study.manifest import Manifest
from harness.study.protocol import Context
from harness.study.scored import FoldScores, ScoredDataset, ScoredRevision, scored_of
from tests.helpers import loans, trained


def table(n_rows=1000, seed=0):
    """`full` is a model's prediction, and `lean` that of one that lacks a signal."""
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, n_rows))
    y = 1.5 * first + 0.7 * second > rng.logistic(size=n_rows)
    full, lean = (1 / (1 + np.exp(-odds)) for odds in (1.5 * first + 0.7 * second, 1.5 * first))
    return pd.DataFrame({"y": y * 1.0, "full": full, "lean": lean, "id": np.arange(n_rows)})


def revision(frame, model="full", *, seed=0, repeats=1, labels=("no", "yes"), metric="auc", **keys):
    """Its one model, `m`, predicts the column `model`. `keys` are those of a dataset's spec."""
    spec = Spec(name="s", datasets=[{"name": "d", "target": "y"} | keys], models=["linear"])
    rows, y, task = (
        np.arange(len(frame)),
        frame["y"].to_numpy(),
        "binary" if labels else "regression",
    )
    units, times, weights, ids = (
        frame[keys[key]].to_numpy() if key in keys else default
        for key, default in [("group", rows), ("time", None), ("weight", y * 0 + 1), ("id", None)]
    )
    data = Dataset(task, frame[[model]], y, labels, weights, units, times, 0.0, rows)
    folds = [
        Fold(repeat, index, test, len(train))
        for repeat in range(repeats)
        for index, (train, test) in enumerate(make_folds(data, 5, seed + repeat))
    ]
    predictions = [as_output(frame[model].to_numpy()[fold.test], len(labels)) for fold in folds]
    scores = [
        get_metric(metric, task)(y[fold.test], own, weights[fold.test])
        for fold, own in zip(folds, predictions, strict=True)
    ]
    ids = None if ids is None else ids.astype(bytes)
    context = Context(rows, y, weights, units, times, None, {}, ids)
    cv = FoldScores(
        folds, {"m": {metric: scores}}, [], context, {"m": predictions}, True, "time" in keys
    )
    dataset = ScoredDataset(spec.datasets[0], task, labels, metric, len(y), cv, None)
    manifest = Manifest(1, "r", spec.model_dump(), {}, {}, {}, "", {}, "", "", None, this_machine())
    return ScoredRevision(manifest, spec, {dataset.spec.name: dataset})


def with_dataset(scored, **changes):
    return replace(scored, datasets={"d": replace(scored.datasets["d"], **changes)})


def compared(old, new, by=0.0):
    found = compare_revisions(old, new, by)
    return found.changes[0], found.footings[0].pairing, found.gate.outcome


def width(change):
    return change.high - change.low


def test_on_the_same_folds_a_change_is_the_gap_that_one_run_would_give():
    lean = {"name": "lean", "model": "linear", "drop": "debt"}
    study = trained(loans(), models=["linear", lean], explain={"importance_rows": 0})
    evidence, old = Evidence(study.datasets[0], study.spec), scored_of(study)
    gap, cv = evidence.gap("lean", "linear", evidence.main, 1), old.datasets["data"].cv
    swapped = replace(cv, predictions=cv.predictions | {"linear": cv.predictions["lean"]})
    new = replace(old, datasets={"data": replace(old.datasets["data"], cv=swapped)})
    same, change = compare_revisions(old, new).changes
    assert (change.difference, change.low, change.high) == pytest.approx(
        (gap.value, gap.low, gap.high)
    )
    assert (same.model, same.verdict, change.verdict) == ("lean", "unchanged", "worse")


@pytest.mark.parametrize("metric", ["auc", "log_loss"])
@pytest.mark.parametrize("folds", [{"seed": 1}, {"seed": 1, "repeats": 2}])
def test_other_folds_keep_the_scores_and_most_of_the_power(metric, folds):
    frame = table(2000)
    old, new = revision(frame, metric=metric), revision(frame, "lean", metric=metric, **folds)
    change, pairing, outcome = compared(old, new)
    means = [np.mean(side.datasets["d"].cv.scores["m"][metric]) for side in (old, new)]
    assert change.difference == pytest.approx(means[1] - means[0])
    assert (pairing.by, pairing.same_folds, outcome) == ("position", False, "failed")
    assert width(change) < 1.6 * width(compared(old, revision(frame, "lean", metric=metric))[0])


@pytest.mark.parametrize("metric", ["mse", "r2"])
def test_a_model_that_diverges_on_one_fold_fails_the_gate(metric):
    frame = table(400)
    wild = np.zeros(400)
    wild[revision(frame, labels=(), metric=metric).datasets["d"].cv.folds[0].test] = 50
    old, new = (
        revision(frame.assign(full=frame["full"] + shift), labels=(), metric=metric)
        for shift in (0, wild)
    )
    change, _, outcome = compared(old, new)
    assert (change.verdict, change.low < 0 < change.high, outcome) == ("diverged", True, "failed")
    assert compared(new, old)[2] == "passed"


def test_a_model_that_knows_the_folds_is_gated_on_the_holdout():
    frame = table()
    rows = np.arange(len(frame))

    def fitted(column):
        scored, scores = revision(frame, column), as_output(frame[column].to_numpy(), 2)
        own = {"folds": [Fold(0, 0, rows, 0)], "predictions": {"m": [scores]}}
        holdout = replace(scored.datasets["d"].cv, **own)
        return with_dataset(scored, holdout=holdout, seen=frozenset("m"))

    change, _, outcome = compared(fitted("full"), fitted("lean"))
    assert (change.scope, change.verdict, outcome) == ("holdout", "worse", "failed")
    gone = with_dataset(revision(frame), cv=replace(revision(frame).datasets["d"].cv, scores={}))
    assert compared(fitted("full"), gone)[0].verdict == "vanished"


@given(st.integers(1, 1000), st.sampled_from(["auc", "ks", "average_precision", "brier"]))
def test_the_same_predictions_on_other_folds_pass(seed, metric):
    frame = table(400)
    old, new = revision(frame, metric=metric), revision(frame, metric=metric, seed=seed)
    assert compared(old, new)[2] == "passed"


def test_across_folds_the_unsteady_fits_of_both_sides_count():
    def unsteady(seed, errors):
        frame = table(4000).assign(y=lambda f: f["full"])
        scored = revision(frame, "lean", labels=(), metric="mse", seed=seed)
        cv = scored.datasets["d"].cv
        shifted = [own + error for own, error in zip(cv.predictions["m"], errors, strict=True)]
        return with_dataset(scored, cv=replace(cv, predictions={"m": shifted}))

    errors, none = [0, 0, 0.1, 0.2, 0.3], [0] * 5
    one = width(compared(unsteady(0, errors), unsteady(1, none))[0])
    both = width(compared(unsteady(0, errors), unsteady(1, errors))[0])
    assert both / one == pytest.approx(2**0.5, rel=0.1)


def test_swapping_the_sides_mirrors_the_change():
    first, second = revision(table()), revision(table(), "lean", seed=1, repeats=2)
    there, back = compared(first, second)[0], compared(second, first)[0]
    assert (there.low, there.high) == pytest.approx((-back.high, -back.low))
    assert (there.verdict, back.verdict) == ("worse", "better")


def test_ids_pair_rows_that_were_shuffled_added_and_removed():
    frame = table(1500)
    old, later = frame[:1300], frame[100:].sample(frac=1, random_state=0)
    later = later.assign(full=later["full"].where(later["id"] < 1300, 0.5))  # not to be judged
    new = revision(later, id="id", metric="brier")
    change, pairing, outcome = compared(revision(old, id="id", metric="brier"), new)
    assert (pairing.by, pairing.rows, pairing.only_old, pairing.only_new) == ("id", 1200, 100, 200)
    assert (abs(change.difference) < 0.001, outcome) == (True, "passed")
    assert compared(revision(old, id="id"), revision(later, "lean", id="id"))[2] == "failed"


def test_without_ids_shuffled_rows_are_not_paired_and_that_is_said():
    frame = table()
    old, new = revision(frame), revision(frame.sample(frac=1, random_state=0), "lean")
    change, pairing, _ = compared(old, new)
    assert pairing.obstacle == "no_id"
    assert width(change) > 2 * width(compared(old, revision(frame, "lean"))[0])
    assert "cannot be paired" in as_markdown(blocks(compare_revisions(old, new)))
    assert compared(old, revision(table(seed=1).assign(lean=0.5), "lean"))[2] == "failed"


@pytest.mark.parametrize(
    ("ids", "shuffled", "expected"),
    [
        (np.r_[0, 0, 0, 3:1000], True, ("id", None, 997, 3)),
        (np.arange(1000) // 2, True, (None, "repeated_ids", 0, 0)),
        (np.arange(1000) // 2, False, ("position", None, 1000, 0)),
    ],
)
def test_an_id_that_repeats_names_no_row(ids, shuffled, expected):
    frame = table().assign(id=ids)
    later = frame.sample(frac=1, random_state=0) if shuffled else frame
    pairing = compared(revision(frame, id="id"), revision(later, id="id"))[1]
    assert (pairing.by, pairing.obstacle, pairing.rows, pairing.unnamed) == expected


def test_a_few_shared_ids_do_not_stand_for_all_the_rows():
    frame = table(1900)
    pairing = compared(revision(frame[:1000], id="id"), revision(frame[900:], id="id"))[1]
    assert pairing.obstacle == "few_shared"


def test_corrupted_targets_are_counted_and_not_hidden():
    frame = table()
    noisy = frame.assign(y=frame["y"].where(frame["id"] >= 150, 1 - frame["y"]))
    _, pairing, outcome = compared(revision(frame, id="id"), revision(noisy, id="id"))
    assert (pairing.other_targets, outcome) == (150, "failed")


@pytest.mark.parametrize("keys", [{}, {"id": "id"}])
def test_a_target_in_other_units_is_no_improvement(keys):
    frame = table().assign(y=lambda f: f["full"])
    old, new = (
        revision(
            frame.assign(y=frame["y"] * k, lean=frame["lean"] * k),
            "lean",
            labels=(),
            metric="mse",
            **keys,
        )
        for k in (100, 1)
    )
    change, pairing, outcome = compared(old, new)
    assert (change.verdict, pairing.obstacle, outcome) == (
        "not compared",
        "other_target",
        "undecided",
    )


def test_another_task_or_target_is_not_compared():
    old = revision(table())
    assert compared(old, revision(table(), labels=(), metric="mse"))[1].obstacle == "other_task"
    assert compared(old, revision(table(seed=1), target="z"))[1].obstacle == "other_target"
    assert compared(old, revision(table(), target="z"))[0].verdict == "unchanged"


def test_another_positive_class_changes_nothing():
    frame = table()
    flipped = revision(1 - frame, labels=("Yes", "No"))
    assert compared(revision(frame), flipped)[0].verdict == "unchanged"


def test_the_new_metric_and_weights_score_both_sides():
    frame = table().assign(w=lambda f: 1.0 + f["id"] % 5)
    old = revision(frame)
    change = compared(old, revision(frame, "lean", metric="log_loss", weight="w"))[0]
    folds = [frame.iloc[fold.test] for fold in old.datasets["d"].cv.folds]
    expected = np.mean([log_loss(f["y"], f["full"], sample_weight=f["w"]) for f in folds])
    assert (change.old, change.verdict) == (pytest.approx(expected), "worse")


def test_rows_of_one_group_count_once():
    copies = pd.concat([table(200)] * 8, ignore_index=True)
    alone, grouped = (
        compared(revision(copies, **keys), revision(copies, "lean", seed=1))[0]
        for keys in ({}, {"group": "id"})
    )
    assert width(grouped) > 1.8 * width(alone)
    few = table().assign(id=lambda f: f["id"] % 8)
    sides = revision(few, group="id"), revision(few, group="id", seed=1)
    assert compared(*sides)[1].obstacle == "few_groups"


def test_in_time_order_both_sides_are_scored_on_the_same_periods():
    frame = table(2200).assign(full=lambda f: f["full"].where(f["id"] < 1900, 1 - f["full"]))
    old, new = (revision(frame[:end], id="id", time="id") for end in (2000, 2200))
    change, pairing, _ = compared(old, new)
    assert (change.verdict, pairing.by, pairing.same_folds) == ("unchanged", "id", False)
    assert 600 < pairing.rows < 900


def test_the_gate_needs_both_proof_and_size():
    old, new = revision(table()), revision(table(), "lean")
    loss = -compared(old, new)[0].difference
    assert [compared(old, new, by)[2] for by in (0.9 * loss, 1.1 * loss)] == ["failed", "passed"]
    one_slip = table().assign(full=lambda f: f["full"].mask(f.index == f["full"].idxmax(), 0.0))
    unproven = compared(old, revision(one_slip))
    assert (unproven[0].difference < 0, unproven[2]) == (True, "passed")
    assert compared(revision(table(15)), revision(table(15), "lean"))[2] == "undecided"


def test_models_and_datasets_share_one_chance_of_a_false_alarm():
    def twice(scored):
        return replace(scored, datasets=scored.datasets | revision(table(), name="e").datasets)

    def with_twin(scored, model):
        cv, other = scored.datasets["d"].cv, revision(frame, model).datasets["d"].cv
        scores, predictions = {"n": other.scores["m"]}, {"n": other.predictions["m"]}
        cv = replace(cv, scores=cv.scores | scores, predictions=cv.predictions | predictions)
        return with_dataset(scored, cv=cv)

    frame = table().assign(other=table(seed=1)["full"])
    old, new = revision(frame), revision(frame, "lean")
    alone = width(compared(old, new)[0])
    assert width(compared(twice(old), twice(new))[0]) > 1.1 * alone
    assert width(compared(with_twin(old, "full"), with_twin(new, "other"))[0]) > 1.05 * alone


def test_a_model_that_failed_or_vanished_fails_the_gate():
    old = revision(table())
    cv = replace(old.datasets["d"].cv, scores={}, predictions={})
    failed, gone = with_dataset(old, cv=replace(cv, failed=["m"])), with_dataset(old, cv=cv)
    pairs = [(old, failed), (old, gone), (failed, old), (old, revision(table(seed=1), name="e"))]
    found = [compare_revisions(*pair, 1.0) for pair in pairs]
    assert [([c.verdict for c in each.changes], each.gate.outcome) for each in found] == [
        (["failed"], "failed"),
        (["vanished"], "failed"),
        (["added"], "passed"),
        (["added", "vanished"], "failed"),
    ]
    assert compared(old, revision(table(), name="renamed"))[0].verdict == "unchanged"


def test_a_holdout_is_compared_but_only_a_failure_there_fails_the_gate():
    later, base = table(2000, seed=1), revision(table())
    rows = revision(later).datasets["d"].cv.rows

    def with_holdout(model):
        outputs = as_output(later[model].to_numpy(), 2)
        folds, scores = [Fold(0, 0, np.arange(2000), 0)], {"m": {"auc": [0.0]}}
        return with_dataset(
            base, holdout=FoldScores(folds, scores, [], rows, {"m": [outputs]}, True)
        )

    old, new = with_holdout("full"), with_holdout("lean")
    found = compare_revisions(old, new, 0.0)
    held = found.changes[1]
    assert (held.scope, held.verdict, found.gate.outcome) == ("holdout", "worse", "passed")
    assert held.new == pytest.approx(roc_auc_score(later["y"], later["lean"]))
    assert "worse on the holdout" in as_markdown(blocks(found))
    broken = replace(new.datasets["d"].holdout, scores={}, predictions={}, failed=["m"])
    assert compared(old, with_dataset(base, holdout=broken))[2] == "failed"


def test_names_stay_text_in_markdown():
    old = revision(table(), name="a|b <img src=x> [c](http://d)")
    text = as_markdown(blocks(compare_revisions(old, old)))
    assert r"a\|b \<img src=x\> \[c\](http\://d)" in text
