import sqlite3
import subprocess
from contextlib import closing

import pandas as pd
import pytest

import harness
from tests.browser import chromium_page
from tests.helpers import (
    COMMAND,
    free_port,
    listening,
    loans,
    mlflow_runs,
    running,
    spec_of,
    wait_until,
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    dataset = {"name": "loans", "frame": loans(), "target": "status"}
    return harness.run(spec_of(datasets=[dataset]), tmp_path_factory.mktemp("a%20b?"), quiet=True)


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
    attached = client.list_artifacts(models[0].info.run_id, models[0].data.tags["revision"])
    assert sorted(a.path.split("/")[1] for a in attached) == [
        "report.html",
        "report.md",
        "spec.json",
    ]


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


def test_bulk_rows_are_those_that_mlflows_client_writes(folder, monkeypatch):
    spec = spec_of(models=["lightgbm", {"name": "faulty", "model": "tests.faulty:Faulty"}])
    (folder / "raise").touch()
    harness.run(spec, "results", quiet=True)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/by_client.db")
    harness.run(spec, "results", quiet=True)
    in_bulk = rows_in("results/mlflow.db")
    assert in_bulk == rows_in("by_client.db")
    assert sum("FAILED" in row for row in in_bulk["runs"]) == 4


def test_the_printed_link_lands_on_the_runs(results):
    port = free_port()
    command = [*COMMAND, "ui", "--out", results.path.parent, "--port", port]
    with chromium_page() as page, running(command, stdout=subprocess.PIPE, text=True) as server:
        link = server.stdout.readline().split()[-1]
        wait_until(lambda: listening(port))
        page.goto(link)
        page.get_by_text("lightgbm on loans").first.wait_for(timeout=90_000)
        assert page.get_by_text("linear on loans").count()
        page.get_by_text("auc_std").first.wait_for()
