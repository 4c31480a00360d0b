"""scikit-learn's own tools accept a loaded model, and read its classes the right way round."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn import inspection, metrics
from sklearn.calibration import CalibratedClassifierCV, CalibrationDisplay
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score

import harness
from harness.models.model_file import to_bytes
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.models.predictor import Interface, Predictor
from tests.helpers import loans, prepared

X = loans(300, seed=1).set_axis(range(900, 600, -1))
Y = X.pop("status")


def loaded(folder, frame, **keys):
    ready = prepared(frame, "status", **keys)
    pipeline = TrainingSet.of(ready.data, ModelConfig("lightgbm", {"rounds": 30}), 0).fit({})
    predictor = Predictor(Interface.of(ready, ready.data), pipeline)
    (folder / "m.joblib").write_bytes(to_bytes(predictor))
    return harness.load_model(folder / "m.joblib")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("model"), loans(), positive="bad")


def test_scorers_read_a_positive_class_that_sorts_first(model):
    scores = model.predict_frame(X)
    bad, risk = Y == "bad", scores["probability_bad"]
    expected = {
        "roc_auc": metrics.roc_auc_score(bad, risk),
        "neg_log_loss": -metrics.log_loss(bad, risk),
        "accuracy": (scores["prediction"] == Y).mean(),
    }
    assert expected["roc_auc"] > 0.7
    assert {name: metrics.get_scorer(name)(model, X, Y) for name in expected} == pytest.approx(
        expected
    )
    assert model.score(X, Y) == expected["accuracy"]
    assert scores.index.equals(X.index)


def test_displays_draw_it(model):
    axes, auc = Figure().subplots(4), metrics.get_scorer("roc_auc")(model, X, Y)
    drawn = metrics.RocCurveDisplay.from_estimator(model, X, Y, pos_label="bad", ax=axes[0])
    assert drawn.roc_auc == pytest.approx(auc)
    matrix = metrics.ConfusionMatrixDisplay.from_estimator(model, X, Y, ax=axes[1])
    assert matrix.confusion_matrix.trace() == (model.predict(X) == Y).sum()
    curve = CalibrationDisplay.from_estimator(model, X, Y, pos_label="bad", ax=axes[2])
    assert curve.prob_true[-1] > curve.prob_true[0]
    inspection.PartialDependenceDisplay.from_estimator(
        model, X, ["debt"], grid_resolution=3, ax=axes[3]
    )


def test_inspection_finds_what_the_model_learned(model):
    found = inspection.permutation_importance(
        model, X.assign(extra=1.0), Y, scoring="roc_auc", n_repeats=2, random_state=0
    )
    assert found.importances_mean[1] > 0.05
    assert found.importances_mean[3] == 0
    good = inspection.partial_dependence(model, X, ["debt"], grid_resolution=3)["average"][0]
    assert good[0] > good[1] > good[2]
    by_home = inspection.partial_dependence(model, X, ["home"], categorical_features=["home"])
    assert by_home["grid_values"][0][by_home["average"][0].argmin()] == "rent"


def test_a_grid_point_next_to_zero_is_not_taken_for_another_unit(model):
    grid = {"debt": [-1e-9, 1e-9]}
    left, right = inspection.partial_dependence(model, X, ["debt"], custom_values=grid)["average"][
        0
    ]
    assert left == right


def test_tools_can_pass_reading_keys_through_a_parameter(model):
    moved = X.assign(home="boat")
    with pytest.raises(harness.InputError, match="as_is"):
        model.score(moved, Y)
    lenient = pickle.loads(pickle.dumps(model)).set_params(settings={"as_is": ["home"]})
    assert lenient.score(moved, Y) > 0.6


def test_it_takes_arrays_and_polars(model):
    assert list(model.feature_names_in_) == list(X)
    for rows in (X.to_numpy(), X.to_numpy().tolist(), pl.from_pandas(X)):
        np.testing.assert_array_equal(model.predict_proba(rows), model.predict_proba(X))
    with pytest.raises(harness.InputError, match="rows of 3 values"):
        model.predict(np.zeros((4, 2)))


def test_it_is_never_fitted_again_in_silence(model):
    with pytest.raises(ValueError, match="FrozenEstimator"):
        cross_val_score(model, X, Y, error_score="raise")
    assert CalibratedClassifierCV(FrozenEstimator(model)).fit(X, Y).score(X, Y) > 0.65


def test_a_regression_is_a_regressor(tmp_path):
    model = loaded(tmp_path, loans().assign(status=lambda f: f["debt"] + f.index % 3))
    assert not hasattr(model, "predict_proba")
    assert model.score(X, X["debt"] + 1) == metrics.r2_score(X["debt"] + 1, model.predict(X)) > 0.7
    low, high = inspection.partial_dependence(model, X, ["debt"], grid_resolution=2)["average"][0]
    assert high - low > 1.5


def test_integer_classes_are_in_numeric_order(tmp_path):
    frame = loans().assign(status=lambda f: pd.qcut(f["debt"], 3, ["10", "-1", "2"]).astype(int))
    model = loaded(tmp_path, frame, task="multiclass", keep=["debt"])
    assert model.classes_.tolist() == [-1, 2, 10]
    assert metrics.get_scorer("roc_auc_ovr")(model, frame, frame["status"]) > 0.95


def test_an_earlier_export_says_what_it_lacks():
    model = harness.load_model(Path(__file__).parents[1] / "study/format_1/model.joblib")
    assert model.classes_.tolist() == ["good", "bad"]
    with pytest.raises(harness.InputError, match="would misread"):
        metrics.get_scorer("roc_auc")(model, X, Y)
    with pytest.raises(harness.InputError, match="export it again"):
        model.shift(X)
