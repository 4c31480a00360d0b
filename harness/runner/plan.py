"""Check a spec against its data, and lay out every task, before anything is trained."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from harness.data.dataset import Dataset
from harness.data.folds import make_folds
from harness.data.prepare import Prepared, prepare
from harness.errors import InputError
from harness.metrics import DEFAULT_METRIC, METRIC_OF_LOSS, Metric, get_metric, standard_metrics
from harness.models.pipeline import ModelConfig
from harness.models.predictor import Interface
from harness.models.team_code import TeamModules
from harness.runner.feasibility import (
    DATA_SWEEPS,
    check_folds,
    check_size,
    check_spoiling,
    check_sweep,
    small_classes,
)
from harness.runner.keys import Environment, environment, task_key
from harness.runner.tasks import CellTask, FinalTask, Fold, HalvesTask, Task
from harness.search.space import checked_space, resolve
from harness.seeds import seed_for
from harness.spec.document import Document
from harness.spec.knobs import Params
from harness.spec.schema import ModelSpec, Spec

SMALL_DATA_ROWS, SMALL_DATA_REPEATS = 10_000, 3
_IMPORTANCE_PREDICTIONS = 4000  # a cell's default budget, shared among its features


@dataclass(frozen=True)
class Job:
    """A task, with the names that the user knows it by."""

    dataset: str
    model: str
    task: Task
    key: str
    repeat: int = 0
    fold: int = 0

    @property
    def names(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset,
            "model": self.model,
            "repeat": self.repeat,
            "fold": self.fold,
        }

    def __str__(self) -> str:
        place = f"repeat {self.repeat}, fold {self.fold}"
        return (
            f"{self.dataset} / {self.model} / "
            f"{'final model' if isinstance(self.task, FinalTask) else place}"
        )


@dataclass
class Entry:
    """One model on one dataset."""

    name: str
    config: ModelConfig
    notes: list[str]
    cells: list[Job]
    final: Job
    sweep: dict[Any, list[Job]] = field(default_factory=dict)
    halves: list[Job] = field(default_factory=list)  # known once the cells are tuned


@dataclass
class Comparison:
    """All models on one dataset."""

    prepared: Prepared
    metric: Metric
    metrics: dict[str, Metric]
    repeats: int
    sizes: list[tuple[int, int]]  # training and test rows, by repeat and fold
    entries: dict[str, Entry] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.prepared.spec.name

    def jobs_of(self, entry: Entry) -> list[Job]:
        swept = [job for cells in entry.sweep.values() for job in cells]
        return entry.cells + swept + ([entry.final] if self.prepared.holdout else [])


class Plan:
    def __init__(self, spec: Spec, document: Document) -> None:
        self.spec, self.document = spec, document
        self.datasets: dict[str, Dataset] = {}  # by fingerprint
        self.environments: dict[str, Environment] = {}  # by kind of model
        has_team = any(":" in model.kind for model in spec.models)
        self.modules = TeamModules(document.folder) if has_team else nullcontext()
        with document.blame("search", "space"):
            checked_space(spec.search.space)
        with document.blame("sweep"):
            check_sweep(spec.sweep)
        with document.blame():
            check_size(spec)
        self.comparisons = {d.name: self._compare(index) for index, d in enumerate(spec.datasets)}
        if spec.margin and len({each.metric.name for each in self.comparisons.values()}) > 1:
            with document.blame("margin"):
                raise InputError("one margin cannot serve datasets with different metrics.")

    def entries(self) -> Iterator[tuple[Comparison, Entry]]:
        """In the order of the result files, which does not depend on the spec's."""
        for _, comparison in sorted(self.comparisons.items()):
            for _, entry in sorted(comparison.entries.items()):
                yield comparison, entry

    def jobs(self) -> list[Job]:
        return [job for comparison, entry in self.entries() for job in comparison.jobs_of(entry)]

    def halves(self, cell: Job, params: Params) -> Job:
        task, pairs = cell.task, self.spec.explain.bias_variance
        assert isinstance(task, CellTask)
        halves = HalvesTask(
            data=task.data,
            config=task.config,
            seed=task.seed,
            fold=task.fold,
            params=params,
            pairs=pairs,
        )
        return self._job(cell.dataset, cell.model, halves, cell.repeat, cell.fold)

    def check_devices(self) -> None:
        """For runs on this machine; a cluster's workers check for themselves."""
        for index, model in enumerate(self.spec.models):
            if model.device == "cuda":
                with self.document.blame("models", index):
                    ModelConfig(model.kind).adapter.check_device()

    def _compare(self, index: int) -> Comparison:
        spec, dataset = self.spec, self.spec.datasets[index]
        with self.document.blame("datasets", index):
            scores = [model.column for model in spec.models if model.column]
            prepared = prepare(dataset, self.document.folder, scores)
        data = prepared.data
        with self.document.blame(*(("datasets", index) if dataset.metric else ())):
            name = dataset.metric or spec.metric or DEFAULT_METRIC[data.task]
            metric = get_metric(name, data.task, spec.quantile)
        wants_repeats = spec.claims and len(data) < SMALL_DATA_ROWS
        repeats = spec.cv.repeats or (SMALL_DATA_REPEATS if wants_repeats else 1)
        repeats = repeats if data.times is None else 1  # periods cannot be reshuffled
        sizes = []
        with self.document.blame("datasets", index):
            for repeat in range(repeats):
                splits = make_folds(data, spec.cv.folds, self._fold_seed(dataset.name, repeat))
                check_folds(data, splits, metric, spec.cv.inner_folds)
                sizes += [(len(train), len(test)) for train, test in splits]
        prepared.remarks.extend(small_classes(data, spec.cv.folds))
        comparison = Comparison(prepared, metric, {}, repeats, sizes)
        for position, model in enumerate(spec.models):
            with self.document.blame("models", position), self.modules:
                comparison.entries[model.name] = self._entry(comparison, model)
        configs = [
            job.task.config for e in comparison.entries.values() for job in comparison.jobs_of(e)
        ]
        special = [METRIC_OF_LOSS.get(config.fixed.get("loss", "")) for config in configs]
        names = [name, *standard_metrics(data.task), *sorted(set(filter(None, special)))]
        comparison.metrics = {name: get_metric(name, data.task, spec.quantile) for name in names}
        return comparison

    def _entry(self, comparison: Comparison, model: ModelSpec) -> Entry:
        spec, prepared, name = self.spec, comparison.prepared, comparison.name
        config, notes = resolve(model, spec, prepared)
        if model.kind not in self.environments:
            self.environments[model.kind] = environment(model.kind)
        data = rows_for(model, prepared, prepared.data)
        if prepared.holdout:
            rows_for(model, prepared, prepared.holdout)  # refuse gaps now, not after training
        self.datasets[data.fingerprint] = data
        shared: dict[str, Any] = {
            "data": data.fingerprint,
            "metric": comparison.metric.name,
            "quantile": spec.quantile,
            "inner_folds": spec.cv.inner_folds,
        }
        importance_rows = spec.explain.importance_rows
        if importance_rows is None:
            importance_rows = max(30, _IMPORTANCE_PREDICTIONS // data.features.shape[1])

        def cells(config: ModelConfig, probed: bool, **changes: Any) -> list[Job]:
            jobs = []
            for repeat, fold in np.ndindex(comparison.repeats, spec.cv.folds):
                task = CellTask(
                    config=config,
                    seed=seed_for(spec.seed, name, repeat, fold),
                    fold=Fold(spec.cv.folds, self._fold_seed(name, repeat), fold),
                    importance_rows=importance_rows if probed and repeat == 0 else 0,
                    **shared | changes,
                )
                jobs.append(self._job(name, model.name, task, repeat, fold))
            return jobs

        interface = Interface.of(prepared, data)
        final = FinalTask(
            config=config, seed=seed_for(spec.seed, name, "final"), interface=interface, **shared
        )
        entry = Entry(
            model.name, config, notes, cells(config, True), self._job(name, model.name, final)
        )
        sweep = spec.sweep
        if sweep is None or model.name not in (sweep.models or [model.name]):
            return entry
        for value in sweep.values:
            if sweep.over in DATA_SWEEPS:
                check_spoiling(sweep.over, float(value or 0), config, min(comparison.sizes)[0])
                entry.sweep[value] = cells(config, False, **{sweep.over: float(value or 0)})
            elif sweep.models or sweep.over in config.adapter.defaults:
                swept, _ = resolve(_holding(model, sweep.over, value), spec, prepared)
                entry.sweep[value] = cells(swept, False)
        return entry

    def _job(self, dataset: str, model: str, task: Task, repeat: int = 0, fold: int = 0) -> Job:
        key = task_key(task, self.environments[task.config.kind])
        return Job(dataset, model, task, key, repeat, fold)

    def _fold_seed(self, dataset: str, repeat: int) -> int:
        return seed_for(self.spec.seed, dataset, "outer", repeat)


def _holding(model: ModelSpec, knob: str, value: Any) -> ModelSpec:
    """The model with one knob fixed."""
    if not model.space:
        return model.model_copy(update={"params": model.params | {knob: value}})
    # Taking the knob out of its own space could empty it, which would bring the default one back.
    params = {name: given for name, given in model.params.items() if name != knob}
    return model.model_copy(update={"params": params, "space": model.space | {knob: [value]}})


def rows_for(model: ModelSpec, prepared: Prepared, data: Dataset) -> Dataset:
    """The data as a model sees it. An incumbent sees its own scores, and nothing else."""
    if model.column is None:
        return data
    scores = prepared.context[[model.column]].iloc[data.rows].reset_index(drop=True)
    if data.task == "multiclass":
        raise InputError("one column of scores cannot stand for more than two classes.", "column")
    if scores[model.column].dtype.kind != "f" or not np.isfinite(scores).all(axis=None):
        raise InputError(
            f"'{model.column}' must hold a finite number in every row, the holdout's too.", "column"
        )
    return replace(data, features=scores)
