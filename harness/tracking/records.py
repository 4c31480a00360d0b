"""What MLflow shows: a run for each dataset and model, with folds and their trials below."""

import hashlib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.analysis.averages import COSTS, averages, typical_params
from harness.analysis.summary import Averages
from harness.data.folds import Fold
from harness.seeds import digest
from harness.spec.knobs import KNOBS, Params
from harness.spec.schema import Spec
from harness.study.manifest import Manifest
from harness.study.protocol import Protocol
from harness.study.study import Cell, Failure, ModelStudy, whole

PARENT = "mlflow.parentRunId"
KEY = "harness.key"
_CEILING = {"rounds": "max_rounds"}  # before a fit, it is only the most that the fit may take
_LONGEST_LIST = 4900  # characters; some servers refuse a tag of over 5,000

Series = dict[int, float | None]  # by step


@dataclass(frozen=True)
class LoggedData:
    """A dataset as the input of a run: what it is, and none of its rows."""

    name: str
    fingerprint: str
    context: str
    source: str
    rows: int


@dataclass
class LoggedRun:
    name: str
    tags: dict[str, str]
    params: dict[str, Any]
    metrics: dict[str, float | None] = field(default_factory=dict)
    curves: dict[str, Series] = field(default_factory=dict)
    inputs: list[LoggedData] = field(default_factory=list)
    children: list["LoggedRun"] = field(default_factory=list)
    age: int = 0  # milliseconds before its model's run, which sets its place in the table

    @property
    def status(self) -> str:
        return "FAILED" if "error" in self.tags else "FINISHED"

    def points(self) -> Iterator[tuple[str, int, float]]:
        """Each metric's name, step and value, in order of step."""
        series = {name: {0: value} for name, value in self.metrics.items()} | self.curves
        for name, values in series.items():
            for step, value in values.items():
                if value is not None and math.isfinite(value):
                    yield name, step, float(value)


def lineage(parent_id: str, model_run_id: str) -> dict[str, str]:
    """The tags of a run that lies below another."""
    return {PARENT: parent_id, "model_run": model_run_id}


def model_run_name(dataset: str, model: str) -> str:
    return f"{model} on {dataset}"


class Recorder:
    """Without `every_trial`, only the trials that were trained in full get a run."""

    def __init__(self, manifest: Manifest, protocols: list[Protocol], every_trial: bool) -> None:
        self._manifest, self.every_trial = manifest, every_trial
        entries = Spec.model_validate(manifest.spec).models
        self._flattered = {entry.name for entry in entries if entry.may_have_seen_rows}
        self._splits = {protocol.name: _split(protocol) for protocol in protocols}
        # The UI loads the newest 100 runs at a time. With the models first, then their folds one
        # model after another, and the trials last, a page ends inside one model's folds at most.
        self._first_fold_age, self._trial_age = {}, 1
        for protocol in protocols:
            for model, search in protocol.searches.items():
                self._first_fold_age[protocol.name, model] = self._trial_age
                self._trial_age += len(protocol.folds) + len(search.sweep)

    def model(self, protocol: Protocol, model: ModelStudy) -> LoggedRun:
        """Every model has the same keys, so that they line up in the table and the compare view."""
        search, metric = protocol.searches[model.name], protocol.metric.name
        features = protocol.features[model.name]
        params = {"dataset": protocol.name, "model": model.name, "trials": search.trials}
        params |= {"rows": len(protocol.rows), "seed": self._manifest.spec["seed"]}
        params |= {"n_features": len(features), "features": _listed(features)}
        tags = self._tags(protocol, "model") | _tuned_on(protocol, model.name)
        tags |= {
            KEY: model.key,
            "data_fingerprint": self._manifest.data[protocol.name].training,
            # A tag, because a parameter cannot change, and this can while the results stay.
            "dropped_features": _listed(_unused(protocol, model.name)),
            "mlflow.source.name": Path(self._manifest.spec_file).name,
        }
        record = LoggedRun(model_run_name(protocol.name, model.name), tags, params)
        record.inputs = self._inputs(protocol)
        # The folds flatter a model that may have seen their rows, and it would top their view.
        scored = (
            [] if model.name in self._flattered else zip(protocol.folds, model.cells, strict=True)
        )
        record.children = [self._fold(protocol, model.name, fold, cell) for fold, cell in scored]
        if model.failures:
            record.tags["error"] = model.failures[0].error
        else:
            unset = {knob: "default" if knob in search.defaults else "n/a" for knob in KNOBS}
            record.params = _with_settings(params, unset | typical_params(model.finished))
            record.metrics = _metrics(averages(model.finished, metric), metric)
            if record.children:
                record.curves = _curves(model.finished[0]) | _by_fold(model.finished, metric)
            if model.holdout:
                record.metrics[f"holdout_{metric}"] = model.holdout.scores[metric]
            if model.sweep:
                swept = self._manifest.spec["sweep"]["over"]
                record.children += self._sweep(protocol, model, swept)
                record.tags["sweep"] = _CEILING.get(swept, swept)
        for age, child in enumerate(
            record.children, self._first_fold_age[protocol.name, model.name]
        ):
            child.age = age
        return record

    def _tags(self, protocol: Protocol, level: str) -> dict[str, str]:
        tags = {"level": level, "split": self._splits[protocol.name]}
        return tags | ({} if level == "model" else {"revision": self._manifest.revision})

    def _inputs(self, protocol: Protocol) -> list[LoggedData]:
        name, source = protocol.name, protocol.about.source
        fingerprints = self._manifest.data[name]
        inputs = [LoggedData(name, fingerprints.training, "training", source, len(protocol.rows))]
        if protocol.holdout and (held := fingerprints.holdout):
            if protocol.holdout_start:  # it is a file of its own
                entry = next(
                    each for each in self._manifest.spec["datasets"] if each["name"] == name
                )
                source = Path(entry["holdout"]).name
            inputs += [
                LoggedData(f"{name} holdout", held, "holdout", source, len(protocol.holdout))
            ]
        return inputs

    def _fold(self, protocol: Protocol, model: str, fold: Fold, cell: Cell | Failure) -> LoggedRun:
        place = _place(protocol, model, fold.repeat, fold.index)
        name = f"{model}, repeat {fold.repeat}, fold {fold.index}"
        tuned_on = _tuned_on(protocol, model)
        record = LoggedRun(name, self._tags(protocol, "fold") | tuned_on, place)
        if isinstance(cell, Failure):
            record.tags["error"] = cell.error
            return record
        record.params = _with_settings(place, cell.params)
        record.metrics = {**cell.scores, **{name: cell.cost(name) for name in COSTS}}
        record.metrics["shared_tune_seconds"] = cell.timing.shared_tune_seconds
        record.curves, metric = _curves(cell), cell.search.metric
        record.children = [
            LoggedRun(
                f"trial {trial.trial} ({'chosen' if trial.chosen else trial.state})",
                self._tags(protocol, "trial") | tuned_on,
                _with_settings(
                    place | {"trial": trial.trial},
                    _trial_settings(trial.params, trial.screening_params),
                ),
                {f"screening_{metric}": trial.screening_score, f"inner_{metric}": trial.score},
                age=self._trial_age + trial.trial,
            )
            for trial in (cell.search.trials if protocol.searches[model].trials else [])
            if self.every_trial or trial.chosen or trial.state == "complete"
        ]
        return record

    def _sweep(self, protocol: Protocol, model: ModelStudy, swept: str) -> Iterator[LoggedRun]:
        metric = protocol.metric.name
        for point in model.sweep:
            place, cells = _place(protocol, model.name, "all", "all"), whole(point.cells)
            yield LoggedRun(
                f"{model.name}, {swept} {point.value}",
                self._tags(protocol, "sweep"),
                _with_settings(place, _as_ceiling({swept: point.value})),
                _metrics(averages(cells, metric), metric),
                _by_fold(cells, metric),
            )


