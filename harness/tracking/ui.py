"""Serve the embedded store's MLflow UI on loopback."""

import os
import socket
import sys
from pathlib import Path
from typing import NoReturn

from harness.errors import InputError
from harness.tracking import backend


def links(out: Path, port: int) -> dict[str, str]:
    """A link to the runs of each experiment."""
    if not backend.store_path(out).exists():
        raise InputError(f"there is no MLflow store in {out}; run a spec first, or pass --out.")
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise InputError(f"port {port} is in use; choose another with --port.")
    client = backend.import_mlflow().MlflowClient(backend.embedded_uri(out))
    found = client.search_experiments(max_results=50_000, order_by=["creation_time"])
    experiments = [(each.name, each.experiment_id) for each in found if each.experiment_id != "0"]
    # Without this query, MLflow lands on its page for traces, and its table shows no scores.
    query = f"workflowType=machine_learning&viewStateShareKey={backend.VIEW}"
    return {
        name: f"http://127.0.0.1:{port}/#/experiments/{number}/runs?{query}"
        for name, number in experiments
    }


def serve(out: Path, port: int) -> NoReturn:
    """Become the server, so that Ctrl-C reaches it directly."""
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", backend.embedded_uri(out), "--workers", "1"]
    command += ["--default-artifact-root", backend.artifact_root(out), "--no-serve-artifacts"]
    settings = backend.PRIVATE | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.execve(sys.executable, command, os.environ | settings)
