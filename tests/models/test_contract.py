"""What every adapter must do. A new entry in the registry is tested here without further work."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest

from harness.metrics import METRICS
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.models.registry import MODELS
from tests.helpers import prepared

STAGED = [kind for kind in MODELS if "rounds" in MODELS[kind].defaults]
LEARNERS = [kind for kind in MODELS if kind != "constant"]
OTHER_VALUE = {
    "learning_rate": 0.5,
    "rounds": 7,
    "max_depth": 2,
    "max_leaves": 3,
    "subsample": 0.5,
    "colsample": 0.2,
    "min_samples_leaf": 60,
    "l2": 300.0,
}


def frame_for(task, rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x")
    signal = frame["x0"] + frame["x1"] * frame["x2"] + rng.normal(size=rows)
    classes = {"binary": ["a", "b"], "multiclass": ["a", "b", "c"]}.get(task)
    return frame.assign(
        y=pd.qcut(signal, len(classes), labels=classes) if classes else np.exp(signal / 3)
    )


@cache
def data_for(task, rows=600):
    return prepared(frame_for(task, rows)).data


def quick(kind, **params):
    wanted = {"rounds": 20, "learning_rate": 0.2} | params
    return {knob: value for knob, value in wanted.items() if knob in MODELS[kind].defaults}


def fit(kind, data, monotonic=None, **params):
    config = ModelConfig(kind, quick(kind, **params), monotonic=monotonic or {})
    return TrainingSet.of(data, config, seed=0).fit({})


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("kind", MODELS)
def test_each_knob_changes_the_predictions_and_nothing_else_does(kind, task):
    data = data_for(task)
    usual = fit(kind, data).predict(data.features)
    assert (pickle.loads(pickle.dumps(fit(kind, data))).predict(data.features) == usual).all()
    changes = [{knob: OTHER_VALUE[knob]} for knob in MODELS[kind].defaults if knob in OTHER_VALUE]
    changes += [{"loss": loss} for loss in MODELS[kind].losses[1:] if task == "regression"]
    for change in changes:
        predictions = fit(kind, data, **change).predict(data.features)
        assert np.isfinite(predictions).all(), change
        assert not np.allclose(predictions, usual), change


@pytest.mark.parametrize("kind", STAGED)
def test_depth_8_is_not_capped_at_31_leaves(kind):
    data = data_for("regression", 4000)
    assert len(np.unique(fit(kind, data, rounds=1, max_depth=8).predict(data.features))) > 40


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("kind", [kind for kind in STAGED if MODELS[kind].boosted])
def test_a_round_count_means_the_same_in_tuning_and_in_the_refit(kind, task):
    data, rounds = data_for(task, 300), [1, 2, 4, 8, 16, 32, 60]
    training = TrainingSet.of(
        data, ModelConfig(kind, quick(kind, rounds=60, subsample=0.7, colsample=0.7)), seed=0
    )
    watch = training.watch(data.features)
    runs = [training.model({}).stages(training.sample, watch, rounds) for _ in range(2)]
    stages = dict(zip(rounds, zip(*runs, strict=True), strict=True))  # taking turns, as folds do
    for count in (1, 16, 60):
        refitted = training.fit({"rounds": count}).predict(data.features)
        for stage in stages[count]:
            np.testing.assert_allclose(stage, refitted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("labels", [(1, 2, 5), ("yes", "no", "é, [x]"), (-1.5, 0.5, 2.5)])
@pytest.mark.parametrize("kind", LEARNERS)
def test_awkward_data(kind, labels):
    rng, frame = np.random.default_rng(0), frame_for("multiclass", 2400)
    frame = frame.rename(
        columns={"x0": "größe [cm]", "x1": "a, b", "x2": "a<b", "x3": "a b", "x4": "a_b"}
    )
    frame["y"] = frame["y"].cat.rename_categories(labels).astype(type(labels[0]))
    frame["many"] = [f"c{n}" for n in rng.integers(0, 1000, 2400)]
    frame["few"] = np.where(np.arange(2400) < 2000, rng.choice(["p", "q", None], 2400), "unseen")
    frame.loc[::9, "a b"], frame.loc[1::9, "a b"], frame.loc[2::9, "a b"] = np.nan, np.inf, -1e39
    frame.loc[2000::5, "a_b"] = np.nan
    data = prepared(frame, task="multiclass").data
    train, test = (
        data.take(np.flatnonzero((data.rows < 2000) & (data.y != 1))),
        data.take(np.arange(2000, 2400)),
    )
    p = fit(kind, train).predict(test.features)
    np.testing.assert_allclose(p.sum(axis=1), 1)
    assert (p[:, 1] == 0).all()
    assert METRICS["auc"](test.y[test.y != 1] / 2, p[test.y != 1][:, ::2]) > 0.58


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_useless_column_of_700_categories_costs_little(kind):
    frame = frame_for("binary", 8000)
    noise = np.random.default_rng(1).integers(0, 700, 8000).astype(str)
    scores = []
    for table in (frame, frame.assign(zip=np.char.add("z", noise))):
        data = prepared(table).data
        test = data.take(np.arange(3000, 8000))
        pipeline = fit(kind, data.take(np.arange(3000)), rounds=60)
        scores.append(METRICS["auc"](test.y, pipeline.predict(test.features)))
    assert scores[1] > scores[0] - 0.01


def test_a_useful_column_of_many_categories_is_used():
    rng = np.random.default_rng(0)
    town = rng.integers(0, 200, 6000)
    frame = pd.DataFrame(
        {"town": [f"t{n}" for n in town], "y": rng.normal(size=200)[town] + rng.normal(size=6000)}
    )
    data = prepared(frame).data
    test = data.take(np.arange(4000, 6000))
    assert (
        METRICS["r2"](test.y, fit("lightgbm", data.take(np.arange(4000))).predict(test.features))
        > 0.4
    )


@pytest.mark.parametrize("kind", MODELS)
def test_the_targets_scale_does_not_matter(kind):
    errors = []
    for scale in (1, 1e-5, 1e6):
        data = prepared(frame_for("regression").eval(f"y = y * {scale}")).data
        test = data.take(np.arange(400, 600))
        errors.append(
            METRICS["rmse"](test.y, fit(kind, data.take(np.arange(400))).predict(test.features))
            / scale
        )
    assert errors[1:] == pytest.approx([errors[0]] * 2, rel=0.02)


@pytest.mark.parametrize("kind", MODELS)
def test_weights_count(kind):
    frame = frame_for("binary")
    data = prepared(
        frame.assign(w=np.where(frame["y"] == "b", 9, 1)), weight="w", positive="b"
    ).data
    assert fit(kind, data, min_samples_leaf=20).predict(data.features)[:, 1].mean() > 0.6


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("kind", [kind for kind in MODELS if MODELS[kind].supports_monotonic])
def test_monotonic_constraints_hold(kind, task):
    frame = frame_for(task)
    frame.insert(0, "kind", np.resize(["p", "q", "r"], 600))
    frame.loc[::10, "x3"] = np.nan
    data = prepared(frame, positive="b" if task == "binary" else None).data
    pipeline = fit(kind, data, monotonic={"x1": -1})
    paths = np.array(
        [
            pipeline.predict(data.features.assign(x1=x)).reshape(600, -1)[:, -1]
            for x in np.linspace(-3, 3, 15)
        ]
    )
    assert (np.diff(paths, axis=0) <= 1e-9).all()


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("kind", [k for k in MODELS if "min_samples_leaf" in MODELS[k].defaults])
def test_trees_that_cannot_split_balanced_classes_score_a_half(kind, task):
    data = data_for(task, 96)
    p = fit(kind, data, min_samples_leaf=100).predict(data.features)
    assert METRICS["auc"](data.y, p) == 0.5
