"""A model that was fitted elsewhere must score the rows exactly as its author would have it."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from harness import InputError, load_model
from harness.commands.loading import load
from harness.spec.loading import load_spec
from tests.helpers import loans, outcomes_of, plan_of, spec_of, trained

LOANS = loans(300).assign(branch=np.resize(["01", "02", "10"], 300))
X, BAD = LOANS.drop(columns="status"), LOANS["status"] == "bad"
NUMBERS = LOANS[["debt", "status"]].assign(other=np.random.default_rng(0).normal(size=300))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pipeline(last=None):
    labels = make_pipeline(
        SimpleImputer(strategy="constant"), OneHotEncoder(handle_unknown="ignore")
    )
    columns = make_column_transformer(
        (labels, ["home", "branch"]), (SimpleImputer(), ["income", "debt"])
    )
    return make_pipeline(columns, last or LogisticRegression())


def scored(model, frame=LOANS, entry=None, **dataset):
    """Its predictions for the development rows and the holdout, and the remarks. By way of CSV."""
    if model is not None:
        joblib.dump(model, "model.joblib")
    frame[:200].to_csv("loans.csv", index=False)
    frame[200:].to_csv("later.csv", index=False)
    dataset = {
        "name": "loans",
        "path": "loans.csv",
        "target": "status",
        "holdout": "later.csv",
    } | dataset
    models = [{"name": "old", "fitted": "model.joblib"} | (entry or {})]
    loaded = load(*load_spec(spec_of(datasets=[dataset], models=models)))
    (own,), views = loaded.plan.inputs[0].models, loaded.plan.datasets.read("loans")
    outputs = pd.concat(views[part.fingerprint].features for part in (own.data, own.holdout))
    remarks = loaded.protocols["loans"].about.remarks
    return outputs.to_numpy(), " ".join(remark.text for remark in remarks)


@pytest.mark.parametrize(
    ("bad", "good"), [("bad", "good"), ("BAD", "Good"), (1, 0), (0, 1), (True, False), ("z", "a")]
)
def test_its_own_labels_and_their_order_do_not_matter(bad, good):
    model = pipeline().fit(X, BAD.map({True: bad, False: good}))
    outputs, remarks = scored(model)
    assert outputs[:, 1] == pytest.approx(
        model.predict_proba(X)[:, list(model.classes_).index(bad)]
    )
    assert (f"'{bad}' means 'bad'" in remarks) == (str(bad).lower() != "bad")


def test_a_booster_of_categories_gets_the_codes_that_the_spec_calls_missing():
    frame = LOANS.assign(home=LOANS["home"].replace("None", "other"), branch=np.arange(300) % 3)
    own = frame.drop(columns="status").astype({"home": "category", "branch": "category"})
    model = LGBMClassifier(n_estimators=20, min_child_samples=5, n_jobs=1, verbose=-1)
    model.fit(own, BAD)
    outputs, _ = scored(model, frame, missing=["rent"], categorical=["branch"])
    assert outputs[:, 1] == pytest.approx(model.predict_proba(own)[:, 1])


def test_it_gets_the_columns_that_the_spec_drops_or_protects_and_its_encoders_spellings():
    """pandas reads the label `None` as a gap and the branch 01 as 1; the encoder hides that."""
    model = pipeline().fit(X, BAD)
    outputs, remarks = scored(
        FrozenEstimator(model), LOANS.iloc[:, ::-1], drop="income", protected="home"
    )
    assert outputs == pytest.approx(model.predict_proba(X))
    assert "given protected columns: home" in remarks


def test_decimal_commas_and_categories_reach_it_as_numbers_and_categories():
    from lightgbm import LGBMClassifier

    frame = LOANS.drop(columns="branch").rename(columns={"debt": "total debt"})
    table = frame.drop(columns="status").astype({"home": "category"})
    model = LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1).fit(table, BAD)
    frame.to_csv("german.csv", index=False, sep=";", decimal=",")
    keys = {"path": "german.csv", "time": "row_order", "holdout": 200}
    assert scored(model, frame, **keys)[0] == pytest.approx(model.predict_proba(table))


def test_a_model_of_an_array_takes_the_columns_in_the_order_of_features():
    array = NUMBERS[["other", "debt"]].to_numpy()
    model = LogisticRegression().fit(array, BAD)
    outputs, _ = scored(model, NUMBERS, {"features": ["other", "debt"]})
    assert outputs == pytest.approx(model.predict_proba(array))
    assert "is given debt, other" in scored(model, NUMBERS)[1]
    with pytest.raises(InputError, match="2 unnamed columns"):
        scored(model, LOANS)


def test_an_export_is_scored_as_it_met_its_holdout():
    plan = plan_of(LOANS[:200], "status", {"positive": "good"}, models=["linear"])
    final = plan.models[0].final
    packaged = outcomes_of([final.job], plan.datasets).of(final.package)
    Path("model.joblib").write_bytes(packaged.content.tobytes())
    expected = load_model("model.joblib").predict_frame(X)["probability_bad"]
    assert scored(None)[0][:, 1] == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize("task", ["multiclass", "regression", "decision function"])
def test_other_kinds_of_model_run_and_are_never_refitted(task):
    y = {"multiclass": LOANS["home"], "regression": LOANS["debt"] + np.resize([-1, 0, 1], 300)}.get(
        task, LOANS["status"]
    )
    last = {"multiclass": LogisticRegression(), "regression": LinearRegression()}.get(
        task, LinearSVC()
    )
    frame = NUMBERS.assign(status=y)
    model = last.fit(frame[["debt", "other"]], y)
    joblib.dump(model, "model.joblib")
    models = [{"name": "old", "fitted": Path("model.joblib"), "unseen": True}]
    (study,) = trained(frame, models=models).datasets
    rows, found = frame.iloc[study.protocol.tested][["debt", "other"]], study.out_of_fold("old")
    if task == "decision function":  # it leans towards 'good', and a curve makes it a probability
        assert np.corrcoef(found[:, 1], model.decision_function(rows))[0, 1] < -0.95
        assert 0 < found.min() < found.max() < 1
    else:
        order = [
            list(getattr(model, "classes_", ())).index(label)
            for label in study.protocol.about.labels
        ]
        assert found == pytest.approx(
            model.predict_proba(rows)[:, order] if order else model.predict(rows)
        )


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        (pipeline().fit(X, BAD), {"holdout": None}, "`holdout`.*`unseen: true`"),
        (pipeline().fit(X, BAD), {"frame": LOANS.drop(columns="debt")}, "not in the data: debt"),
        (pipeline().fit(X, BAD), {"entry": {"params": {"C": 1}}}, "takes no params"),
        (pipeline().fit(X, X["home"]), {}, "predicts the classes None, own, rent"),
        (pipeline(LinearRegression()).fit(X, BAD), {}, "needs a fitted classifier"),
        (pipeline(), {}, "not a fitted classifier"),
        (LogisticRegression().fit(X[["income"]].fillna(0), BAD), {}, "cannot score loans.*NaN"),
        ({"model": 1}, {}, "holds a dict"),
        (None, {}, "unknown file"),
        (None, {"entry": {"fitted": "loans.csv"}}, "cannot load loans.csv"),
    ],
)
def test_what_cannot_be_scored_stops_the_run_with_its_place(model, changes, message):
    with pytest.raises(InputError, match=rf"models\[0\].*{message}"):
        scored(model, **changes)


def test_a_frozen_estimator_is_sent_from_model_to_fitted():
    joblib.dump(model := pipeline().fit(X, BAD), "saved.joblib")
    Path("team.py").write_text(
        "import joblib\nfrom sklearn.frozen import FrozenEstimator\n"
        "def old():\n    return FrozenEstimator(joblib.load('saved.joblib'))\n"
    )
    with pytest.raises(InputError, match="Write `fitted: team:old`"):
        scored(None, entry={"fitted": None, "model": "team:old"})
    assert scored(None, entry={"fitted": "team:old"})[0] == pytest.approx(model.predict_proba(X))
