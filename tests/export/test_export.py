import importlib.metadata
import json
import re
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest

import harness
from harness.export import onnx
from harness.models.model_file import from_bytes
from tests.helpers import cli, loans, outcomes_of, plan_of, write_spec

MAIN = ["scratch_gbm", "sklearn_gbm", "hist_gbm", "xgboost", "lightgbm", "random_forest"]
TEAM = """
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

class Scorecard(LogisticRegression):
    pass

def build():
    columns = make_column_transformer((OneHotEncoder(), ["home"]), ("passthrough", ["debt"]))
    return make_pipeline(columns, Scorecard())
"""


def dependencies(distribution):
    lines = importlib.metadata.requires(distribution) or []
    required = (line for line in lines if "extra" not in line)
    return {re.match(r"[\w-]+", line)[0].lower() for line in required}


def load_in_mlflow(path):
    """In a process with only the bundled copy of harness, and the libraries that it asks for."""
    asked = set(re.findall(r"^[\w-]+", Path(path, "requirements.txt").read_text(), re.M))
    implied = {name for each in (*asked, "mlflow-skinny") for name in dependencies(each)}
    absent = [name.replace("-", "_") for name in dependencies("gbm-harness") - asked - implied]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}));"
        "import mlflow, pandas as pd;"
        f"sys.path[:] = [p for p in sys.path if p not in ('', "
        f"{str(Path(harness.__file__).parents[1])!r})];"
        f"model = mlflow.pyfunc.load_model({path!r});"
        "frame = pd.read_csv('loans.csv', keep_default_na=False, na_values=['']);"
        "model.predict(frame).to_csv('served.csv', index=False); "
        "print(sys.modules['harness'].__file__)"
    )
    assert f"{path}/code" in subprocess.check_output([sys.executable, "-c", script], text=True)
    return pd.read_csv("served.csv")


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression", "poisson"])
@pytest.mark.parametrize("kind", MAIN)
def test_onnx_matches_the_model(tmp_path, kind, task):
    rng, frame = np.random.default_rng(0), loans(600)
    town = rng.integers(0, 30, 600)
    amount = (
        np.exp(frame["debt"] + frame["income"].fillna(3) / 3 + town % 3 + rng.normal(size=600))
        * 1e-4
    )
    target = {"binary": frame["status"], "multiclass": pd.qcut(amount, 3, list("abc"))}.get(
        task, amount
    )
    frame = frame.assign(status=target, town=[f"Town {n}" for n in town])
    params = {"rounds": 15} | (
        {"loss": "poisson"} if task == "poisson" and kind != "sklearn_gbm" else {}
    )
    plan = plan_of(frame, "status", models=[{"name": kind, "params": params, "tune": False}])
    final = plan.models[0].final
    packaged = outcomes_of([final.job], plan.datasets).of(final.package)
    predictor = from_bytes(packaged.content.tobytes())
    frame.loc[:20, ["town", "home"]], frame.loc[20:40, "debt"], frame.loc[40:50, "income"] = (
        "new",
        np.nan,
        np.inf,
    )
    features = predictor.features_of(frame)
    (tmp_path / "m.onnx").write_bytes(onnx.to_onnx(predictor).SerializeToString())
    expected = predictor.pipeline.predict(features)
    np.testing.assert_allclose(
        onnx.run(tmp_path / "m.onnx", features), expected, atol=1e-4 * expected.std()
    )


def test_export_then_predict(folder):
    cli("run", write_spec(folder, explain={"importance_rows": 0}), "--workers", 1)
    options = ["--model", "lightgbm", "--output", "model", "--format", "onnx"]
    assert cli("export", "results/study", *options).exit_code == 0
    assert cli("predict", "model", "loans.csv", "--output", "scores.csv").exit_code == 0
    scores = pd.read_csv("scores.csv")
    assert list(scores) == ["prediction", "probability_good", "probability_bad"]
    pd.testing.assert_frame_equal(load_in_mlflow("model"), scores)
    rounds = json.loads(Path("model/model.json").read_text())["params"]["rounds"]
    assert lightgbm.Booster(model_file="model/model.lightgbm.txt").num_trees() == rounds

    new = loans()[::-1].assign(extra=1, home=lambda f: f["home"].str.upper())[
        ["extra", "home", "debt", "income"]
    ]
    new.iloc[0, 1] = "boat"
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    cli("predict", "model", "new.csv", "--output", "new-scores.csv")
    assert (
        pd.read_csv("new-scores.csv")["probability_bad"].tolist()[1:]
        == scores["probability_bad"].tolist()[::-1][1:]
    )
    new.drop(columns=["debt", "home"]).to_csv("new.csv", index=False)
    lacking = cli("predict", "model", "new.csv", "--output", "x.csv")
    assert (lacking.exit_code, "debt, home" in lacking.output) == (2, True)

    assert cli("export", "results/study", "--model", "linear", "--output", "results").exit_code == 2
    Path("model/notes.txt").touch()
    assert cli("export", "results/study", "--model", "linear", "--output", "model").exit_code == 2
    loans(seed=1).to_csv("loans.csv", index=False)
    assert (
        "has changed" in cli("export", "results/study", "--model", "linear", "--output", "m").output
    )


def test_a_teams_own_models_are_tuned_and_exported(folder):
    Path("team_models.py").write_text(TEAM)
    models = [
        {
            "name": "ours",
            "model": "team_models:build",
            "space": {"scorecard__C": {"low": 0.01, "high": 10, "log": True}},
        },
        {"name": "svm", "model": "sklearn.svm:LinearSVC", "params": {"C": 0.5}},
    ]
    spec = write_spec(folder, models=models, explain={"importance_rows": 0})
    assert cli("run", spec, "--workers", 1).exit_code == 0
    results = harness.Results(Path("results/study"))
    assert results.leaderboard["mean"].min() > 0.65
    assert results.folds["params"].str.contains("scorecard__C").sum() == 3
    assert cli("export", "results/study", "--model", "ours", "--output", "model").exit_code == 0
    assert len(load_in_mlflow("model")) == 400
