"""Serve the embedded store's MLflow UI on loopback."""

import os
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlencode

from harness.errors import InputError
from harness.tracking import backend


def links(out: Path, port: int) -> dict[str, str]:
    """A link to the runs of each experiment."""
    if not (out / "mlflow.db").exists():
        raise InputError(f"there is no MLflow store in {out}; run a spec first, or pass --out.")
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise InputError(f"port {port} is in use; choose another with --port.")
    with closing(sqlite3.connect(out / "mlflow.db")) as database:
        experiments = database.execute(
            "select name, experiment_id from experiments "
            "where lifecycle_stage = 'active' and experiment_id > 0 order by experiment_id"
        ).fetchall()
        return {
            name: f"http://127.0.0.1:{port}/#/experiments/{number}/runs?{_view(database, number)}"
            for name, number in experiments
        }


def _view(database: sqlite3.Connection, experiment: int) -> str:
    """Without this query, MLflow lands on its page for traces, and its table shows no scores."""
    spreads = database.execute(
        "select distinct key from latest_metrics join runs using (run_uuid) "
        "where experiment_id = ? and key glob '*_std'",
        (experiment,),
    )
    metrics = [name for (key,) in spreads for name in (key.removesuffix("_std"), key)]
    columns = ",".join(f"metrics.`{name}`" for name in [*metrics, "rounds", "fit_seconds"])
    return urlencode({"workflowType": "machine_learning", "selectedColumns": columns})


def serve(out: Path, port: int) -> NoReturn:
    """Become the server, so that Ctrl-C reaches it directly."""
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", backend.embedded_uri(out), "--workers", "1"]
    command += ["--default-artifact-root", backend.artifact_root(out), "--no-serve-artifacts"]
    settings = backend.PRIVATE | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.execve(sys.executable, command, os.environ | settings)
