"""A real MLflow server on loopback: its UI in a browser, and a proxy in front that misbehaves."""

import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from harness.tracking import backend, client, tracker
from tests.browser import chromium_page
from tests.helpers import (
    COMMAND,
    free_port,
    listening,
    loans,
    mlflow_runs,
    running,
    trained,
    wait_until,
)
from tests.tracking.proxy import proxy
from tests.tracking.studies import log, logged, revised, small


@cache
def tuned():
    search = {"trials": 12, "space": {"rounds": 20, "max_depth": {"low": 1, "high": 8}}}
    return trained(loans(), models=["lightgbm"], search=search, cv={"folds": 2, "inner_folds": 2})


@pytest.fixture(scope="module")
def served(tmp_path_factory, blank):
    """The port of `harness ui`, and the link that it printed."""
    out, port = tmp_path_factory.mktemp("served"), free_port()
    backend.store_path(out).write_bytes(blank)
    for revision in ("first", "second"):
        logged(revised(small(), revision, baseline="constant"), out)
    command = [*COMMAND, "ui", "--out", out, "--port", port]
    with running(command, stdout=subprocess.PIPE, text=True) as server:
        link = server.stdout.readline().split()[-1]
        wait_until(lambda: listening(port))
        yield port, link


def test_the_printed_link_shows_the_models_alone_however_it_is_sorted(served):
    with chromium_page() as page:
        page.set_default_timeout(120_000)
        page.goto(served[1])
        page.get_by_text("better", exact=True).wait_for()
        for column in ("auc", "gap_low"):
            with page.expect_response(lambda r: column in (r.request.post_data or "")) as found:  # noqa: B023
                page.locator(".ag-header-cell").get_by_text(column, exact=True).click()
            names = {run["info"]["run_name"] for run in found.value.json()["runs"]}
            assert names == {"linear on data", "constant on data"}


@pytest.fixture
def through(served, folder, monkeypatch, request):
    """Log a study through a proxy. Gives the proxy, the tracker, the problem and the runs."""
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", name := request.node.name)
    monkeypatch.setattr(client, "_PAUSES", (0.01, 0.01, 0.01))

    def log_through(study, *fault):
        with proxy(served[0], *fault) as front:
            address = f"http://me:hunter2@127.0.0.1:{front.server_port}"
            monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
            return front, *log(study, Path("results"))

    return log_through, lambda: mlflow_runs(None, name, uri=f"http://127.0.0.1:{served[0]}")


def census(runs):
    return Counter((run.data.tags["level"], run.info.status) for run in runs)


WHOLE = {("model", "FINISHED"): 2, ("fold", "FINISHED"): 6}


def test_a_server_that_refuses_two_requests_in_three_gets_the_whole_log(through):
    log_through, read = through
    front, done, problem = log_through(small(), lambda n, _: (429 if n % 3 else None, None))
    assert (problem, census(read()[1])) == (None, WHOLE)
    assert done.links["study"].startswith(f"http://127.0.0.1:{front.server_port}/#/experiments/")


@pytest.mark.parametrize(("retry_after", "n_requests"), [(0, 5), (3600, 2)])
def test_a_server_that_refuses_for_good_is_given_up(through, retry_after, n_requests):
    front, _, problem = through[0](small(), lambda *_: (429, None), retry_after)
    assert ("Slow down" in problem, len(front.requests)) == (True, n_requests)


def test_a_run_whose_answer_was_lost_is_not_created_twice(through):
    (log_through, read), statuses = through, iter([None, None, 504])

    def lose_the_third(_, path):
        return None, next(statuses, None) if path.endswith("runs/create") else None

    assert log_through(small(), lose_the_third)[2] is None
    assert (census(read()[1]), list(statuses)) == (WHOLE, [])


def test_a_large_search_logs_its_full_trials_and_a_table_of_all(through, monkeypatch):
    (log_through, read), cells = through, tuned().datasets[0].models["lightgbm"].finished
    n_full = sum(trial.state == "complete" for cell in cells for trial in cell.search.trials)
    monkeypatch.setattr(tracker, "_FEW_TRIALS", 23)
    log_through(tuned())
    reader, runs = read()
    assert census(runs)["trial", "FINISHED"] == n_full < 24
    path = reader.download_artifacts(runs[0].info.run_id, f"{tuned().manifest.revision}/trials.csv")
    assert pd.read_csv(path)["params.max_depth"].count() == 24
    monkeypatch.setenv("HARNESS_MLFLOW_TRIALS", "all")
    log_through(tuned())
    assert census(read()[1])["trial", "FINISHED"] == 24
