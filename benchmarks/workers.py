"""Estimate a finished run's time on other numbers of workers, and say what limits each.

The run's jobs go through harness's own scheduler again, but to workers that only move a clock on by
each task's stored time. The parts that no worker can take are timed here, on this machine.
"""

import argparse
import heapq
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from statistics import fmean

import joblib

from harness.analysis.summarising import summarise
from harness.commands.console import make_console
from harness.commands.loading import Loaded, load
from harness.commands.report import judged_files
from harness.commands.training import Trainer
from harness.engine.cache import Cache
from harness.engine.jobs import Batch, Outcome
from harness.engine.plan import CellPlan, GapPlan, ModelPlan, plan_gap
from harness.engine.scheduler import Scheduler
from harness.engine.worker import Worker
from harness.models.pipeline import ModelConfig
from harness.study.folder import STUDY_FILE, publish
from harness.study.origin import recorded_spec, spec_file
from harness.study.study import ModelStudy, Study, Timing, TracedGap
from harness.study.tables import table_files
from harness.tracking import tracker

Seconds = dict[str, float]


@dataclass(frozen=True)
class Costs:
    """In seconds."""

    tasks: Seconds  # by key
    start: float  # importing harness, and reading and checking every dataset
    second_read: Seconds  # by dataset; nothing for those that stay in memory
    worker_start: float
    warm_up: Seconds  # by kind of model, once in each worker
    in_worker: float  # for each batch, beside its tasks
    in_parent: float  # for each batch
    report: float
    log_start: float
    log: float


def cell_seconds(plan: CellPlan, timing: Timing) -> Seconds:
    tune, shared = plan.predict.fit.tune, timing.shared_tune_seconds
    parts = [
        (tune.screen, shared),
        (tune, timing.tune_seconds - shared),
        (plan.predict, timing.fit_seconds + timing.predict_seconds),
        (plan.probe, timing.explain_seconds),
        (plan.on_training, timing.predict_seconds),
    ]
    return {task.key: seconds for task, seconds in parts if task}


def half_refit_seconds(timing: Timing) -> float:
    return timing.fit_seconds / 2 + timing.predict_seconds


def model_seconds(plan: ModelPlan, model: ModelStudy) -> Seconds:
    """Refits on halves and final models have no stored times, so theirs follow from the cells'."""
    timings = [cell.timing for cell in model.cells]
    cells = [*zip(plan.cells, timings, strict=True)]
    cells += zip(plan.untuned, model.untuned_timings, strict=False)
    for point in model.sweep:
        cells += zip(plan.sweep[point.value], (cell.timing for cell in point.cells), strict=True)
    found = {key: each for cell in cells for key, each in cell_seconds(*cell).items()}
    for halves, timing in zip(plan.halves, timings, strict=False):
        found |= {task.key: half_refit_seconds(timing) for task in halves.job.tasks}
    growth = plan.model.data.n_rows / fmean(cell.n_train for cell in model.cells)
    for place, task in enumerate(plan.final.job.tasks):  # as in a cell: screen, tune, fit
        found[task.key] = growth * fmean(found[cell.job.tasks[place].key] for cell in plan.cells)
    return found


def gap_seconds(plan: GapPlan, gap: TracedGap, models: dict[str, ModelStudy]) -> Seconds:
    refits = {
        job.tasks[0].key: half_refit_seconds(models[job.model].cells[job.fold].timing)
        for job in plan.jobs[:-1]
    }
    return refits | {plan.trace.key: gap.trace.seconds}


def task_graph(loaded: Loaded, study: Study) -> tuple[dict[str, list[list]], Seconds]:
    """Each dataset's stages of jobs, and each task's time."""
    stages, seconds = {}, {}
    for dataset in study.by_name:
        name, gap = dataset.protocol.name, dataset.gap
        plans = {each.model.name: each for each in loaded.plan.models_on(name)}
        stages[name] = [[job for each in plans.values() for job in each.jobs]]
        for model, own in plans.items():
            seconds |= model_seconds(own, dataset.models[model])
        if gap:
            planned = plan_gap(plans[gap.winner], plans[gap.loser])
            stages[name].append(planned.jobs)
            seconds |= gap_seconds(planned, gap, dataset.models)
    return stages, seconds


