"""What MLflow shows: a run for each dataset and model, with folds and their trials below."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.analysis.diagnostics import typical_params
from harness.analysis.evidence import COSTS
from harness.runner.plan import Comparison, Entry, Job, Plan
from harness.spec.knobs import KNOBS
from harness.store.run import Run

PARENT = "mlflow.parentRunId"


@dataclass
class Record:
    name: str
    level: str
    params: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
    curves: dict[str, dict[int, float | None]] = field(default_factory=dict)
    children: list["Record"] = field(default_factory=list)
    error: str | None = None

    @property
    def status(self) -> str:
        return "FAILED" if self.error else "FINISHED"

    @property
    def tags(self) -> dict[str, str]:
        return {"level": self.level} | ({"error": self.error} if self.error else {})

    def start_time(self, began: int) -> int:
        """The UI loads the newest 100 runs, so folds and trials must not be newer than models."""
        return began - {"model": 0, "trial": 2}.get(self.level, 1)

    def points(self) -> Iterator[tuple[str, int, float]]:
        """Each metric's name, step and value, in order of step."""
        series = {name: {0: value} for name, value in self.metrics.items()} | self.curves
        for name, values in series.items():
            for step, value in values.items():
                if value is not None and math.isfinite(value):
                    yield name, step, float(value)


def table_view(plan: Plan) -> dict[str, Any]:
    """The columns of the runs table."""
    metrics = sorted({comparison.metric.name for comparison in plan.comparisons.values()})
    shown = [*metrics, *(f"{name}_std" for name in metrics), "rounds", "fit_seconds"]
    columns = [f"metrics.`{name}`" for name in shown] + ["params.`dataset`", "params.`model`"]
    return {"selectedColumns": columns}


def model_record(run: Run, comparison: Comparison, entry: Entry) -> Record:
    """Every model has the same keys, so that they line up in the table and the compare view."""
    record = Record(f"{entry.name} on {comparison.name}", "model")
    record.params = {"dataset": comparison.name, "model": entry.name, "trials": entry.config.trials}
    record.children = [_fold_record(run, job) for job in entry.cells]
    if not run.ok(comparison.jobs_of(entry)):
        record.error = next(
            filter(None, (run.outcomes[j.key].error for j in comparison.jobs_of(entry)))
        )
        return record
    unset = {knob: "default" if knob in entry.config.adapter.defaults else "n/a" for knob in KNOBS}
    typical = typical_params([run.values(job)["params"] for job in entry.cells])
    record.params |= _shown(unset | typical)
    record.metrics = _means(run, entry.cells, comparison.metric.name)
    holdout, predictions = comparison.prepared.holdout, run.holdout_predictions(comparison, entry)
    if holdout and predictions is not None:
        score = comparison.metric(holdout.y, predictions, holdout.weights)
        record.metrics[f"holdout_{comparison.metric.name}"] = score
    for value, cells in entry.sweep.items():
        over = run.plan.spec.sweep.over if run.plan.spec.sweep else ""
        means = _means(run, cells, comparison.metric.name)
        record.children.append(
            Record(f"{entry.name}, {over} {value}", "sweep", _shown({over: value}), means)
        )
    return record


def _means(run: Run, cells: list[Job], metric: str) -> dict[str, float]:
    rows = [_figures(run, job) for job in cells]
    means = {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
    return means | {f"{metric}_std": float(np.std([row[metric] for row in rows], ddof=1))}


def _figures(run: Run, job: Job) -> dict[str, float]:
    return run.scores(job) | {name: run.costs(job)[name] for name in COSTS}


def _fold_record(run: Run, job: Job) -> Record:
    record = Record(f"{job.model}, repeat {job.repeat}, fold {job.fold}", "fold", job.names)
    if not run.ok([job]):
        record.error = run.outcomes[job.key].error
        return record
    values = run.values(job)
    metric = values["tuned_on"]
    record.params |= _shown(values["params"])
    record.metrics = _figures(run, job)
    if curves := values["curves"]:
        for part in ("train", "validation"):
            record.curves[f"{part}_{metric}"] = dict(
                zip(curves["rounds"], curves[part], strict=True)
            )
    for trial in values["trials"] if job.task.config.trials else []:
        state = "chosen" if trial["chosen"] else trial["state"]
        scores = {
            f"screening_{metric}": trial["screening_score"],
            f"inner_{metric}": trial["score"],
        }
        params = _shown(trial["params"] | {"max_rounds": trial["params"].get("rounds")})
        record.children.append(Record(f"trial {trial['trial']} ({state})", "trial", params, scores))
    return record


def _shown(params: dict[str, Any]) -> dict[str, Any]:
    """`rounds` is a metric, so that it can be sorted and charted."""
    return {
        re.sub(r"[^\w.-]", "_", name): float(f"{value:.4g}") if isinstance(value, float) else value
        for name, value in params.items()
        if name != "rounds" and not (name == "max_rounds" and value is None)
    }
