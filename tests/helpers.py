import contextlib
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml
from typer.testing import CliRunner

from harness.cli import app
from harness.commands.loading import load
from harness.data.prepare import prepare
from harness.engine.scheduler import Scheduler
from harness.spec.loading import load_spec
from harness.spec.schema import DatasetSpec
from harness.study.assembling import Trained, gap_plans, model_study, study_of
from harness.study.describing import manifest_of
from harness.tracking import backend
from harness.tracking.settings import import_mlflow

COMMAND = [sys.executable, "-m", "harness"]


def loans(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    income, debt = rng.normal(size=(2, rows))
    home = rng.choice(["own", "rent", "None"], rows)
    risk = debt - income + (home == "rent") + rng.logistic(size=rows) - 1
    return pd.DataFrame(
        {
            "income": np.where(rng.random(rows) < 0.1, np.nan, income.round(3)),
            "debt": debt.round(3),
            "home": home,
            "status": np.where(risk > 0, "bad", "good"),
        }
    )


def spec_of(**changes):
    return {
        "name": "study",
        "datasets": [{"name": "loans", "path": "loans.csv", "target": "status", "positive": "bad"}],
        "cv": {"folds": 3, "repeats": 1, "inner_folds": 2},
        "search": {"trials": 2, "space": {"rounds": 20, "max_depth": {"low": 2, "high": 4}}},
        "models": ["lightgbm", "linear"],
    } | changes


def write_spec(folder, **changes):
    path = Path(folder, "spec.yaml")
    path.write_text(yaml.safe_dump(spec_of(**changes), allow_unicode=True), encoding="utf-8")
    return path


def plan_of(frame, target="y", dataset=None, **changes):
    entry = {"name": "data", "frame": frame, "target": target} | (dataset or {})
    return load(*load_spec(spec_of(datasets=[entry], **changes))).plan


class InProcess:
    """An executor that spares a test the start of a worker."""

    def __init__(self, datasets):
        self.datasets, self.waiting = datasets, {}

    def submit(self, batch, rank):
        self.waiting[rank] = batch

    def next_outcome(self):
        batch = self.waiting.pop(min(self.waiting))
        return batch, batch.run(self.datasets[batch.data])


def outcomes_of(jobs, datasets, scheduler=None):
    scheduler = scheduler or Scheduler(None)
    scheduler.complete(jobs, InProcess(datasets), lambda *_: None)
    return scheduler.outcomes


def trained(frame, target="status", dataset=None, **changes):
    """The study of a spec on one DataFrame, with no files, workers or log."""
    entry = {"name": "data", "frame": frame, "target": target} | (dataset or {})
    loaded = load(*load_spec(spec_of(**{"datasets": [entry]} | changes)))
    plan, protocols = loaded.plan, loaded.protocols
    outcomes = outcomes_of(plan.jobs, plan.datasets, scheduler := Scheduler(None))
    models = {
        (each.dataset.name, each.model.name): model_study(
            each, protocols[each.dataset.name], outcomes
        )
        for each in plan.models
    }
    gaps = gap_plans(plan, protocols, models)
    outcomes_of([job for gap in gaps.values() for job in gap.jobs], plan.datasets, scheduler)
    looks = {name: 1 for name, protocol in protocols.items() if protocol.holdout}
    manifest = manifest_of(plan, loaded.document, Path())
    return study_of(plan, manifest, protocols, Trained(models, gaps, outcomes), looks)


def prepared(frame, target="y", **keys):
    return prepare(DatasetSpec(name="data", frame=frame, target=target, **keys), Path())


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def mlflow_runs(out, name="study", level=None, uri=None):
    client = import_mlflow().MlflowClient(uri or backend.embedded_uri(Path(out)))
    experiment = client.get_experiment_by_name(name)
    condition = f"tags.level = '{level}'" if level else ""
    return client, client.search_runs([experiment.experiment_id], condition, max_results=50_000)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def kill_tree(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextlib.contextmanager
def running(command, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            kill_tree(process)
