"""Contributions add up to the score, and are the Shapley values that the libraries compute."""

import itertools
import math
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import special

from harness.errors import InputError
from harness.export import reasons
from harness.export.estimator import ExportedModel
from harness.export.portable import save_native
from harness.export.scoring import Scoring
from harness.export.tree_shap import TreeShap
from harness.export.trees import trees_of
from harness.models.calibration import Calibration
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.models.predictor import Interface, Predictor
from tests.helpers import loans, prepared

MAIN = ["scratch_gbm", "sklearn_gbm", "hist_gbm", "xgboost", "lightgbm", "random_forest"]
COLUMNS = ["income", "debt", "home", "town", "opened"]


def table(task):
    rng, frame = np.random.default_rng(0), loans(400)
    town = rng.integers(0, 15, 400)
    amount = np.exp((frame["debt"] + town % 3 + rng.normal(size=400)) / 3) * 1e-4
    target = {"binary": frame["status"], "multiclass": pd.qcut(amount, 3, list("abc"))}
    return frame.drop(columns="status").assign(
        town=[f"Town {number}" for number in town],
        opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 400), "D"),
        y=target.get(task, amount),
    )


@pytest.fixture(scope="module")
def tasks():
    frames = {task: table(task) for task in ("binary", "multiclass", "regression")}
    return {task: (frame, prepared(frame, time=False)) for task, frame in frames.items()}


def fitted(ready, kind, calibrated=False, native=None, **params):
    n_classes, smoothing = len(ready.data.labels), 1e-3 * (kind == "random_forest")
    calibration = Calibration(1.7, (0.0, 0.6, -0.4)[:n_classes], smoothing) if calibrated else None
    config = ModelConfig(kind, {"rounds": 10} | params, native=native or {})
    pipeline = TrainingSet.of(ready.data, config, seed=0).fit({}, calibration)
    return ExportedModel.of(Predictor(Interface.of(ready, ready.data), pipeline), Scoring())


def awkward(frame):
    batch = frame.set_axis(frame.index[::-1] + 1000)
    batch.iloc[:9, 2:4], batch.iloc[10:19, 1], batch.iloc[20, 0] = "new", np.nan, np.inf
    return batch


@pytest.mark.parametrize("calibrated", [False, True])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("kind", MAIN)
def test_contributions_add_up_to_each_classs_score(tasks, kind, task, calibrated):
    frame, ready = tasks[task]
    model, batch = fitted(ready, kind, calibrated), awkward(frame)
    parts = [model.contributions(batch, label) for label in model.classes_]
    assert list(parts[0]) == [*COLUMNS, "(base)"]
    assert parts[0].index.equals(batch.index)
    assert parts[0]["(base)"].nunique() == 1
    sums = np.column_stack([part.sum(axis=1) for part in parts])
    if kind != "random_forest":
        sums = special.expit(sums) if task == "binary" else special.softmax(sums, axis=1)
    np.testing.assert_allclose(sums, model.predict_proba(batch), atol=2e-5)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("kind", MAIN)
def test_contributions_add_up_to_a_regressions_prediction(tasks, kind, loss):
    frame, ready = tasks["regression"]
    loss = "huber" if (kind, loss) == ("sklearn_gbm", "poisson") else loss
    model, batch = fitted(ready, kind, loss=loss), awkward(frame)
    sums = model.contributions(batch).sum(axis=1)
    logarithmic = loss == "poisson" and kind != "random_forest"
    assert ("logarithm" in model.explainer.scale) == logarithmic
    np.testing.assert_allclose(np.exp(sums) if logarithmic else sums, model.predict(batch), 1e-5)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize(
    ("kind", "native"),
    [("lightgbm", {}), ("xgboost", {}), ("xgboost", {"booster": "dart", "rate_drop": 0.3})],
)
def test_contributions_are_the_librarys_own_by_the_users_columns(tasks, kind, native, task):
    frame, ready = tasks[task]
    model, batch = fitted(ready, kind, True, native, max_depth=7), awkward(frame)
    steps, booster = model.pipeline.preprocessing, model.pipeline.model.booster
    X = steps.matrix(model.predictor.features_of(batch))
    if kind == "lightgbm":
        own = booster.predict(X, pred_contrib=True)
    else:
        own = booster.predict(xgboost.DMatrix(X), pred_contribs=True)
    last_class = own.reshape(len(X), -1, X.shape[1] + 1)[:, -1, :-1]
    owners = [code.name.partition(".")[0] for code in steps.codes for _ in code.outputs]
    expected = 1.7 * pd.DataFrame(last_class).T.groupby(owners).sum().T
    found = model.contributions(batch, model.interface.labels[-1])
    np.testing.assert_allclose(found[COLUMNS], expected[COLUMNS], atol=1e-5)


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost"])
def test_a_native_file_gives_the_same_contributions_and_base(tmp_path, kind):
    frame = loans().drop(columns="home")
    model = fitted(prepared(frame, "status"), kind, calibrated=True)
    path = save_native(model.predictor, frame, tmp_path / model.pipeline.model.native_file)
    X = frame[["income", "debt"]].astype("float32")
    if kind == "lightgbm":
        own = lightgbm.Booster(model_file=path).predict(X, pred_contrib=True)
    else:
        own = xgboost.Booster(model_file=path).predict(xgboost.DMatrix(X), pred_contribs=True)
    np.testing.assert_allclose(model.contributions(frame), own, atol=1e-5)


