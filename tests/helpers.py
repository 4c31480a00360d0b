import contextlib
import socket
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml
from typer.testing import CliRunner

from harness.cli import app
from harness.commands.console import make_console
from harness.commands.loading import load
from harness.commands.training import Trainer
from harness.data.prepare import prepare
from harness.engine.scheduler import Scheduler
from harness.spec.loading import load_spec
from harness.spec.schema import DatasetSpec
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


def data_of(plan):
    """The training rows of a plan's first dataset."""
    return plan.datasets.read(plan.inputs[0].name)[plan.inputs[0].data.fingerprint]


class InProcess:
    """An executor that spares a test the start of a worker."""

    def __init__(self):
        self.held, self.waiting = {}, {}

    def n_workers(self):
        return 1

    def hold(self, dataset, views):
        self.held[dataset] = views

    def release(self, dataset):
        del self.held[dataset]

    def submit(self, batch, rank):
        self.waiting[rank] = batch

    def has_outcome(self):
        return False

    def next_outcome(self):
        batch = self.waiting.pop(min(self.waiting))
        return batch, batch.run(self.held[batch.dataset][batch.data])

    def close(self):
        pass


def outcomes_of(jobs, datasets, executor=None):
    """The jobs are of one dataset. `datasets` is a plan's store, or data by fingerprint."""
    scheduler, executor, name = Scheduler(None), executor or InProcess(), jobs[0].dataset
    executor.hold(name, datasets if isinstance(datasets, dict) else datasets.read(name))
    queue = scheduler.start(jobs, count(), executor)
    while queue.running:
        scheduler.record(queue, *executor.next_outcome(), lambda *_: None)
    return scheduler.outcomes


def study_from(loaded, executor=None):
    trainer = Trainer(loaded, None, make_console(quiet=True))
    trainer._executor = lambda jobs: executor or InProcess()
    looks = {name: 1 for name, protocol in loaded.protocols.items() if protocol.holdout}
    return loaded.study(loaded.manifest(Path()), trainer.train_models(), looks)


def trained(frame, target="status", dataset=None, **changes):
    """The study of a spec on one DataFrame, with no files, workers or log."""
    entry = {"name": "data", "frame": frame, "target": target} | (dataset or {})
    return study_from(load(*load_spec(spec_of(**{"datasets": [entry]} | changes))))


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
