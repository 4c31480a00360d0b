"""release.tar.xz holds two runs, their MLflow store and an export of each adapter, as 0.2.0 wrote
them. Every later version must open them. Never regenerate it."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from tests.helpers import cli, mlflow_runs

ARCHIVE = Path(__file__).with_name("format_1") / "release.tar.xz"
ADAPTERS = [
    *("scratch_gbm", "sklearn_gbm", "hist_gbm", "xgboost", "lightgbm", "random_forest"),
    *("adaboost", "catboost", "linear", "constant", "ours"),
]
EXPORTS = [f"loans-{model}" for model in ADAPTERS] + [
    f"{dataset}-{model}" for dataset in ("losses", "grades") for model in ("scratch_gbm", "xgboost")
]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    home = tmp_path_factory.mktemp("release")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(home, filter="data")
    return home


@pytest.fixture
def copy(release, tmp_path, monkeypatch):
    """A working folder with the results, and the data that they came from."""
    shutil.copytree(release, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("exports"))
    monkeypatch.chdir(tmp_path)
    rng, n = np.random.default_rng(0), 300
    income, debt = rng.normal(size=(2, n))
    home, town = rng.choice(["own", "rent", "None"], n), rng.integers(0, 15, n)
    risk = debt - income + (home == "rent") + town % 3 + rng.logistic(size=n) - 2
    frame = pd.DataFrame(
        {
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "income": np.where(rng.random(n) < 0.1, np.nan, income.round(3)),
            "debt": debt.round(3),
            "home": home,
            "town": [f"Town {number}" for number in town],
            "points": (600 - 30 * debt).round(),
            "status": np.where(risk > 0, "bad", "good"),
        }
    )
    frame[:220].to_csv("loans.csv", index=False)
    frame[220:].to_csv("later.csv", index=False)
    return tmp_path


def assert_predicts_as_released(release, path, name):
    expected = json.loads((release / "expected.json").read_text())
    found = harness.load_model(path).predict_frame(pd.DataFrame(expected["rows"]))
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected["predictions"][name]), rtol=1e-6)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_predicts_as_it_did(release, name):
    assert_predicts_as_released(release, release / "exports" / name, name)


def test_results_open_whole_and_redraw(copy):
    results = harness.Results(Path("results/loans"))
    assert (len(results.folds), len(results.leaderboard), len(results.holdout)) == (48, 12, 12)
    assert len(results.predictions) == 12 * 2 * 220
    assert len(results.timings) == 48
    assert results.trials["chosen"].sum() > 30
    drawn = Path("results/loans/report.html").read_bytes()
    assert cli("report", "results/loans").exit_code == 0
    assert Path("results/loans/history", results.revision, "report.html").read_bytes() == drawn
    report = Path("results/loans/report.html").read_text("utf-8")
    assert f"{results.leaderboard['mean'][0]:.4f}" in report
    assert all(sha256 in report for sha256 in results.holdout.query("model == 'linear'")["sha256"])


def test_the_model_that_met_the_holdout_is_exported_from_its_cell(release, copy):
    exported = cli("export", "results/loans", "--model", "lightgbm", "--output", "model")
    assert exported.exit_code == 0, exported.output
    assert_predicts_as_released(release, Path("model"), "loans-lightgbm")
    released = release / "exports/loans-lightgbm/model.joblib"
    assert Path("model/model.joblib").read_bytes() == released.read_bytes()
    assert json.loads(Path("model/model.json").read_bytes())["format"] == 1
    assert "read differently" not in " ".join(exported.output.split())


@pytest.mark.parametrize("change", ["positive class", "case"])
def test_a_stored_model_is_exported_although_its_data_now_reads_otherwise(release, copy, change):
    for name in ("loans.csv", "later.csv"):
        frame = pd.read_csv(name, keep_default_na=False)
        if change == "case":  # a run would now stop and ask
            frame["home"] = frame["home"].mask(frame["status"] == "bad", frame["home"].str.upper())
        else:
            frame["status"] = frame["status"].map({"bad": "good", "good": "bad"})
        frame.to_csv(name, index=False)
    exported = cli("export", "results/loans", "--model", "xgboost", "--output", "m.joblib")
    assert "is now read differently" in " ".join(exported.output.split())
    assert_predicts_as_released(release, Path("m.joblib"), "loans-xgboost")


def test_a_new_run_keeps_the_old_results_and_their_log(copy):
    before = Path("results/loans/folds.csv").read_bytes()
    revision = json.loads(Path("results/loans/manifest.json").read_bytes())["revision"]
    dataset = {"name": "loans", "path": "loans.csv", "target": "status"}
    harness.run({"name": "loans", "datasets": [dataset], "models": ["constant"]}, quiet=True)
    assert Path("results/loans/history", revision, "folds.csv").read_bytes() == before
    current = [run.data.tags["current"] for run in mlflow_runs("results", "loans", "model")[1]]
    assert sorted(current) == ["no"] * 12 + ["yes"]
