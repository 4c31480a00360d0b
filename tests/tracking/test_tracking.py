import logging
import os
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import harness
from harness.tracking import settings
from tests.helpers import loans, mlflow_runs, spec_of, trained
from tests.tracking.studies import log, logged, small


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    home = tmp_path_factory.mktemp("a%20b?")
    loans(200, seed=1).to_csv(later := home / "later.csv", index=False)
    dataset = {"name": "loans", "frame": loans(), "target": "status", "holdout": str(later)}
    sweep = {"over": "rounds", "values": [3, 9], "models": ["lightgbm"]}
    spec = spec_of(datasets=[dataset], sweep=sweep, baseline="lightgbm")
    return harness.run(spec, home, workers=1, quiet=True)


def by_model(results):
    client, runs = mlflow_runs(results.path.parent, level="model")
    return client, {run.data.params["model"]: run for run in runs}


def test_models_line_up_with_folds_and_trials_below(results):
    client, runs = mlflow_runs(results.path.parent)
    models, folds, trials = (
        [r for r in runs if r.data.tags["level"] == level] for level in ("model", "fold", "trial")
    )
    assert (len(models), len(folds), len(trials)) == (2, 6, 12)
    assert {r.data.tags["mlflow.parentRunId"] for r in trials} == {r.info.run_id for r in folds}
    assert models[0].data.params.keys() == models[1].data.params.keys()
    assert (
        models[0].data.metrics.keys()
        == models[1].data.metrics.keys()
        >= {"auc", "auc_std", "rounds", "fit_seconds"}
    )
    logged = {r.data.params["model"]: r.data.metrics["auc"] for r in models}
    assert logged == pytest.approx(dict(results.leaderboard[["model", "mean"]].to_numpy()))
    fold = next(r for r in folds if r.data.params["model"] == "lightgbm")
    assert len(client.get_metric_history(fold.info.run_id, "validation_auc")) > 5


def test_a_model_has_the_summarys_gaps_and_its_first_folds_curves(results):
    client, runs = by_model(results)
    data = runs["linear"].data
    for prefix in ("", "holdout_"):
        (gap,) = results.summary[f"{prefix}comparisons"]
        shown = [data.metrics[prefix + name] for name in ("gap", "gap_low", "gap_high")]
        assert shown == [gap["difference"], gap["low"], gap["high"]]
        assert data.tags[f"{prefix}verdict"] == gap["verdict"]
    assert data.metrics["holdout_auc"] == results.holdout.set_index("model")["score"]["linear"]
    inputs = {
        each.dataset.name: each.dataset.source for each in runs["linear"].inputs.dataset_inputs
    }
    assert "later.csv" in inputs["loans holdout"]

    def history(key):
        points = client.get_metric_history(runs["lightgbm"].info.run_id, key)
        return [point.value for point in sorted(points, key=lambda point: point.step)]

    drawn = results.summary["datasets"][0]["details"]["models"]["lightgbm"]["curves"]
    assert history("validation_auc") == drawn["validation"]
    scores = results.folds.query("model == 'lightgbm'")["auc"]
    assert history("auc_by_fold") == pytest.approx(list(scores))


def test_trials_and_sweeps_can_be_filtered_by_their_place(results):
    client, (run, *_) = mlflow_runs(results.path.parent)

    def found(level, fold):
        place = f"params.model = 'lightgbm' and params.dataset = 'loans' and params.fold = '{fold}'"
        return client.search_runs([run.info.experiment_id], f"tags.level = '{level}' and {place}")

    assert [run.data.params["trial"] for run in found("trial", 1)] == ["0", "1"]
    assert [run.data.params["max_rounds"] for run in found("sweep", "all")] == ["3", "9"]


def test_the_newest_runs_are_the_models_and_then_each_ones_folds_in_order(results):
    runs = mlflow_runs(results.path.parent)[1]
    assert [run.data.tags["level"] for run in runs[:2]] == ["model", "model"]
    places = [(run.data.params["model"], run.data.params["fold"]) for run in runs[2:10]]
    assert places == [("lightgbm", fold) for fold in ("0", "1", "2", "all", "all")] + [
        ("linear", fold) for fold in "012"
    ]


def test_the_report_is_attached_once_to_the_recommended_model(results):
    client, runs = by_model(results)
    holder = runs[results.recommendations["model"][0]].info.run_id
    attached = {
        (run.info.run_id, each.path.split("/")[1])
        for run in runs.values()
        for each in client.list_artifacts(run.info.run_id, results.revision)
    }
    assert attached == {(holder, name) for name in ("report.html", "report.md", "spec.json")}
    assert {run.data.tags["report_run"] for run in runs.values()} == {holder}


@pytest.mark.parametrize("server", [None, "nonsense://"])
def test_the_callers_settings_and_loggers_are_given_back(out, monkeypatch, caplog, server):
    for name in [*settings.PRIVATE, *(name for name in os.environ if name.startswith("MLFLOW_"))]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MLFLOW_UV_AUTO_DETECT", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server or "")
    caplog.set_level(logging.INFO, "mlflow")
    study, before = small(), dict(os.environ)
    assert (log(study, out)[1] is None) == (server is None)
    assert (dict(os.environ), logging.getLogger("mlflow").level) == (before, logging.INFO)


def rows_in(store):
    """Every table's rows about runs, with names for ids, and without clock times."""
    with closing(sqlite3.connect(store)) as database:
        names = pd.read_sql("select name from sqlite_master where type = 'table'", database)["name"]
        tables = {name: pd.read_sql(f'select * from "{name}"', database) for name in names}
    runs = tables["runs"]
    runs["start_time"] -= runs["start_time"].max()
    runs["end_time"] = runs["end_time"].notna()
    runs["artifact_uri"] = runs["artifact_uri"].str.split("/").str[-2:].str.join("/")
    ids = dict(zip(runs["run_uuid"], runs["name"], strict=True))
    return {
        name: sorted(
            table.drop(columns="timestamp", errors="ignore")
            .replace(ids, regex=True)
            .to_csv(index=False)
            .splitlines()
        )
        for name, table in tables.items()
        if {"run_uuid", "run_id"} & set(table)
    }


def test_bulk_rows_are_those_that_mlflows_client_writes(folder, out, blank, monkeypatch):
    (folder / "raise").touch()
    study = trained(
        loans(), models=["lightgbm", {"name": "faulty", "model": "tests.faulty:Faulty"}]
    )
    logged(study, out)
    (folder / "by_client.db").write_bytes(blank)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/by_client.db")
    logged(study, out)
    in_bulk = rows_in(out / "mlflow.db")
    assert in_bulk == rows_in("by_client.db")
    assert sum("FAILED" in row for row in in_bulk["runs"]) == 4
