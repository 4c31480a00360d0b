import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import harness
from harness.engine import environment as keys
from tests.helpers import COMMAND, cli, loans, mlflow_runs, plan_of, spec_of, write_spec

STUDY = Path("results/study")


def evidence(folder=STUDY):
    return [(Path(folder) / name).read_bytes() for name in ("folds.csv", "predictions.parquet")]


def test_result_files_hold_what_they_promise(folder):
    assert cli("run", write_spec(folder)).exit_code == 0
    results, frame = harness.Results(STUDY), loans()
    folds = results.folds
    assert list(folds)[:10] == [
        "dataset",
        "model",
        "repeat",
        "fold",
        "status",
        "n_train",
        "n_test",
        "rounds",
        "params",
        "auc",
    ]
    for (model, fold), rows in results.predictions.groupby(["model", "fold"]):
        expected = roc_auc_score(frame["status"][rows["row"]] == "bad", rows["probability_bad"])
        assert folds.set_index(["model", "fold"])["auc"][model, fold] == pytest.approx(expected)
    assert len(results.trials) == 2 * len(folds) == 2 * len(results.timings) == 12
    assert {"dataset", "model", "against", "difference", "low", "high", "p", "verdict"} <= set(
        results.comparisons
    )
    report = (STUDY / "report.html").read_bytes()
    (STUDY / "report.html").unlink()
    assert cli("report", STUDY).exit_code == 0
    assert (STUDY / "report.html").read_bytes() == report
    assert b"holdout" not in report
    assert str(folder) not in (STUDY / "manifest.json").read_text()


def test_the_same_bytes_from_any_workers_order_and_interface(folder):
    models = [
        "lightgbm",
        "xgboost",
        "scratch_gbm",
        {"name": "random_forest", "params": {"rounds": 5}},
    ]
    cli("run", write_spec(folder, models=models), "--workers", 1)
    dataset = "{'name': 'loans', 'frame': frame, 'target': 'status'}"
    Path("script.py").write_text(  # no __main__ guard, as people write them
        "import harness, pandas as pd\n"
        "frame = pd.read_csv('loans.csv', keep_default_na=False, na_values=[''])\n"
        f"harness.run({spec_of(models=models[::-1])!r} | {{'datasets': [{dataset}]}}, "
        f"'other', workers=3)"
    )
    subprocess.run([sys.executable, "script.py"], check=True)
    assert evidence() == evidence("other/study")


def test_only_new_cells_are_trained_and_earlier_evidence_stays(folder):
    def trained(**changes):
        return int(cli("run", write_spec(folder, **changes)).output.split("Trained ")[1].split()[0])

    assert trained() == 6
    first, n_runs = evidence(), len(mlflow_runs("results")[1])
    revision = json.loads((STUDY / "manifest.json").read_text())["revision"]
    assert trained() == 0
    assert trained(claims=[{"model": "linear", "reaches": 0.6}]) == 0
    assert len(mlflow_runs("results")[1]) == n_runs
    assert trained(models=["constant", "linear", "lightgbm"]) == 3
    assert trained(cv={"folds": 3, "repeats": 2, "inner_folds": 2}) == 6
    cell = next((STUDY / "cells").glob("*.npz"))
    loans().assign(debt=lambda f: f["debt"].mask(f.index == 7, 9.0)).to_csv(
        "loans.csv", index=False
    )
    assert trained() == 6
    assert cell.exists()
    assert evidence(STUDY / "history" / revision) == first
    names = {
        run.info.run_name: run.data.tags["current"]
        for run in mlflow_runs("results", level="model")[1]
    }
    assert {name for name in names if names[name] == "yes"} == {
        "lightgbm on loans",
        "linear on loans",
    }
    assert all("earlier" in name for name in names if names[name] == "no")


def test_keys_follow_library_versions_and_a_models_code(folder, monkeypatch):
    def key_of(model):
        return plan_of(loans(), "status", models=[model]).models[0].cells[0].predict.key

    Path("ours.py").write_text("from helping import Model")
    Path("helping.py").write_text("from sklearn.naive_bayes import GaussianNB as Model")
    before = {model: key_of(model) for model in ("lightgbm", "linear", "ours:Model")}
    Path("helping.py").write_text("from sklearn.naive_bayes import BernoulliNB as Model")
    real = keys.version
    monkeypatch.setattr(keys, "version", lambda name: "0" if name == "lightgbm" else real(name))
    assert [key_of(model) == key for model, key in before.items()] == [False, True, False]


def test_verify_says_what_changed(folder):
    cli("run", write_spec(folder))
    same = cli("verify", STUDY, "--quick")
    assert (same.exit_code, "identical" in same.output) == (0, True)
    folds = pd.read_csv(STUDY / "folds.csv")
    folds.assign(auc=folds["auc"] + 1e-9).to_csv(STUDY / "folds.csv", index=False)
    assert "within the tolerance" in cli("verify", STUDY).output
    loans(seed=1).to_csv("loans.csv", index=False)
    write_spec(folder, seed=1)
    changed = cli("verify", STUDY)
    assert changed.exit_code == 1
    assert all(part in changed.output for part in ("different", "data (loans)", "spec (seed)"))


def test_init_then_run(folder):
    frame = loans().sort_values("status").assign(id=range(400), **{"odd: name": 1})
    frame.to_csv("my loans.csv", sep=";", decimal=",", index=False)
    assert (
        cli("init", "my loans.csv", "--target", "Status", "--output", "specs/s.yaml").exit_code == 0
    )
    text = Path("specs/s.yaml").read_text()
    assert all(
        part in text for part in ("task: binary", "positive: bad", "- id # is an identifier")
    )
    assert "3 features" in cli("check", "specs/s.yaml").output
    assert (
        cli("init", "my loans.csv", "--target", "status", "--output", "specs/s.yaml").exit_code == 2
    )
    assert Path("specs/s.yaml").read_text() == text


def test_help_imports_nothing_heavy():
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    assert "typer" in imported
    assert not any(name in imported for name in ("numpy", "pandas", "pydantic", "mlflow"))


def test_cuda_without_a_gpu_is_refused(folder):
    from harness.models.xgboost import _has_gpu

    result = cli("check", write_spec(folder, models=[{"name": "xgboost", "device": "cuda"}]))
    assert (result.exit_code, "GPU" in result.output) == ((0, False) if _has_gpu() else (2, True))
