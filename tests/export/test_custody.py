"""Whose code a run and an export use, and whose files an export may replace."""

import compileall
import contextlib
import importlib
import json
import shutil
import sys
import tarfile
from pathlib import Path

import joblib
import onnx
import pandas as pd
import pytest

import harness
from harness.commands.export import fitted_model
from harness.export.onnx import to_onnx
from harness.export.ownership import check_output
from harness.tracking import backend
from tests.helpers import cli, loans, write_spec

TEAM = """
import sys
from pathlib import Path
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

sys.path.insert(0, {lib!r})

class Model(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        import fitting
        self.classes_, self.risk_ = np.unique(y), fitting.RISK
        return self

    def predict_proba(self, X):
        import scoring
        risk = self.risk_ + scoring.EXTRA
        return np.tile([1 - risk, risk], (len(X), 1))
"""
RISKS = {"one": 0.11, "two": 0.22}


def write_team(home, digit):
    (home / "lib").mkdir(parents=True, exist_ok=True)
    (home / "team.py").write_text(TEAM.format(lib=str(home / "lib")))
    (home / "fitting.py").write_text(f"RISK = 0.{digit}")
    (home / "lib/scoring.py").write_text(f"EXTRA = 0.0{digit}")
    loans().to_csv(home / "loans.csv", index=False)
    loans(100, seed=1).to_csv(home / "later.csv", index=False)
    data = {"name": "loans", "path": "loans.csv", "target": "status", "positive": "bad"}
    return write_spec(
        home,
        name=home.name,
        datasets=[data | {"holdout": "later.csv"}],
        models=[{"name": "ours", "model": "team:Model"}],
        search={"trials": 2},
    )


def export(home, name, output):
    return cli("export", home / "results" / name, "--model", "ours", "--output", output)


def risk(scores):
    (value,) = set(scores["probability_bad"].round(6))
    return value


def scored(home, name):
    files = ("predictions.parquet", "holdout_predictions.parquet")
    return {risk(pd.read_parquet(home / "results" / name / file)) for file in files}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Two teams, run and exported in one process, inside a uv project."""
    home = tmp_path_factory.mktemp("two teams")
    (home / "uv.lock").touch()
    (home / "pyproject.toml").touch()
    specs = [write_team(home / name, digit) for digit, name in enumerate(RISKS, 1)]
    with contextlib.chdir(home):
        assert cli("run", *specs, "--workers", 1).exit_code == 0
        for name in RISKS:
            assert export(home, name, f"exports/{name}").exit_code == 0
        assert export(home, "one", "exports/one.joblib").exit_code == 0
    return home


@pytest.fixture
def notebook(folder, monkeypatch):
    """The user has imported modules of the same names."""
    write_team(folder, 3)
    monkeypatch.setattr(sys, "path", [str(folder), *sys.path])
    modules = {name: importlib.import_module(name) for name in ("team", "fitting", "scoring")}
    yield
    assert {name: sys.modules.pop(name) for name in modules} == modules


def test_two_specs_run_their_own_code(home):
    assert {name: scored(home, name) for name in RISKS} == {"one": {0.11}, "two": {0.22}}


def test_two_exports_run_their_own_code(home, notebook):
    load_in_mlflow, path = backend.import_mlflow().pyfunc.load_model, list(sys.path)
    models = [
        (name, predict)
        for name in RISKS
        for predict in (
            harness.load_model(f"{home}/exports/{name}").predict_frame,
            harness.load_model(home / "exports" / name / "model.joblib").predict_frame,
            load_in_mlflow(f"{home}/exports/{name}").predict,
            fitted_model(home / "results" / name, "ours").predict_frame,
        )
    ]
    for name, predict in models + models[::-1]:
        assert risk(predict(loans(20))) == RISKS[name]
    assert sys.path == path


def test_a_lone_file_takes_its_own_code_or_none(home, folder, monkeypatch):
    lone = home / "exports/one.joblib"
    with pytest.raises(harness.InputError, match="No module named 'team'"):
        harness.load_model(lone)
    monkeypatch.chdir(home / "two")
    with pytest.raises(harness.InputError, match="other code was found for fitting, scoring"):
        harness.load_model(lone)
    beside = shutil.copy(lone, home / "one")
    assert risk(harness.load_model(beside).predict_frame(loans(20))) == RISKS["one"]


def test_an_edit_retrains_and_leaves_the_export_as_it_was(home, notebook):
    scoring = home / "two/lib/scoring.py"
    scoring.write_text("EXTRA = 0.05")
    try:
        stale = export(home, "two", "stale")
        assert (stale.exit_code, "scoring changed" in stale.output) == (2, True)
        assert risk(harness.load_model(home / "exports/two").predict_frame(loans(20))) == 0.22
        shutil.copytree(home / "results", "results")
        harness.run(home / "two/spec.yaml", workers=1, quiet=True)
        assert scored(Path(), "two") == {0.25}
    finally:
        scoring.write_text("EXTRA = 0.02")


def test_an_edit_that_does_not_retrain_does_not_stop_the_export(home, folder):
    scoring = home / "two/lib/scoring.py"
    scoring.write_text("EXTRA = 0.02  # agreed in May")
    try:
        assert export(home, "two", "two.joblib").exit_code == 0
    finally:
        scoring.write_text("EXTRA = 0.02")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    home = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parents[1] / "study/format_1/release.tar.xz") as archive:
        wanted = ("exports/loans-ours/", "exports/loans-lightgbm/")
        members = [member for member in archive if any(name in member.name for name in wanted)]
        archive.extractall(home, members, filter="data")
    return home / "exports"


@pytest.fixture(params=["today", "0.2.0"])
def earlier(request, home, released, folder):
    source = home / "exports/one" if request.param == "today" else released / "loans-ours"
    return Path(shutil.copytree(source, "model"))


@pytest.mark.parametrize(
    "name",
    ["notes.txt", "uv.lock", "data/later.csv", "code/mine.py", "code/harness/models/mine.py"],
)
def test_a_users_file_at_any_depth_is_kept(earlier, name):
    check_output(earlier)
    (earlier / name).write_text("mine")
    with pytest.raises(harness.InputError, match=name):
        check_output(earlier)


def test_an_earlier_export_is_replaced_even_after_use(home, earlier):
    compileall.compile_dir(earlier / "code/harness/export", quiet=1)
    assert export(home, "two", earlier).exit_code == 0
    assert json.loads((earlier / "model.json").read_bytes())["run"] == "two"
    (earlier / "requirements.txt").write_text("mine")
    assert export(home, "two", earlier).exit_code == 2
    assert (earlier / "requirements.txt").read_text() == "mine"


def test_an_export_leaves_out_the_uv_project_around_it(home):
    assert not (home / "exports/one/uv.lock").exists()


def test_a_single_file_is_replaced_only_if_it_is_an_export(home, released, folder):
    check_output(home / "exports/one.joblib")
    check_output(released / "loans-lightgbm/model.joblib")
    model = to_onnx(harness.load_model(released / "loans-lightgbm"))
    onnx.save(model, "ours.onnx")
    check_output(Path("ours.onnx"))
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "mine", [], [])), "mine.onnx")
    joblib.dump({"model": harness.load_model(released / "loans-lightgbm")}, "mine.joblib")
    Path("text.onnx").write_text("mine")
    for name in ("mine.onnx", "text.onnx", "mine.joblib", "loans.csv"):
        with pytest.raises(harness.InputError, match="is not an exported model"):
            check_output(Path(name))