def expected_output(tree, row, known, at=0):
    left, right = tree.left[at], tree.right[at]
    if left <= 0:
        return tree.values[at]
    if (feature := tree.feature[at]) in known:
        value = row[feature]
        goes_left = tree.missing_left[at] if np.isnan(value) else value <= tree.threshold[at]
        return expected_output(tree, row, known, left if goes_left else right)
    sides = [tree.weights[side] * expected_output(tree, row, known, side) for side in (left, right)]
    return sum(sides) / tree.weights[at]


@pytest.mark.parametrize("kind", ["random_forest", "scratch_gbm", "hist_gbm", "sklearn_gbm"])
def test_values_are_those_of_shapleys_definition(kind):
    frame = loans(300).assign(y=lambda f: f["debt"] * f["income"].fillna(2) + (f["home"] == "own"))
    model = fitted(prepared(frame.drop(columns="status")), kind, rounds=2, max_depth=12)
    adapter = model.pipeline.model
    X = model.pipeline.preprocessing.matrix(model.predictor.features_of(frame))[:2]
    X = adapter.filled(X) if kind == "sklearn_gbm" else X
    (trees, _), n = trees_of(adapter), X.shape[1]
    for row, found in zip(X, TreeShap(trees_of(adapter)).values(X), strict=True):
        sets = [frozenset(s) for k in range(n + 1) for s in itertools.combinations(range(n), k)]
        worth = {s: sum(np.sum(expected_output(tree, row, s)) for tree in trees) for s in sets}
        expected = [
            sum(
                (worth[s | {i}] - worth[s]) / n / math.comb(n - 1, len(s))
                for s in sets
                if i not in s
            )
            for i in range(n)
        ]
        np.testing.assert_allclose(found[:, 0], expected, atol=1e-6)


def test_a_large_forest_follows_each_rows_paths(tasks, monkeypatch):
    frame, ready = tasks["binary"]
    model = fitted(ready, "random_forest", calibrated=True, rounds=40)
    shapley = model.contributions(frame)
    monkeypatch.setattr(reasons, "MOST_FOREST_SPLITS", 100)
    paths = model.contributions(frame)
    assert not np.allclose(paths, shapley, atol=1e-3)
    assert np.corrcoef(paths[COLUMNS].stack(), shapley[COLUMNS].stack())[0, 1] > 0.9
    np.testing.assert_allclose(paths.sum(axis=1), shapley.sum(axis=1), atol=1e-4)
    pd.testing.assert_frame_equal(model.contributions(frame, shapley=True), shapley)


@pytest.mark.parametrize("kind", MAIN)
def test_reasons_are_the_columns_that_raise_the_risk_most(kind):
    frame = loans(600)  # debt raises the risk of `bad`, and income lowers it
    model = fitted(prepared(frame, "status", positive="bad"), kind, True, rounds=30)
    rows = {"income": [2.0, -2.0, 2.0], "debt": [2.0, -2.0, -2.0], "home": "own"}
    found = model.reasons(pd.DataFrame(rows, index=list("abc")), 5)
    assert list(found)[:3] == ["reason_1", "contribution_1", "reason_2"]
    assert found["reason_1"].fillna("").to_dict() == {"a": "debt", "b": "income", "c": ""}
    assert found["contribution_1"].isna().tolist() == [False, False, True]
    sizes = model.reasons(frame, 3).filter(like="contribution").fillna(0)
    ordered = -np.sort(-model.contributions(frame).iloc[:, :-1].clip(lower=0), axis=1)
    np.testing.assert_array_equal(sizes, ordered)


def test_a_row_has_the_same_reasons_in_any_batch(tasks, monkeypatch):
    frame, ready = tasks["multiclass"]
    model = fitted(ready, "lightgbm")
    whole = model.contributions(frame)
    monkeypatch.setattr(reasons, "_CHUNK_ROWS", 70)
    pd.testing.assert_frame_equal(model.contributions(frame[::-1])[::-1], whole)
    for label, rows in frame.groupby(model.predict(frame)):  # the predicted class is the default
        pd.testing.assert_frame_equal(model.contributions(rows, label), whole.loc[rows.index])


@pytest.mark.parametrize(
    ("kind", "native", "words"),
    [
        ("adaboost", {}, "six main models"),
        ("lightgbm", {"linear_tree": True}, "linear_tree"),
        ("lightgbm", {"reg_sqrt": True}, "do not add up"),
    ],
)
def test_a_model_that_cannot_be_explained_says_so(tasks, kind, native, words):
    frame, ready = tasks["regression"]
    with pytest.raises(InputError, match=words):
        fitted(ready, kind, native=native).reasons(frame)


def test_a_class_that_training_lacked_has_no_contributions(tasks):
    frame, ready = tasks["multiclass"]
    ready = replace(ready, data=ready.data.take(np.flatnonzero(ready.data.y != 1)))
    model = fitted(ready, "lightgbm")
    odds = model.contributions(frame, "c").sum(axis=1)
    np.testing.assert_allclose(special.expit(odds), model.predict_proba(frame)[:, 2], atol=1e-5)
    with pytest.raises(InputError, match="no training row"):
        model.contributions(frame, "b")
