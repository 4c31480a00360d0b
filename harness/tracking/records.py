"""What MLflow shows: a run for each dataset and model, with folds and their trials below."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from harness.analysis.averages import COSTS, averages, typical_params
from harness.analysis.summary import Averages
from harness.data.folds import Fold
from harness.spec.knobs import KNOBS
from harness.study.protocol import Protocol
from harness.study.study import Cell, Failure, ModelStudy, whole

PARENT = "mlflow.parentRunId"


@dataclass
class LoggedRun:
    name: str
    level: str
    params: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
    curves: dict[str, dict[int, float | None]] = field(default_factory=dict)
    children: list["LoggedRun"] = field(default_factory=list)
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


def table_view(protocols: list[Protocol]) -> dict[str, Any]:
    """The columns of the runs table."""
    metrics = sorted({protocol.metric.name for protocol in protocols})
    shown = [*metrics, *(f"{name}_std" for name in metrics), "rounds", "fit_seconds"]
    columns = [f"metrics.`{name}`" for name in shown] + ["params.`dataset`", "params.`model`"]
    return {"selectedColumns": columns}


def model_record(protocol: Protocol, model: ModelStudy, swept: str) -> LoggedRun:
    """Every model has the same keys, so that they line up in the table and the compare view."""
    search, metric = protocol.searches[model.name], protocol.metric.name
    record = LoggedRun(f"{model.name} on {protocol.name}", "model")
    record.params = {"dataset": protocol.name, "model": model.name, "trials": search.trials}
    record.children = [
        _fold_record(protocol, model.name, fold, cell)
        for fold, cell in zip(protocol.folds, model.cells, strict=True)
    ]
    if model.failures:
        record.error = model.failures[0].error
        return record
    unset = {knob: "default" if knob in search.defaults else "n/a" for knob in KNOBS}
    record.params |= _shown(unset | typical_params(model.finished))
    record.metrics = _metrics(averages(model.finished, metric), metric)
    if model.holdout:
        record.metrics[f"holdout_{metric}"] = model.holdout.scores[metric]
    for point in model.sweep:
        name, means = f"{model.name}, {swept} {point.value}", averages(whole(point.cells), metric)
        record.children.append(
            LoggedRun(name, "sweep", _shown({swept: point.value}), _metrics(means, metric))
        )
    return record


def _metrics(means: Averages, metric: str) -> dict[str, float | None]:
    costs = {name: getattr(means, name) for name in COSTS}
    return means.scores | costs | {f"{metric}_std": means.std}


def _fold_record(protocol: Protocol, model: str, fold: Fold, cell: Cell | Failure) -> LoggedRun:
    record = LoggedRun(f"{model}, repeat {fold.repeat}, fold {fold.index}", "fold")
    record.params = {
        "dataset": protocol.name,
        "model": model,
        "repeat": fold.repeat,
        "fold": fold.index,
    }
    if isinstance(cell, Failure):
        record.error = cell.error
        return record
    metric = cell.search.metric
    record.params |= _shown(cell.params)
    record.metrics = cell.scores | {name: cell.cost(name) for name in COSTS}
    if curves := cell.search.curves:
        for part, scores in (("train", curves.train), ("validation", curves.validation)):
            record.curves[f"{part}_{metric}"] = dict(zip(curves.rounds, scores, strict=True))
    for trial in cell.search.trials if protocol.searches[model].trials else []:
        name = f"trial {trial.trial} ({'chosen' if trial.chosen else trial.state})"
        params = _shown(trial.params | {"max_rounds": trial.params.get("rounds")})
        metrics = {f"screening_{metric}": trial.screening_score, f"inner_{metric}": trial.score}
        record.children.append(LoggedRun(name, "trial", params, metrics))
    return record


def _shown(params: dict[str, Any]) -> dict[str, Any]:
    """`rounds` is a metric, so that it can be sorted and charted."""
    return {
        re.sub(r"[^\w.-]", "_", name): float(f"{value:.4g}") if isinstance(value, float) else value
        for name, value in params.items()
        if name != "rounds" and not (name == "max_rounds" and value is None)
    }
