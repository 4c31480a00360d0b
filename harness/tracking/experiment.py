"""Bring one MLflow experiment in line with a results folder, without logging anything twice."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from harness.analysis.summary import Summary
from harness.files import as_csv, as_json
from harness.seeds import digest
from harness.study.manifest import Manifest
from harness.study.protocol import Protocol
from harness.study.study import ModelStudy
from harness.tracking import backend, views
from harness.tracking.bulk import knows_schema
from harness.tracking.client import Client, Run, is_deleted
from harness.tracking.owner import FOLDER, Owner
from harness.tracking.records import KEY, Recorder, model_run_name
from harness.tracking.verdicts import judgements
from harness.tracking.writer import Writer

_ATTACHED = "harness.report"  # a hash of the report that a run holds
_DESCRIPTION = "mlflow.note.content"
_UNEDITED = re.compile(r"(\[Open the report\]\(\S+\))?")


class Experiment:
    def __init__(
        self, client: Client, manifest: Manifest, recorder: Recorder, folder: Path
    ) -> None:
        self._client, self._manifest, self._recorder = client, manifest, recorder
        self._folder, on_server = folder, backend.server_uri() is not None
        self._name = backend.experiment_name(manifest.spec["name"])
        self._id = self._open(on_server)
        store = backend.store_path(folder.parent)
        self._writer = Writer(
            client, self._id, None if on_server or not knows_schema(store) else store
        )
        self._owner = Owner(folder, manifest.spec["name"], on_server)
        self._current: dict[tuple[str, str], Run] = {}  # by dataset and model
        self._earlier = defaultdict[str, list[Run]](list)  # by key
        self._former: set[str] = set()  # the folder's tags before it was moved
        for run in client.runs(self._id, "tags.level = 'model'", deleted_too=True):
            if FOLDER in run.data.tags and self._owns(run):
                self._former.add(run.data.tags[FOLDER])
            if KEY in run.data.tags:
                self._earlier[run.data.tags[KEY]].append(run)

    def _open(self, on_server: bool) -> str:
        found = self._client.get_experiment_by_name(self._name)
        if found is None:
            local = f"{backend.artifact_root(self._folder.parent)}/{digest(self._name)[:12]}"
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return str(
                self._client.create_experiment(self._name, None if on_server else local, tags)
            )
        if found.lifecycle_stage == "deleted":
            self._client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def _owns(self, run: Run) -> bool:
        return self._owner.owns(run.data.tags, self._name)

    def log(self, protocol: Protocol, model: ModelStudy) -> None:
        copies = [
            run
            for run in self._earlier.pop(model.key, [])
            # An earlier version's run names no folder, and goes to the first that has its results.
            if self._owns(run) or FOLDER not in run.data.tags
        ]
        known, *spares = sorted(copies, key=_fitness, reverse=True) or [None]
        for spare in spares:
            self._writer.retire(spare, self._owner.tags)
        record = self._recorder.model(protocol, model)
        record.tags |= self._owner.tags
        run = self._writer.write_model(record, known, self._recorder.every_trial)
        self._current[protocol.name, model.name] = run

    def conclude(self, summary: Summary) -> dict[str, str]:
        """Mark what is current, and attach the report. Returns the links, as `views.save` does."""
        for run in (run for copies in self._earlier.values() for run in copies):
            if self._owns(run):  # first, so that a kill never leaves two that are current
                self._writer.retire(run, self._owner.tags)
        first = summary.recommendations[0]
        holder = self._current[first.dataset, first.model or summary.leaderboard[0].model]
        for names, judgement in judgements(summary).items():
            run = self._current[names]
            tags = self._revision_tags(run, model_run_name(*names), holder) | judgement.tags
            self._writer.update(run, tags, judgement.metrics)
        self._owner.remember_place()
        links = views.save(self._client, self._id, self._owner.tags[FOLDER], self._former)
        self._attach_report(holder)
        return links

    def _revision_tags(self, run: Run, name: str, holder: Run) -> dict[str, str]:
        revision, holder_id = self._manifest.revision, holder.info.run_id
        tags = {"mlflow.runName": name, "current": "yes", "revision": revision}
        tags["report_run"] = holder_id
        if "mlflow.source.git.commit" not in run.data.tags:  # that of its training
            tags["mlflow.source.git.commit"] = self._manifest.commit or ""
        if _UNEDITED.fullmatch(run.data.tags.get(_DESCRIPTION, "")):  # users write here too
            report = f"#/experiments/{self._id}/runs/{holder_id}/artifacts/{revision}/report.html"
            tags[_DESCRIPTION] = f"[Open the report]({report})"
        return tags

    def _attach_report(self, run: Run) -> None:
        revision, every_trial = self._manifest.revision, self._recorder.every_trial
        files = {name: (self._folder / name).read_bytes() for name in ("report.html", "report.md")}
        # Within one revision, a retried fit or a later version of harness changes the report.
        state = digest(revision, files["report.md"].decode(), every_trial)[:8]
        if run.data.tags.get(_ATTACHED) == state:
            return
        files["spec.json"] = as_json(self._manifest.spec)
        if not every_trial:
            files["trials.csv"] = _trial_table(self._folder)
        self._client.attach(run, revision, files)
        self._writer.update(run, {_ATTACHED: state})


def _fitness(run: Run) -> tuple[bool, ...]:
    """Of several copies of one model's results, the fittest is kept as the current one."""
    return not is_deleted(run), run.info.status == "FINISHED", run.data.tags.get("current") == "yes"


def _trial_table(folder: Path) -> bytes:
    """With a column for each knob."""
    trials = pd.read_parquet(folder / "trials.parquet")
    knobs = pd.DataFrame(map(json.loads, trials.pop("params"))).add_prefix("params.")
    return as_csv(trials.join(knobs))
