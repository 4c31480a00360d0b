from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold

from tests.helpers import data_of, loans, outcomes_of, plan_of, trained

SEARCH = {
    "trials": 6,
    "space": {
        "rounds": {"low": 10, "high": 60},
        "max_depth": {"low": 2, "high": 8},
        "learning_rate": {"low": 0.05, "high": 0.3},
        "min_samples_leaf": 2,
    },
}


def cells(frame, model="scratch_gbm", **changes):
    study = trained(frame, **{"models": [model], "search": SEARCH} | changes)
    return next(iter(study.datasets[0].models.values())).finished


def mean_auc(frame, **changes):
    return np.mean([cell.scores["auc"] for cell in cells(frame, **changes)])


def hold_folds(monkeypatch, splits):
    """The outer folds are these, whatever the targets."""
    for module in ("selection", "inputs"):
        monkeypatch.setattr(f"harness.engine.{module}.make_folds", lambda *_: splits)


@pytest.mark.parametrize(
    "model",
    [
        "scratch_gbm",
        "lightgbm",
        "xgboost",
        "hist_gbm",
        "sklearn_gbm",
        {"name": "random_forest", "params": {"rounds": 10}},
    ],
)
def test_test_rows_never_steer_tuning(model, monkeypatch):
    rng = np.random.default_rng(0)
    frame = loans().assign(town=rng.choice(list("abcdefghijklmnopqrst"), 400))
    plan = plan_of(frame, "status", models=[model], search=SEARCH)
    cell, data = plan.models[0].cells[0], data_of(plan)
    test = plan.inputs[0].folds[0].test
    hold_folds(monkeypatch, [(np.setdiff1d(np.arange(400), test), test)])
    y, features = data.y.copy(), data.features.copy()
    y[test] = 1 - y[test]
    features.loc[test, ["income", "debt"]] = rng.normal(50, 9, (len(test), 2))
    features.loc[test, "town"] = "a"
    variants = (data, replace(data, y=y), replace(data, features=features))
    outcomes = [outcomes_of([cell.job], {cell.job.data: variant}) for variant in variants]
    first, relabelled, moved = (outcome.of(cell.predict.fit.tune) for outcome in outcomes)
    for part in ("params", "calibration", "history"):
        assert getattr(first, part) == getattr(relabelled, part) == getattr(moved, part)
    assert (outcomes[0].of(cell.predict).values == outcomes[1].of(cell.predict).values).all()


def test_shuffled_labels_score_a_half():
    frame = loans(3000)
    shuffles = [frame["status"].sample(frac=1, random_state=seed).to_numpy() for seed in range(8)]
    scores = [mean_auc(frame.assign(status=status)) for status in shuffles]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.015)  # three standard errors


@pytest.mark.parametrize("with_ids", [False, True])
def test_every_row_twice_scores_like_the_original(with_ids):
    frame, forest = loans(800), {"name": "random_forest", "params": {"rounds": 40}, "tune": False}
    twice = pd.concat([frame, frame], ignore_index=True)
    twice = twice.assign(id=range(1600)) if with_ids else twice
    assert mean_auc(twice, model=forest) == pytest.approx(mean_auc(frame, model=forest), abs=0.03)


def test_discrete_rows_score_as_under_plain_stratified_folds(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 3, (2000, 3)), columns=["a", "b", "c"])
    frame["status"] = rng.random(2000) < rng.random((3, 3, 3))[frame["a"], frame["b"], frame["c"]]
    plain = list(StratifiedKFold(3, shuffle=True, random_state=0).split(frame, frame["status"]))
    ours = mean_auc(frame)
    hold_folds(monkeypatch, plain)
    assert ours == pytest.approx(mean_auc(frame), abs=0.015)


def test_the_winner_is_complete_and_its_rounds_are_its_curves_best():
    cell = cells(loans(), search=SEARCH | {"trials": 15})[0]
    trials, curves = cell.search.trials, cell.search.curves
    (winner,) = (trial for trial in trials if trial.chosen)
    assert len(trials) == 15
    assert {trial.state for trial in trials} == {"complete", "pruned"}
    assert winner.score == max(trial.score or 0 for trial in trials)
    assert curves.validation[curves.rounds.index(cell.rounds)] == max(curves.validation)
    assert cell.rounds <= winner.params["rounds"]


def test_without_trials_it_still_stops_early_unless_told_not_to():
    def cell(**keys):
        return cells(loans(), {"name": "lightgbm"} | keys, search={"trials": 0})[0]

    assert cell().rounds < 500
    assert cell(early_stopping=False, params={"rounds": 700}).rounds == 700
    short, long = (cell(params={"patience": n}).search.curves.rounds[-1] for n in (2, 300))
    assert short < 300 < long


def test_patience_waits_for_accuracy_to_leave_the_base_rate():
    frame = loans(900).assign(status=lambda f: np.where(f["debt"] > 0.8, "bad", "good"))
    space = {"learning_rate": {"low": 0.01, "high": 0.02}, "max_depth": [2, 3], "patience": 5}
    found = cells(
        frame, dataset={"keep": ["debt"]}, metric="accuracy", search={"trials": 2, "space": space}
    )
    assert min(cell.scores["accuracy"] for cell in found) > 0.9


def test_with_few_rounds_the_rate_can_reach_the_top_of_its_range():
    frame = loans(600).assign(status=lambda f: f["debt"] + 1.01 * f["income"].fillna(1))
    space = {"learning_rate": {"low": 0.01, "high": 0.6}, "rounds": 5, "max_depth": [2, 3]}
    found = cells(frame, search={"trials": 2, "space": space})
    assert [cell.params["learning_rate"] for cell in found] == [0.6] * 3


def test_patience_cannot_stop_a_tuned_booster_before_it_has_begun():
    space = {"learning_rate": 0.01, "rounds": 200, "max_depth": 1, "l2": [1, 2]}
    model = {"name": "scratch_gbm", "params": {"patience": 2}}
    found = cells(loans(), model, search={"trials": 2, "space": space})
    assert min(cell.params["rounds"] for cell in found) >= 50