class Simulated:
    """An executor, and a store of datasets, on a clock that only pretends."""

    def __init__(self, workers: int, costs: Costs) -> None:
        self.now = self.busy = self.parent_busy = 0.0  # `now` is the parent's time
        self._workers, self._costs, self._order = workers, costs, count()
        self._idle: list[set[str]] = [set() for _ in range(workers)]  # the kinds that each has run
        self._waiting, self._running, self._ended = [], [], deque()

    def take(self, dataset):
        self._spend(self._costs.second_read[dataset])

    def n_workers(self):
        return self._workers

    def hold(self, *_):
        pass

    release = close = hold

    def submit(self, batch, rank):
        heapq.heappush(self._waiting, (rank, batch))
        self._start(self.now)

    def has_outcome(self):
        return bool(self._ended)

    def next_outcome(self):
        if not self._ended:
            self.now = self._running[0][0]
        self._spend(self._costs.in_parent)
        batch = self._ended.popleft()
        return batch, Outcome({task.key: True for task in batch.tasks})

    def _spend(self, seconds):
        """The workers go on while the parent is busy."""
        self.now, self.parent_busy = self.now + seconds, self.parent_busy + seconds
        while self._running and self._running[0][0] <= self.now:
            end, _, batch, worker = heapq.heappop(self._running)
            self._ended.append(batch)
            self._idle.append(worker)
            self._start(end)

    def _start(self, moment):
        if not (self._idle and self._waiting):
            return
        (_, batch), worker, costs = heapq.heappop(self._waiting), self._idle.pop(), self._costs
        work = costs.in_worker + sum(costs.tasks.get(task.key, 0) for task in batch.tasks)
        delay = 0 if worker else costs.worker_start
        delay += 0 if batch.config.kind in worker else costs.warm_up[batch.config.kind]
        worker.add(batch.config.kind)
        self.busy += work
        heapq.heappush(self._running, (moment + delay + work, next(self._order), batch, worker))


def simulate(loaded: Loaded, stages: dict, costs: Costs, workers: int) -> tuple[Simulated, float]:
    """Also returns how long MLflow's log goes on after training."""
    cluster, ends = Simulated(workers, costs), {}
    plan = replace(loaded.plan, datasets=cluster)
    trainer = Trainer(replace(loaded, plan=plan), None, make_console(quiet=True))
    trainer._executor = lambda jobs: cluster
    trainer.work_through(
        {name: iter(own) for name, own in stages.items()},
        Scheduler(None),
        lambda job: ends.update({(job.dataset, job.model): cluster.now} if job.trains else {}),
    )
    held = min(tracker._LONGEST_HOLD, cluster.now) if workers == joblib.cpu_count() else 0
    logged = held + costs.log_start
    for end in sorted(ends.values()):
        logged = max(logged, end) + costs.log / len(ends)
    return cluster, max(0, logged - cluster.now)


def timed(function, *arguments, **options) -> float:
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def worker_costs(loaded: Loaded) -> tuple[float, Seconds, float]:
    """Of empty batches in a real worker: the first, the first of each kind, and a later one."""
    configs = {each.model.config.kind: each.model.config for each in loaded.plan.models}
    with closing(Worker(loaded.document.folder)) as worker:

        def empty(config):
            return timed(worker.run, Batch("", "", config, [], {}), None, None)

        start = empty(ModelConfig("constant"))
        warm_up = {kind: empty(config) for kind, config in configs.items()}
        return start, warm_up, min(map(empty, configs.values()))


def parent_cost(study: Study) -> float:
    """Of storing and scoring one cell: the mean over each model's first."""

    def keep(protocol, cell):
        for part in (cell.search, cell.predictions, cell.effects, cell.training_score):
            Cache(Path(scratch)).put("part", part)  # a cell has a file for each of its tasks
        rows = protocol.rows.take(protocol.folds[0].test)
        for metric in map(protocol.metric_for, protocol.metrics):
            metric(rows.y, cell.predictions, rows.unequal_weights)

    firsts = [(d.protocol, model.cells[0]) for d in study.datasets for model in d.models.values()]
    with tempfile.TemporaryDirectory() as scratch:
        return fmean(timed(keep, *first) for first in firsts)


