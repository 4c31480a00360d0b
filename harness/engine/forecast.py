"""Roughly how long jobs take: to start the longest first, and to say what a run will cost."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.dataset import Dataset
from harness.engine.final import Package
from harness.engine.gap import TraceGap
from harness.engine.jobs import Job, Outline
from harness.engine.plan import Plan, plan_gap
from harness.engine.probes import Probe
from harness.engine.task import Task
from harness.engine.training import Encode, InnerProtocol, Predict, Screen, Tune
from harness.models.base import Cost, Sample, Setup
from harness.models.pipeline import ModelConfig
from harness.search.pacing import highest, is_paced, pilot_distance, rate_for
from harness.search.screening import n_kept

_PILOT, _PILOT_ROWS = ModelConfig("scratch_gbm"), 8000
_USUAL_DISTANCE = 10.0  # rate x rounds, where no pilot has measured it
# In seconds, on the machine that the adapters' costs were measured on.
_YARDSTICK, _START_AND_REPORT, _EACH_CELL, _EACH_TRIAL, _EXPLAINING = 0.06, 6.0, 0.05, 0.012, 0.15


def job_seconds(job: Job) -> float:
    """From the size of its data alone. A shared screening is left out."""
    size = _Size(job.outline, _USUAL_DISTANCE)
    return sum(size.seconds(task) for task in job.tasks if not task.awaited) or _EACH_CELL


def run_seconds(plan: Plan, workers: int) -> float:
    """For a first run on this machine. It takes a quick fit of the scratch GBM on each dataset."""
    work = longest = 0.0
    for dataset in plan.inputs:
        models = plan.models_on(dataset.name)
        jobs = [job for model in models for job in model.jobs]
        if len(models) > 1 and plan.spec.explain.importance_rows != 0:  # one pair stands for any
            jobs += plan_gap(models[0], models[-1]).jobs
        distance = _USUAL_DISTANCE
        if any(job.config.early_stopping for job in jobs):
            data = plan.datasets.read(dataset.name)[dataset.data.fingerprint]
            distance = _distance(data, models[0].cells[0].predict.fit.tune.inner)
        seconds = {
            task.key: _Size(job.outline, distance).seconds(task)
            for job in jobs
            for task in job.tasks
        }
        work += sum(seconds.values())
        longest = max(longest, *(_total(seconds, job.tasks) for job in jobs))
    return _slowness() * (_START_AND_REPORT + max(work / workers, longest))


def _total(seconds: dict[str, float], tasks: Iterable[Task[Any]]) -> float:
    return sum(seconds[task.key] for task in tasks)


def _distance(data: Dataset, inner: InnerProtocol) -> float:
    """How far boosting goes on this data, which decides the rounds and so most of the time."""
    rows = np.sort(np.random.default_rng(0).permutation(len(data))[:_PILOT_ROWS])
    return pilot_distance(inner.folds(data.take(rows), _PILOT, seed=0), 0.2, ceiling=200)


def _slowness() -> float:
    """How many times as long as the reference machine this one takes over a small, fixed fit."""
    X = np.random.default_rng(0).random((4000, 20), np.float32)
    setup = Setup(_PILOT.kind, 0, _PILOT.adapter.defaults | {"rounds": 100})
    times = []
    for _ in range(3):
        started = time.process_time()
        _PILOT.adapter(setup).fit(Sample(X, X.sum(axis=1, dtype=float), None))
        times.append(time.process_time() - started)
    return min(times) / _YARDSTICK


@dataclass(frozen=True)
class _Size:
    data: Outline
    distance: float

    def seconds(self, task: Task[Any]) -> float:
        match task:
            case Screen():
                return self._screening(task.encode, task.inner)
            case Tune():
                own = 0.0 if task.screen else self._screening(task.encode, task.inner)
                return own + self._finishing(task.encode, task.inner)
            case Predict() | Package():
                encode = task.fit.encode
                return _EACH_CELL + self._fit(encode, encode.config.adapter.cost, share=1.0)
            case Probe():
                return _EXPLAINING
            case TraceGap():
                return 5 * _EXPLAINING
        return 0.0

    def _screening(self, encode: Encode, inner: InnerProtocol) -> float:
        config = encode.config
        share = 1.0 if config.exact else self._low_fidelity(config) / inner.n_folds
        return config.trials * (_EACH_TRIAL + share * self._on_inner_folds(encode, inner))

    def _finishing(self, encode: Encode, inner: InnerProtocol) -> float:
        config = encode.config
        if config.exact or not (config.trials or config.early_stopping):
            return 0.0
        full_runs = 1.0 if config.adapter.boosted else 1.5 * config.has_rounds
        runs = full_runs + n_kept(config.trials) * self._low_fidelity(config)
        return runs * self._on_inner_folds(encode, inner)

    def _low_fidelity(self, config: ModelConfig) -> float:
        """The share of a full run's time that a screened trial takes."""
        return 0.25 if config.adapter.boosted else 0.12 if config.has_rounds else 1.0

    def _on_inner_folds(self, encode: Encode, inner: InnerProtocol) -> float:
        config = encode.config
        cost = (config.surrogate or config.adapter).cost
        past_the_best = 1.3 if config.early_stopping else 1.0
        return past_the_best * inner.n_folds * self._fit(encode, cost, 1 - 1 / inner.n_folds)

    def _fit(self, encode: Encode, cost: Cost, share: float) -> float:
        """`share` is of the outer fold's training rows."""
        rows, config = encode.rows, encode.config
        share *= (1 - 1 / rows.fold.n_folds if rows.fold else 1) * (0.5 if rows.half else 1)
        n_classes = len(self.data.labels)
        trees = self._rounds(config) * (
            n_classes if config.adapter.boosted and n_classes > 2 else 1
        )
        return trees * (cost.each_tree + cost.each_value * share * self.data.n_values)

    def _rounds(self, config: ModelConfig) -> float:
        if not config.has_rounds:
            return 1.0
        ceiling = highest("rounds", config)
        if not config.early_stopping:
            return float(ceiling)
        rate = (config.adapter.defaults | config.fixed)["learning_rate"]
        if config.trials and is_paced(config):
            rate = max(0.01, rate_for(self.distance, ceiling))
        return float(min(ceiling, max(20, self.distance / rate)))
