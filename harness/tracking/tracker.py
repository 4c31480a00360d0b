"""Log a run to MLflow in the background. Tracking must never cost a result."""

import os
import threading
from collections.abc import Iterable
from itertools import tee
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from harness.analysis.summary import Summary
from harness.study.manifest import Manifest
from harness.study.protocol import Protocol
from harness.study.study import ModelStudy
from harness.tracking import backend
from harness.tracking.client import Client
from harness.tracking.experiment import Experiment
from harness.tracking.records import Recorder
from harness.tracking.settings import borrowed_mlflow

_LONGEST_HOLD = 30  # seconds; a run this long can afford to share a core with MLflow
# A server takes three requests and about 50 ms for each run, which is as long as a trial can take.
_FEW_TRIALS = 200

Model = tuple[Protocol, ModelStudy]


class Tracker:
    def __init__(
        self,
        manifest: Manifest,
        protocols: list[Protocol],
        folder: Path,
        spare_core: threading.Event,
    ) -> None:
        self._manifest, self._protocols, self._folder = manifest, protocols, folder
        self.links: dict[str, str] = {}  # to a server's UI, by title, once all is logged
        self._models: SimpleQueue[Model | None] = SimpleQueue()
        self._summary: Summary | None = None
        self._problem: str | None = None
        self._spare_core, self._stopped = spare_core, threading.Event()
        self._client: Client | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def log(self, protocol: Protocol, model: ModelStudy) -> None:
        self._models.put((protocol, model))

    def finish(self, summary: Summary) -> str | None:
        """Once the reports are written: wait for the log. Returns what went wrong, if anything."""
        self._summary = summary
        self._wind_up()
        while self._thread.is_alive():
            self._thread.join(1)  # with no time limit, Ctrl-C might not break in
        return self._problem

    def abandon(self) -> None:
        self._stopped.set()
        self._wind_up()
        self._thread.join(1)  # time to give back the caller's settings, unless a request hangs

    def _wind_up(self) -> None:
        self._models.put(None)
        self._spare_core.set()

    def _work(self) -> None:
        as_they_end, again = tee(iter(self._models.get, None))
        try:
            with borrowed_mlflow() as mlflow:
                try:
                    self._log_all(mlflow, as_they_end)
                except Exception:  # the fault may have passed by the time that training ends
                    self._log_all(mlflow, list(again))
        except Exception as error:
            self._problem = backend.cause_of(error)

    def _log_all(self, mlflow: Any, models: Iterable[Model]) -> None:
        if self._client is None:
            uri = backend.server_uri() or backend.embedded_uri(self._folder.parent)
            self._client = Client(mlflow.MlflowClient(uri), self._stopped)
        recorder = Recorder(self._manifest, self._protocols, _logs_every_trial(self._protocols))
        experiment = Experiment(self._client, self._manifest, recorder, self._folder)
        # So far this has shared the cores with workers' start-up, in which nothing is timed.
        if backend.web_address() is None:  # a server is too slow to be left until the end
            self._spare_core.wait(_LONGEST_HOLD)
        for protocol, model in models:
            experiment.log(protocol, model)
        if self._summary:
            links = experiment.conclude(self._summary)
            if address := backend.web_address():
                self.links = {title: f"{address}/{link}" for title, link in links.items()}


def _logs_every_trial(protocols: list[Protocol]) -> bool:
    n_trials = sum(len(p.folds) * each.trials for p in protocols for each in p.searches.values())
    is_asked = os.environ.get("HARNESS_MLFLOW_TRIALS") == "all"
    return backend.web_address() is None or n_trials <= _FEW_TRIALS or is_asked
