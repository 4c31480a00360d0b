"""One function of a team's, for both classification and regression."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import harness
from harness.commands.loading import load
from harness.models.team_code import TeamModules, team_code
from harness.models.team_factory import task_argument
from harness.spec.loading import load_spec
from tests.helpers import cli, loans, write_spec

TEAM = """
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.impute import SimpleImputer

class OurRidge(Ridge):
    pass

def either(task, penalty=1.0):
    if task == "regression":
        return OurRidge(alpha=penalty)  # needs the encoded matrix
    columns = make_column_transformer((SimpleImputer(), ["income", "debt"]))  # needs the table
    return make_pipeline(columns, LogisticRegression(C=1 / penalty))
"""
DATASETS = [
    {"name": "classes", "path": "loans.csv", "target": "status"},
    {"name": "numbers", "path": "loans.csv", "target": "debt"},
]


def test_it_is_tuned_exported_and_reloaded_for_both_tasks(folder):
    Path("team.py").write_text(TEAM)
    ours = {"name": "ours", "model": "team:either", "space": {"penalty": [1e6, 0.5]}}
    spec = write_spec(
        folder,
        datasets=DATASETS,
        models=[ours],
        search={"trials": 4},
        explain={"importance_rows": 0},
    )
    assert cli("run", spec, "--workers", 1).exit_code == 0
    for name in ("classes", "numbers"):
        exported = cli(
            "export", "results/study", "--model", "ours", "--dataset", name, "--output", name
        )
        assert exported.exit_code == 0, exported.output
    Path("team.py").unlink()
    shutil.rmtree("results")

    new = loans(seed=1)
    classifier, regressor = map(harness.load_model, ("classes", "numbers"))
    logistic, ridge = classifier.pipeline.model.estimator[-1], regressor.pipeline.model.estimator
    assert isinstance(logistic, LogisticRegression)
    assert isinstance(ridge, Ridge)
    assert ridge.alpha == 0.5
    assert (classifier.predict(new) == new["status"]).mean() > 0.7
    assert pd.Series(regressor.predict(new)).corr(new["debt"]) > 0.25


@pytest.mark.parametrize(
    ("factory", "params", "expected"),
    [
        ("lambda: LogisticRegression()", {}, "needs a regressor.* `task`"),
        ("lambda task: {'classification': LogisticRegression()}[task]", {}, "KeyError"),
        ("lambda task, penalty: either(task)", {"penalty": 1}, "'penalty'.* needs a default"),
        ("either", {"verbose": 0}, "parameter of OurRidge: 'verbose'"),
    ],
)
def test_a_factory_that_cannot_serve_is_refused_before_training(folder, factory, params, expected):
    Path("team.py").write_text(f"{TEAM}\nours = {factory}")
    ours = {"name": "ours", "model": "team:ours", "params": params}
    spec = write_spec(folder, datasets=DATASETS, models=[ours])
    with pytest.raises(harness.InputError, match=rf"models\[0\].*{expected}"):
        load(*load_spec(spec))


@pytest.mark.parametrize(
    ("factory", "expected"),
    [
        (lambda task: None, {"task": "regression"}),
        (lambda task="classification": None, {"task": "regression"}),
        (lambda task=None: None, {"task": "regression"}),
        (lambda task="churn": None, {}),
        (lambda **others: None, {}),
    ],
)
def test_a_task_that_means_something_else_is_left_alone(factory, expected):
    assert task_argument(factory, classifies=False) == expected


def test_what_either_task_imports_is_watched_and_bundled(folder):
    Path("parts").mkdir()
    for name in ("for_classification", "for_regression"):
        Path("parts", f"{name}.py").touch()
    Path("team.py").write_text(
        "import importlib, sys\nsys.path.append('parts')\n"
        "def either(task):\n    importlib.import_module('for_' + task)\n"
    )
    with TeamModules(folder):
        assert {"for_classification", "for_regression"} <= team_code("team:either").sources.keys()
