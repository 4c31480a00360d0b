"""Run a plan's jobs on the right executor, and show how far they have come."""

import importlib.util
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial

import joblib
from rich.console import Console

from harness.commands.loading import Loaded
from harness.commands.progress import progress
from harness.engine.cache import Cache
from harness.engine.jobs import Job, Outcome
from harness.engine.local import LocalExecutor, default_workers
from harness.engine.scheduler import Executor, Outcomes, Scheduler
from harness.errors import missing_extra
from harness.study.assembling import Trained, gap_plans, model_study
from harness.study.protocol import Protocol
from harness.study.study import ModelStudy

OnEnd = Callable[[Job, Outcomes], None]


def _ignore(*_: object) -> None:
    pass


@dataclass
class Trainer:
    loaded: Loaded
    cache: Cache | None  # None to train everything afresh and keep nothing
    console: Console
    workers: int | None = None
    scheduler: str | None = None  # a Dask scheduler's address
    trained: int = field(default=0, init=False)
    began: float | None = field(default=None, init=False)  # the first cell, by `perf_counter`
    spare_core: threading.Event = field(default_factory=threading.Event, init=False)

    def train_models(self, on_model: Callable[[Protocol, ModelStudy], None] = _ignore) -> Trained:
        """The whole plan, then its gaps. Each model is handed over as soon as it is done."""
        plans = {(each.dataset.name, each.model.name): each for each in self.loaded.plan.models}
        left, done = Counter({names: len(plan.jobs) for names, plan in plans.items()}), {}

        def on_end(job: Job, outcomes: Outcomes) -> None:
            left[names := (job.dataset, job.model)] -= 1
            if not left[names]:
                protocol = self.loaded.protocols[job.dataset]
                done[names] = model_study(plans[names], protocol, outcomes)
                on_model(protocol, done[names])

        with self._session() as complete:
            complete(self.loaded.plan.jobs, on_end)
            gaps = gap_plans(self.loaded.plan, self.loaded.protocols, done)
            outcomes = complete([job for gap in gaps.values() for job in gap.jobs], _ignore)
        return Trained(done, gaps, outcomes)

    def complete(self, jobs: list[Job]) -> Outcomes:
        with self._session() as complete:
            return complete(jobs, _ignore)

    @contextmanager
    def _session(self) -> Iterator[Callable[[list[Job], OnEnd], Outcomes]]:
        """Lists of jobs that share their results, and the workers that the first of them needs."""
        with ExitStack() as stack:
            started: list[Executor] = []

            def executor(jobs: list[Job]) -> Executor:
                if not started:
                    started.append(stack.enter_context(closing(self._executor(jobs))))
                return started[0]

            yield partial(self._complete, Scheduler(self.cache), executor)

    def _complete(
        self,
        scheduler: Scheduler,
        executor_for: Callable[[list[Job]], Executor],
        jobs: list[Job],
        on_end: OnEnd,
    ) -> Outcomes:
        todo = sorted(scheduler.recall(jobs), key=self._work, reverse=True)
        left = set(todo)
        for job in (job for job in jobs if job not in left):
            on_end(job, scheduler.outcomes)
        if not todo:
            self.spare_core.set()
            return scheduler.outcomes
        executor = executor_for(todo)
        with progress(self.console, len(todo), sum(map(self._work, todo))) as advance:

            def note(job: Job, outcome: Outcome | None) -> None:
                left.remove(job)
                self._note_outcome(job, outcome)
                advance(self._work(job))
                on_end(job, scheduler.outcomes)
                self._note_load(len(left))

            self._note_load(len(left))
            scheduler.complete(todo, executor, note)
        self.began = scheduler.began
        return scheduler.outcomes

    def _note_outcome(self, job: Job, outcome: Outcome | None) -> None:
        if outcome is None:
            return
        if outcome.error:
            self.console.print(f"Failed: {job}: {outcome.error}")
        self.trained += job.trains

    def _note_load(self, jobs_left: int) -> None:
        if self.scheduler or min(jobs_left, self.workers or 0) < joblib.cpu_count():
            self.spare_core.set()

    def _work(self, job: Job) -> float:
        """A guess at a job's time: long ones start first, and the time left is estimated by it."""
        data, config = self.loaded.plan.datasets[job.data], job.config
        size = (data.features.size + 50_000) * max(1, len(data.labels) - 1)
        return float(size * (config.adapter.cost * job.trains + 0.01) * (1 + config.trials / 10))

    def _executor(self, jobs: list[Job]) -> Executor:
        plan, timeout = self.loaded.plan, self.loaded.spec.cell_timeout
        if self.scheduler is None:
            self.workers = self.workers or default_workers(jobs, plan.datasets)
            return LocalExecutor(plan.datasets, self.workers, timeout, self.loaded.document.folder)
        if importlib.util.find_spec("distributed") is None:
            raise missing_extra("--scheduler", "dask")
        from harness.engine.cluster import DaskExecutor

        return DaskExecutor(self.scheduler, plan.datasets, plan.environments, timeout)
