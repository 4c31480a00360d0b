from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold

from harness.metrics import METRICS
from tests.helpers import loans, plan_of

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
    plan = plan_of(frame, "status", **{"models": [model], "search": SEARCH} | changes)
    return [job.task for job in plan.jobs()], plan.comparisons["data"].prepared.data


def mean_auc(frame, splits=None, **changes):
    tasks, data = cells(frame, **changes)
    splits = splits or [task.fold.of(data) for task in tasks]
    outcomes = [task.run_on(data, split).arrays for task, split in zip(tasks, splits, strict=True)]
    return np.mean([METRICS["auc"](data.y[o["test"]], o["predictions"]) for o in outcomes])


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
def test_test_rows_never_steer_tuning(model):
    rng = np.random.default_rng(0)
    (task, *_), data = cells(
        loans().assign(town=rng.choice(list("abcdefghijklmnopqrst"), 400)), model
    )
    split = _, test = task.fold.of(data)
    y, features = data.y.copy(), data.features.copy()
    y[test] = 1 - y[test]
    features.loc[test, ["income", "debt"]] = rng.normal(50, 9, (len(test), 2))
    features.loc[test, "town"] = "a"
    first, relabelled, moved = (
        task.run_on(d, split) for d in (data, replace(data, y=y), replace(data, features=features))
    )
    for key in ("params", "rounds", "trials"):
        assert first.values[key] == relabelled.values[key] == moved.values[key]
    assert (first.arrays["predictions"] == relabelled.arrays["predictions"]).all()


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


def test_discrete_rows_score_as_under_plain_stratified_folds():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 3, (2000, 3)), columns=["a", "b", "c"])
    frame["status"] = rng.random(2000) < rng.random((3, 3, 3))[frame["a"], frame["b"], frame["c"]]
    plain = list(StratifiedKFold(3, shuffle=True, random_state=0).split(frame, frame["status"]))
    assert mean_auc(frame) == pytest.approx(mean_auc(frame, plain), abs=0.015)


def test_the_winner_is_complete_and_its_rounds_are_its_curves_best():
    (task, *_), data = cells(loans(), search=SEARCH | {"trials": 15})
    values = task.run(data).values
    (winner,) = (trial for trial in values["trials"] if trial["chosen"])
    curves = values["curves"]
    assert len(values["trials"]) == 15
    assert {trial["state"] for trial in values["trials"]} == {"complete", "pruned"}
    assert winner["score"] == max(trial["score"] or 0 for trial in values["trials"])
    assert curves["validation"][curves["rounds"].index(values["rounds"])] == max(
        curves["validation"]
    )
    assert values["params"]["rounds"] == values["rounds"] <= winner["params"]["rounds"]


def test_without_trials_it_still_stops_early_unless_told_not_to():
    def outcome(**keys):
        (task, *_), data = cells(loans(), {"name": "lightgbm"} | keys, search={"trials": 0})
        return task.run(data).values

    assert outcome()["rounds"] < 500
    assert outcome(early_stopping=False, params={"rounds": 700})["rounds"] == 700
    short, long = (
        outcome(params={"patience": patience})["curves"]["rounds"][-1] for patience in (2, 300)
    )
    assert short < 300 < long


def test_a_leader_that_is_still_learning_is_followed_by_a_higher_rate():
    frame = loans(600).assign(status=lambda f: f["debt"] + f["income"].fillna(1))
    space = {
        "learning_rate": {"low": 0.001, "high": 0.5, "log": True},
        "rounds": 30,
        "max_depth": 2,
    }
    (task, *_), data = cells(frame, search={"trials": 3, "space": space})
    *earlier, last = task.run(data).values["trials"]
    assert last["params"]["learning_rate"] == 1.75 * max(
        t["params"]["learning_rate"] for t in earlier
    )
    assert last["chosen"]