def _split(protocol: Protocol) -> str:
    """Runs that share it were scored on the same targets, in the same folds, by the same metric."""
    hashed = hashlib.sha256(protocol.rows.y.tobytes())
    for fold in protocol.folds:
        hashed.update(fold.test.tobytes())
    return digest(protocol.name, protocol.metric.name, hashed.hexdigest())[:8]


def _unused(protocol: Protocol, model: str) -> list[str]:
    """The columns that were dropped, and the features that only other models learn from."""
    learners = [name for name, about in protocol.about.models.items() if about.learns]
    used = set(protocol.features[model])
    others = [feature for name in learners for feature in protocol.features[name]]
    return [name for name in dict.fromkeys(protocol.dropped + others) if name not in used]


def _listed(names: list[str]) -> str:
    text = ", ".join(names) or "none"
    if len(text) > _LONGEST_LIST:
        return f"{text[:_LONGEST_LIST]}... ({len(names):,} in all, with hash {digest(names)[:8]})"
    return text


def _place(protocol: Protocol, model: str, repeat: int | str, fold: int | str) -> dict[str, Any]:
    return {"dataset": protocol.name, "model": model, "repeat": repeat, "fold": fold}


def _metrics(means: Averages, metric: str) -> dict[str, float | None]:
    costs = {name: getattr(means, name) for name in (*COSTS, "shared_tune_seconds")}
    return means.scores | costs | {f"{metric}_std": means.std}


def _curves(cell: Cell) -> dict[str, Series]:
    if not (curves := cell.search.curves):
        return {}
    return {
        f"{part}_{cell.search.metric}": dict(zip(curves.rounds, scores, strict=True))
        for part, scores in (("train", curves.train), ("validation", curves.validation))
    }


def _by_fold(cells: list[Cell], metric: str) -> dict[str, Series]:
    return {f"{metric}_by_fold": {step: cell.scores[metric] for step, cell in enumerate(cells)}}


def _tuned_on(protocol: Protocol, model: str) -> dict[str, str]:
    """Whose scores and curves those of the inner folds are."""
    return {"tuned_on": protocol.about.models[model].surrogate or "the model itself"}


def _trial_settings(params: Params, screening_params: Params | None) -> dict[str, Any]:
    """Those of its last run. If its screening had others, they follow under a prefix."""
    last, screened = _as_ceiling(params), _as_ceiling(screening_params or {})
    return last | {
        f"screening_{name}": value
        for name, value in screened.items()
        if name not in last or last[name] != value
    }


def _as_ceiling(settings: dict[str, Any]) -> dict[str, Any]:
    return {_CEILING.get(name, name): value for name, value in settings.items()}


def _with_settings(params: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """`rounds` is left out: it is a metric, so that it can be sorted and charted."""
    shown = dict(params)
    for name, value in settings.items():
        if name != "rounds" and not (name == "max_rounds" and value is None):
            key = f"model.{name}" if name in params else re.sub(r"[^\w.-]", "_", name)
            shown[key] = float(f"{value:.4g}") if isinstance(value, float) else value
    return shown
