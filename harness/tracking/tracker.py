"""Bring MLflow in line with a run, in the background, without ever logging anything twice."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from harness.files import as_json
from harness.seeds import digest
from harness.study.manifest import Manifest
from harness.study.protocol import Protocol
from harness.study.study import ModelStudy
from harness.tracking import backend
from harness.tracking.bulk import insert_children, knows_schema
from harness.tracking.records import PARENT, LoggedRun, model_record, table_view

_KEY = "harness.key"
_REPORT_COPIES = 50  # a copy on each of thousands of runs would take quadratic space
_LONGEST_HOLD = 30  # seconds; a run this long can afford to share a core with MLflow


class Tracker:
    """A run is FINISHED only after all below it, so any other is simply logged again."""

    def __init__(
        self, manifest: Manifest, protocols: list[Protocol], out: Path, spare_core: threading.Event
    ) -> None:
        self._manifest, self._protocols, self._out = manifest, protocols, out
        self._n_failures = 0
        self._began = int(1000 * time.time())
        self._current: list[Any] = []
        self._steps: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._steps.put(self._connect)
        self._problem: str | None = None
        self._thread = threading.Thread(target=self._work, args=[spare_core], daemon=True)
        self._thread.start()

    def log(self, protocol: Protocol, model: ModelStudy) -> None:
        self._steps.put(partial(self._log_model, protocol, model))

    def finish(self, folder: Path) -> str | None:
        """Attach the reports and wait. Returns what went wrong, if anything."""
        self._steps.put(partial(self._conclude, folder))
        self._steps.put(None)
        self._thread.join()
        return self._problem

    def abandon(self) -> None:
        self._problem = self._problem or "the run was interrupted"
        self._steps.put(None)

    def _work(self, spare_core: threading.Event) -> None:
        spare_core.wait(_LONGEST_HOLD)
        for step in iter(self._steps.get, None):
            try:
                if self._problem is None:
                    step()
            except Exception as error:  # tracking must never cost a result
                self._problem = backend.without_password(str(error)).partition("\n")[0][:300]

    def _connect(self) -> None:
        mlflow, name = backend.import_mlflow(), self._manifest.spec["name"]
        server = backend.server_uri()
        self._client = client = mlflow.MlflowClient(server or backend.embedded_uri(self._out))
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            location = None if server else f"{backend.artifact_root(self._out)}/{digest(name)[:12]}"
            tags = {"mlflow.experimentKind": "custom_model_development"}
            self._experiment = client.create_experiment(name, location, tags)
        else:
            self._experiment = experiment.experiment_id
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(self._experiment)
        view = as_json(table_view(self._protocols)).decode()
        client.set_experiment_tag(self._experiment, f"mlflow.sharedViewState.{backend.VIEW}", view)
        self._earlier = {
            run.data.tags.get(_KEY): run for run in self._search("tags.level = 'model'")
        }

    def _search(self, condition: str) -> Iterator[Any]:
        token = None
        while True:
            page = self._client.search_runs([self._experiment], condition, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _log_model(self, protocol: Protocol, model: ModelStudy) -> None:
        self._n_failures += len(model.failures)
        logged = self._earlier.pop(model.key, None)
        if logged is None or logged.info.status != "FINISHED":
            tags = {
                _KEY: model.key,
                "data_fingerprint": self._manifest.data[protocol.name].training,
                "mlflow.source.name": Path(self._manifest.spec_file).name,
                "mlflow.source.git.commit": self._manifest.commit or "",
            }
            swept = (self._manifest.spec["sweep"] or {}).get("over", "")
            logged = self._write(model_record(protocol, model, swept), logged, tags)
        self._current.append((logged, f"{model.name} on {protocol.name}"))

    def _write(self, record: LoggedRun, logged: Any, tags: dict[str, str]) -> Any:
        from mlflow.entities import Metric, Param

        client, below = self._client, {}
        if logged is None:
            start = record.start_time(self._began)
            logged = client.create_run(self._experiment, start, tags | record.tags, record.name)
        elif record.children:
            children = self._search(f"tags.`{PARENT}` = '{logged.info.run_id}'")
            below = {child.info.run_name: child for child in children}
        run_id, moment = logged.info.run_id, logged.info.start_time  # one timestamp: no repeats
        metrics = [Metric(name, value, moment, step) for name, step, value in record.points()]
        client.log_batch(run_id, metrics, [Param(k, str(v)) for k, v in record.params.items()])
        if below or backend.server_uri() or not knows_schema(backend.store_path(self._out)):
            for child in record.children:
                known = below.get(child.name)
                if known is None or known.info.status != "FINISHED":
                    self._write(child, known, {PARENT: run_id})
        else:
            insert_children(backend.store_path(self._out), run_id, record, self._began)
        if record.error:
            client.set_tag(run_id, "error", record.error)
        elif "error" in logged.data.tags:
            client.delete_tag(run_id, "error")
        client.set_terminated(run_id, record.status)
        return logged

    def _conclude(self, folder: Path) -> None:
        client, revision = self._client, self._manifest.revision
        state = digest(revision, self._n_failures)[:8]  # a retry changes the report too
        for index, (logged, name) in enumerate(self._current):
            run_id, tags = logged.info.run_id, logged.data.tags
            if tags.get("current") == "yes" and tags.get("harness.report") == state:
                continue
            if index < _REPORT_COPIES:
                client.log_text(
                    run_id, as_json(self._manifest.spec).decode(), f"{revision}/spec.json"
                )
                for report in ("report.html", "report.md"):
                    client.log_artifact(run_id, str(folder / report), revision)
            self._tag(
                run_id,
                {
                    "mlflow.runName": name,
                    "current": "yes",
                    "revision": revision,
                    "harness.report": state,
                },
            )
        for logged in self._earlier.values():
            if _KEY in logged.data.tags and logged.data.tags.get("current") != "no":
                self._retire(logged)

    def _retire(self, logged: Any) -> None:
        """Keep an earlier revision's run, marked as such, and end whatever it left running."""
        pending = [logged] if logged.info.status == "RUNNING" else []
        for run in pending:
            below = f"tags.`{PARENT}` = '{run.info.run_id}' and attributes.status = 'RUNNING'"
            pending += self._search(below)
        for run in reversed(pending):
            self._client.set_terminated(run.info.run_id, "KILLED")
        name = f"{logged.info.run_name} (earlier: {logged.data.tags.get('revision', 'unfinished')})"
        self._tag(logged.info.run_id, {"mlflow.runName": name, "current": "no"})

    def _tag(self, run_id: str, tags: dict[str, str]) -> None:
        from mlflow.entities import RunTag

        self._client.log_batch(run_id, tags=[RunTag(*item) for item in tags.items()])
