"""Serve the embedded store's MLflow UI on loopback."""

import os
import socket
import sys
from pathlib import Path
from typing import NoReturn

from harness.errors import InputError
from harness.tracking import backend, views
from harness.tracking.client import Client
from harness.tracking.settings import PRIVATE, borrowed_mlflow


def links(out: Path, port: int) -> dict[str, str]:
    """A link to the models of each spec and dataset."""
    if not backend.store_path(out).exists():
        raise InputError(f"there is no MLflow store in {out}; run a spec first, or pass --out.")
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise InputError(f"port {port} is in use; choose another with --port.")
    found: dict[str, str] = {}
    with borrowed_mlflow() as mlflow:
        client = Client(mlflow.MlflowClient(backend.embedded_uri(out)))
        for each in client.search_experiments(max_results=50_000, order_by=["creation_time"]):
            if own := views.save(client, each.experiment_id):  # earlier versions saved none
                found |= {_titled(title, each.name): link for title, link in own.items()}
            elif each.experiment_id != "0":
                found[each.name] = views.unfinished(each.experiment_id)
    return {title: f"http://127.0.0.1:{port}/{link}" for title, link in found.items()}


def _titled(title: str, experiment: str) -> str:
    """One spec can be in several experiments. A spec's name has no comma."""
    return title if title.partition(",")[0] == experiment else f"{title} (in {experiment})"


def serve(out: Path, port: int) -> NoReturn:
    """Become the server, so that Ctrl-C reaches it directly."""
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", backend.embedded_uri(out), "--workers", "1"]
    command += ["--default-artifact-root", backend.artifact_root(out), "--no-serve-artifacts"]
    settings = PRIVATE | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.execve(sys.executable, command, os.environ | settings)
