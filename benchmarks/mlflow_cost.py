"""What does logging a default six-model run to an MLflow server on loopback add to its time?

python benchmarks/mlflow_cost.py [--dataset diabetes] [--pairs 2]

Whole processes are timed, from empty results folders, against the same run with no log at all.
The server shares the machine. A small dataset is the hard case, as the log's size is fixed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from harness.tracking.settings import PRIVATE  # noqa: E402
from tests.helpers import COMMAND, free_port, listening, running, wait_until  # noqa: E402

MODELS = ["scratch_gbm", "sklearn_gbm", "hist_gbm", "xgboost", "lightgbm", "random_forest"]
UNLOGGED = """
from harness.cli import app
from harness.tracking.tracker import Tracker
Tracker._work = lambda self: None
app()
"""
LAST_START = 120  # seconds, after which no further pair begins


def cpu_seconds(server: subprocess.Popen) -> float:
    parent = psutil.Process(server.pid)
    return sum(sum(each.cpu_times()[:2]) for each in [parent, *parent.children(recursive=True)])


def timed_run(home: Path, name: str, keys: dict, uri: str, logs: bool) -> float:
    (spec := home / f"{name}.yaml").write_text(json.dumps({"name": name, "models": MODELS} | keys))
    command = COMMAND if logs else [sys.executable, "-c", UNLOGGED]
    environment = os.environ | {"MLFLOW_TRACKING_URI": uri, "PYTHONPATH": str(ROOT)}
    started = time.perf_counter()
    output = subprocess.check_output([*command, "run", spec], cwd=home, env=environment, text=True)
    if logs != (uri in output):
        raise SystemExit(f"The log is not as it should be:\n{output}")
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="diabetes", help="A name in the catalogue.")
    parser.add_argument("--pairs", type=int, default=2)
    parser.add_argument("--trials", type=int, default=30)
    given = parser.parse_args()
    keys = {"datasets": [given.dataset], "search": {"trials": given.trials}}
    port, began, seconds = free_port(), time.perf_counter(), {False: [], True: []}
    uri = f"http://127.0.0.1:{port}"
    serve = [sys.executable, "-m", "mlflow", "server", "--port", port, "--workers", 1]
    serve += ["--backend-store-uri", "sqlite:///server.db"]
    settings = PRIVATE | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PYTHONUNBUFFERED": "1"}
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w") as log:
        home = Path(scratch)
        with running(serve, cwd=home, env=os.environ | settings, stdout=log, stderr=log) as server:
            wait_until(lambda: listening(port))
            # This compiles the kernels, and has the server import what it imports late.
            timed_run(home, "warm", keys | {"search": {"trials": 0}, "cv": {"folds": 2}}, uri, True)
            cpu, requests = cpu_seconds(server), (home / "log").read_text().count("HTTP/1.1")
            for pair in range(given.pairs):
                if pair and time.perf_counter() - began > LAST_START:
                    break
                for logs in (True, False) if pair % 2 else (False, True):
                    seconds[logs].append(timed_run(home, f"run{pair}{logs}", keys, uri, logs))
                    print(f"{'logged' if logs else 'unlogged'}: {seconds[logs][-1]:.1f} s")
            cpu = cpu_seconds(server) - cpu
            requests = (home / "log").read_text().count("HTTP/1.1") - requests
    plain, logged = (statistics.mean(seconds[logs]) for logs in (False, True))
    n_runs = len(seconds[True])
    print(
        f"{given.dataset}: {plain:.1f} s without a log and {logged:.1f} s with one, which adds "
        f"{logged / plain - 1:.1%}. A run makes {requests / n_runs:.0f} requests, and takes "
        f"{cpu / n_runs:.1f} CPU seconds of the server."
    )


if __name__ == "__main__":
    main()