def ending_costs(study: Study) -> tuple[float, float, float]:
    """Of the report, and of a log in a new embedded store: its start, and all that follows."""
    manifest, protocols = study.manifest, [each.protocol for each in study.datasets]
    (spare_core := threading.Event()).set()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, manifest.spec["name"])).mkdir()
        started, summary = time.perf_counter(), summarise(study)
        files = {STUDY_FILE: study.to_bytes(), "manifest.json": manifest.to_bytes()}
        files |= table_files(study) | judged_files(summary, manifest)
        publish(folder, files, manifest.revision, print)
        report = time.perf_counter() - started
        log_start = timed(tracker.Tracker(manifest, protocols, folder, spare_core).finish, None)
        started, log = time.perf_counter(), tracker.Tracker(manifest, protocols, folder, spare_core)
        for dataset in study.datasets:
            for model in dataset.models.values():
                log.log(dataset.protocol, model)
        if problem := log.finish(summary):
            sys.exit(f"MLflow's log failed: {problem}")
        return report, log_start, time.perf_counter() - started


def measure(folder: Path, study: Study) -> tuple[Loaded, dict, Costs]:
    start = timed(subprocess.run, [sys.executable, "-c", "import harness.commands.run"], check=True)
    started = time.perf_counter()
    loaded = load(
        *recorded_spec(folder, study.manifest, study.manifest.data), without=study.unloaded
    )
    loaded.require_all()
    loaded.manifest(folder)
    stages, tasks = task_graph(loaded, study)  # with the keys, as a run needs them too
    start += time.perf_counter() - started
    second_read = {name: timed(loaded.plan.datasets.take, name) for name in stages}
    in_parent = parent_cost(study)
    costs = Costs(tasks, start, second_read, *worker_costs(loaded), in_parent, *ending_costs(study))
    return loaded, stages, costs


def real_seconds(spec: Path, workers: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "harness", "run", spec, "--out", out]
        options = {"check": True, "stdout": subprocess.DEVNULL}
        return timed(subprocess.run, [*command, "--workers", str(workers)], **options)


def print_table(loaded: Loaded, stages: dict, costs: Costs, counts: list[int], real: dict) -> None:
    jobs = [job for own in stages.values() for stage in own for job in stage]
    free = replace(costs, in_parent=0, second_read=dict.fromkeys(stages, 0))
    unlimited, _ = simulate(loaded, stages, free, len(jobs))
    print(
        f"{len(stages)} datasets and {len(jobs):,} jobs hold {unlimited.busy:,.0f} s of work. The "
        f"longest chain of jobs that wait for each other takes {unlimited.now:,.0f} s.\n"
    )
    header = ["workers", "loading", "training", "report and log", "estimate", "measured"]
    rows = [[*header, "workers busy", "the largest limit"], ["---"] * (len(header) + 2)]
    for workers in counts:
        cluster, logging = simulate(loaded, stages, costs, workers)
        limits = {
            "the amount of training": cluster.busy / workers,
            "the longest chain of jobs": unlimited.now,
            "handing out jobs and storing results": cluster.parent_busy,
            "start-up and loading": costs.start,
            "the report": costs.report,
            "MLflow's log": logging,
        }
        parts = [costs.start, cluster.now, costs.report + logging]
        times = [f"{seconds:,.0f} s" for seconds in (*parts, sum(parts))]
        measured = f"{real[workers]:,.0f} s" if workers in real else ""
        busy = f"{cluster.busy / workers / cluster.now:.0%}"
        rows.append([f"{workers:,}", *times, measured, busy, max(limits, key=limits.get)])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="A finished run, such as results/overall.")
    parser.add_argument("--workers", nargs="*", type=int, default=[1, 2, 16, 100, 1000])
    parser.add_argument(
        "--check", nargs="*", type=int, default=[], help="Run the spec afresh on so many workers."
    )
    parser.add_argument(
        "--measured", nargs="*", default=[], metavar="WORKERS=SECONDS", help="Of earlier runs."
    )
    given = parser.parse_args()
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # a benchmark must not write to a team's server
    study = Study.read(given.folder / STUDY_FILE)
    if any(model.failures for dataset in study.datasets for model in dataset.models.values()):
        sys.exit("Some of this run's fits failed, and so have no times.")
    loaded, stages, costs = measure(given.folder, study)
    real = {int(n): float(seconds) for n, seconds in (each.split("=") for each in given.measured)}
    real |= {n: real_seconds(spec_file(given.folder, study.manifest), n) for n in given.check}
    print_table(loaded, stages, costs, sorted({*given.workers, *real}), real)


if __name__ == "__main__":
    main()
