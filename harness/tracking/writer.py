"""Write runs to one experiment. Only what a run lacks is sent, so any write can be repeated."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.tracking.bulk import insert_children
from harness.tracking.client import Client, Run, is_deleted
from harness.tracking.records import PARENT, LoggedData, LoggedRun, lineage

# What was written below a model's run. Earlier versions have no such tag.
_LAYOUT = "harness.layout"
_EVERY_TRIAL, _FULL_TRIALS = "2", "2, full trials"


class Writer:
    """A run is FINISHED only after all below it, so any other is simply written again.

    `bulk_store` is the embedded store, if its tables can be written directly.
    """

    def __init__(self, client: Client, experiment_id: str, bulk_store: Path | None) -> None:
        self._client, self._experiment, self._bulk_store = client, experiment_id, bulk_store
        self._began = _now()

    def write_model(self, record: LoggedRun, run: Run | None, every_trial: bool) -> Run:
        """`run` is the one that holds these results already, in whole or in part."""
        layout, is_new = _EVERY_TRIAL if every_trial else _FULL_TRIALS, run is None
        if run is None:
            tags = record.tags | {_LAYOUT: layout}
            run = self._client.create_run(self._experiment, self._began, tags, record.name)
        self._fill(run, record)
        self._add_inputs(run, record.inputs)
        finished, written = run.info.status == "FINISHED", run.data.tags.get(_LAYOUT)
        if not finished or written not in (layout, _EVERY_TRIAL):
            self._write_children(run, record, run, is_new)
            self.update(run, {_LAYOUT: layout})
        self._end(run, record)
        return self._client.get_run(run.info.run_id)  # with what it now holds

    def _write_children(self, parent: Run, record: LoggedRun, model: Run, is_new: bool) -> None:
        parent_id = parent.info.run_id
        earlier = [] if is_new or not record.children else self._children(parent)
        if self._bulk_store and parent is model and not earlier:
            insert_children(self._bulk_store, parent_id, record)
            return
        known = {run.info.run_name: run for run in earlier}
        for child in record.children:
            links = lineage(parent_id, model.info.run_id)
            run = known.get(child.name) or self._client.create_run(
                self._experiment, model.info.start_time - child.age, child.tags | links, child.name
            )
            self._fill(run, child, links)
            self._write_children(run, child, model, child.name not in known)
            self._end(run, child)

    def _fill(self, run: Run, record: LoggedRun, links: Mapping[str, str] = {}) -> None:
        from mlflow.entities import Metric, Param

        if is_deleted(run):
            self._restore(run)
        has, moment = run.data, run.info.start_time
        metrics = [
            Metric(k, v, moment, step) for k, step, v in record.points() if k not in has.metrics
        ]
        params = [Param(k, str(v)) for k, v in record.params.items() if k not in has.params]
        self._send(run, metrics, params, record.tags | dict(links))

    def _end(self, run: Run, record: LoggedRun) -> None:
        if "error" in run.data.tags.keys() - record.tags.keys():
            self._client.delete_tag(run.info.run_id, "error")
        if run.info.status != record.status:
            self._client.set_terminated(run.info.run_id, record.status)

    def _add_inputs(self, run: Run, inputs: list[LoggedData]) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        known = {each.dataset.digest for each in run.inputs.dataset_inputs}
        missing = [
            DatasetInput(
                Dataset(
                    data.name,
                    data.fingerprint,
                    source_type="local",
                    source=json.dumps({"uri": data.source}),
                    profile=json.dumps({"num_rows": data.rows}),
                ),
                [InputTag("mlflow.data.context", data.context)],
            )
            for data in inputs
            if data.fingerprint not in known
        ]
        if missing:
            self._client.log_inputs(run.info.run_id, missing)

    def update(
        self, run: Run, tags: Mapping[str, str], metrics: Mapping[str, float | None] = {}
    ) -> None:
        """Change what may differ from one revision to the next while a model's results stay."""
        from mlflow.entities import Metric

        # MLflow shows a metric's newest value, and cannot remove one: NaN takes its place.
        wanted = {
            k: math.nan if v is None or not math.isfinite(v) else v for k, v in metrics.items()
        }
        changed = [
            Metric(name, value, _now(), 0)
            for name, value in wanted.items()
            if repr(float(value)) != repr(float(run.data.metrics.get(name, math.nan)))
        ]
        self._send(run, changed, [], tags)

    def _send(
        self, run: Run, metrics: Sequence[Any], params: Sequence[Any], tags: Mapping[str, str]
    ) -> None:
        from mlflow.entities import RunTag

        changed = [RunTag(k, v) for k, v in tags.items() if run.data.tags.get(k) != v]
        if metrics or params or changed:
            self._client.log_batch(run.info.run_id, metrics, params, changed, synchronous=True)

    def retire(self, run: Run, tags: Mapping[str, str]) -> None:
        """Keep an earlier revision's run, marked as such, and end whatever it left running."""
        run_id, has = run.info.run_id, run.data.tags
        if is_deleted(run):
            # It may be restored one day, and takes no tag till then.
            if has.get("current") == "yes":
                self._client.restore_run(run_id)
                self.update(run, {**tags, **_as_earlier(run)})
                self._client.delete_run(run_id)
            return
        self._kill(run)
        self.update(run, {**tags, **({} if has.get("current") == "no" else _as_earlier(run))})

    def _kill(self, run: Run) -> None:
        if run.info.status == "RUNNING" and not is_deleted(run):
            for child in self._children(run):
                self._kill(child)
            self._client.set_terminated(run.info.run_id, "KILLED")

    def _restore(self, run: Run) -> None:
        """Its children first, so that a kill leaves the run itself deleted, to be found again."""
        for child in self._children(run) if run.data.tags.get("level") in ("model", "fold") else []:
            self._restore(child)
        if is_deleted(run):
            self._client.restore_run(run.info.run_id)

    def _children(self, run: Run) -> list[Run]:
        condition = f"tags.`{PARENT}` = '{run.info.run_id}'"
        return list(self._client.runs(self._experiment, condition, deleted_too=True))


def _as_earlier(run: Run) -> dict[str, str]:
    name = f"{run.info.run_name} (earlier: {run.data.tags.get('revision', 'unfinished')})"
    return {"mlflow.runName": name, "current": "no"}


def _now() -> int:
    return int(1000 * time.time())
