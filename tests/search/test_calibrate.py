import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax

import harness
from harness.metrics import METRICS, as_output
from harness.models.calibration import Calibration, base_rates
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.search.calibrate import Validated, learn_calibration
from harness.search.folds import InnerFolds
from harness.search.tuner import most_fits, tune
from harness.spec.schema import Range
from tests.helpers import cli, prepared, write_spec

TIMID = {"rounds": 4, "learning_rate": 0.02, "max_depth": 2}


def flagged(risks, rows=2000):
    """The chance of each class depends on one flag."""
    rng = np.random.default_rng(0)
    flag = rng.random(rows) < 0.3
    truth = np.array(risks)[flag * 1]
    y = (rng.random((rows, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    frame = pd.DataFrame({"flag": flag * 1, "age": rng.normal(size=rows), "y": y})
    return prepared(frame, task="binary" if len(risks[0]) == 2 else "multiclass").data, truth


def before_and_after(data, config, metric):
    training = TrainingSet.of(data, config, seed=0)
    tuning = tune(InnerFolds(data, config, METRICS[metric], 3, seed=0), training.defaults)
    return [
        training.fit(tuning.params, calibration).predict(data.features)
        for calibration in (None, tuning.calibration)
    ]


def learned(p, y, metric="auc", boosted=True):
    rates = base_rates(y, None)
    fold = Validated(as_output(p, 2), y, np.ones(len(y)), rates, as_output(p, 2))
    return learn_calibration([fold], rates, METRICS[metric], boosted)


@pytest.mark.parametrize(
    ("config", "metric"),
    [
        (ModelConfig("lightgbm", TIMID), "auc"),
        (ModelConfig("xgboost", TIMID), "ks"),
        (ModelConfig("hist_gbm", TIMID), "gini"),
        (
            ModelConfig("linear", space={"l2": [1e4, 1e5]}, trials=2, early_stopping=False),
            "average_precision",
        ),
    ],
)
def test_flat_probabilities_become_the_true_risks_in_the_same_order(config, metric):
    data, truth = flagged([(0.9, 0.1), (0.3, 0.7)])
    before, after = before_and_after(data, config, metric)
    assert np.abs(before - truth).mean() > 0.15
    assert np.abs(after - truth).mean() < 0.03
    assert METRICS["auc"](data.y, after) == pytest.approx(METRICS["auc"](data.y, before), abs=1e-9)


def test_folds_and_the_export_are_calibrated_under_the_default_metric(folder):
    data, truth = flagged([(0.9, 0.1), (0.3, 0.7)])
    data.features.assign(y=data.y.astype(int)).to_csv("flags.csv", index=False)
    dataset = {"name": "flags", "path": "flags.csv", "target": "y"}
    spec = write_spec(folder, datasets=[dataset], models=[{"name": "lightgbm", "params": TIMID}])
    assert cli("run", spec).exit_code == 0
    best = METRICS["log_loss"](data.y, truth)
    assert harness.Results(folder / "results/study").folds["log_loss"].mean() < best + 0.01
    output = folder / "model.joblib"
    assert cli("export", "results/study", "--model", "lightgbm", "--output", output).exit_code == 0
    assert np.abs(harness.load_model(output).predict_proba(data.features) - truth).mean() < 0.03


def test_three_classes():
    data, truth = flagged([(0.8, 0.15, 0.05), (0.2, 0.3, 0.5)])
    before, after = before_and_after(data, ModelConfig("lightgbm", TIMID), "auc")
    assert np.abs(after - truth).mean() < 0.04 < 0.1 < np.abs(before - truth).mean()


def test_log_loss_needs_no_calibration():
    data, _ = flagged([(0.9, 0.1), (0.3, 0.7)])
    np.testing.assert_array_equal(
        *before_and_after(data, ModelConfig("lightgbm", TIMID), "log_loss")
    )


def test_under_accuracy_the_likeliest_class_stays():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 2, 3000)
    y, p = (rng.logistic(size=3000) < scores + 0.5) * 1, as_output(expit(scores / 10), 2)
    after = learned(p[:, 1], y, "accuracy").apply(np.log(p))
    assert (after.argmax(axis=1) == p.argmax(axis=1)).all()
    assert METRICS["log_loss"](y, after) < METRICS["log_loss"](y, p) - 0.1


def test_a_ranking_that_points_the_wrong_way_is_flattened_and_never_reversed():
    p = np.linspace(0.1, 0.9, 500)
    assert 0 < learned(p, (p < 0.5) * 1).slope < 0.2


def test_with_few_positives_good_probabilities_are_hardly_harmed():
    rng, harms = np.random.default_rng(0), []
    for _ in range(40):
        p = expit(rng.normal(-4, 1, 200))
        y = np.append(1, rng.random(199) < p[1:]).astype(int)
        truth = as_output(p, 2)
        after = learned(p, y).apply(np.log(truth))
        harms.append((truth * np.log(truth / after)).sum(axis=1).mean())
    assert np.mean(harms) < 0.004  # an unpenalised fit of two numbers costs about 1 / 200


def test_a_forests_certainty_is_softened_and_keeps_its_order():
    rng = np.random.default_rng(0)
    votes = rng.integers(0, 11, 2000) / 10
    calibration = learned(votes, (rng.random(2000) < 0.1 + 0.8 * votes) * 1, boosted=False)
    steps = as_output(np.arange(11) / 10, 2)
    after = calibration.apply(np.log(np.maximum(steps, 1e-300)))[:, 1]
    assert (np.diff(after) > 0).all()
    assert 0.01 < after[0] < after[-1] < 0.99
    assert Calibration(**json.loads(json.dumps(asdict(calibration)))) == calibration


def test_folds_with_other_base_rates_do_not_blur_a_steep_slope():
    rng, folds = np.random.default_rng(0), []
    for rate in (0.2, 0.3, 0.4):
        signal = rng.normal(size=4000)
        y = (rng.logistic(size=4000) < logit(rate) + signal) * 1
        p = as_output(expit(logit(rate) + signal / 20), 2)
        folds.append(Validated(p, y, np.ones(4000), np.array([1 - rate, rate]), p))
    calibration = learn_calibration(folds, np.array([0.75, 0.25]), METRICS["auc"], boosted=True)
    found = calibration.apply(np.log(softmax([[0, logit(0.25) + 1 / 20]], axis=1)))
    assert found[0, 1] == pytest.approx(expit(logit(0.25) + 1), abs=0.03)


@pytest.mark.parametrize("trials", [0, 2, 20])
def test_most_fits_bounds_the_fits_closely(trials, monkeypatch):
    data, _ = flagged([(0.9, 0.1), (0.3, 0.7)], rows=200)
    config = ModelConfig("lightgbm", {"rounds": 3}, {"l2": Range(low=0.1, high=9.0)}, trials=trials)
    made, make = [], TrainingSet.model
    monkeypatch.setattr(TrainingSet, "model", lambda *args: made.append(1) or make(*args))
    tune(InnerFolds(data, config, METRICS["auc"], 3, seed=0), config.adapter.defaults)
    assert 0 <= most_fits(config, 3) - (len(made) + 1) <= 2
