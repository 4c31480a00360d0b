"""Get jobs done: from the store where it has them, else on an executor."""

import importlib.util
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import joblib
from rich.console import Console

from harness.commands.console import progress
from harness.errors import missing_extra
from harness.runner.local import Executor, LocalExecutor, default_workers
from harness.runner.plan import Job
from harness.runner.tasks import Outcome
from harness.store.cells import CellStore
from harness.store.run import Run


@dataclass
class Trainer:
    run: Run
    store: CellStore | None  # None to train everything afresh and keep nothing
    console: Console
    workers: int | None = None
    scheduler: str | None = None
    trained: int = field(default=0, init=False)
    began: float | None = field(default=None, init=False)  # the first cell, by `perf_counter`
    spare_core: threading.Event = field(default_factory=threading.Event, init=False)
    _executor: Executor | None = field(default=None, init=False)

    def complete(self, jobs: list[Job], on_done: Callable[[Job], None] = lambda job: None) -> None:
        """A failure is recorded but not stored, so that the next run tries again."""
        waiting: dict[str, list[Job]] = defaultdict(list)  # twins under other names share a key
        for job in jobs:
            if self.store and (outcome := self.store.get(job.key)):
                self.run.outcomes[job.key] = outcome
                on_done(job)
            else:
                waiting[job.key].append(job)
        if not waiting:
            return
        todo = sorted((twins[0] for twins in waiting.values()), key=self._work, reverse=True)
        executor = self._executor = self._executor or self._start(todo)
        self._note_load(len(todo))
        with progress(self.console, len(todo), sum(map(self._work, todo))) as advance:
            for done, (job, outcome) in enumerate(executor.run(todo), 1):
                self._note_start(outcome)
                if outcome.error:
                    self.console.print(f"Failed: {job}: {outcome.error}")
                elif self.store:
                    self.store.put(job.key, outcome)
                self.run.outcomes[job.key] = outcome
                self.trained += 1
                advance(self._work(job))
                for twin in waiting[job.key]:
                    on_done(twin)
                self._note_load(len(todo) - done)

    def close(self) -> None:
        if self._executor:
            self._executor.close()
        self.spare_core.set()

    def _note_start(self, outcome: Outcome) -> None:
        """Whatever came before a cell's own seconds was the workers' start-up."""
        began = time.perf_counter() - outcome.seconds
        self.began = min(began, self.began or began)

    def _note_load(self, jobs_left: int) -> None:
        if self.scheduler or min(jobs_left, self.workers or 0) < joblib.cpu_count():
            self.spare_core.set()

    def _work(self, job: Job) -> float:
        """A guess at a job's time: long ones start first, and the time left is estimated by it."""
        config, data = job.task.config, self.run.plan.datasets[job.task.data]
        size = (data.features.size + 50_000) * max(1, len(data.labels) - 1)
        return float(size * (config.adapter.cost + 0.01) * (1 + config.trials / 10))

    def _start(self, jobs: list[Job]) -> Executor:
        plan = self.run.plan
        if self.scheduler is None:
            self.workers = self.workers or default_workers(jobs, plan.datasets)
            return LocalExecutor(
                plan.datasets, self.workers, plan.spec.cell_timeout, plan.document.folder
            )
        if importlib.util.find_spec("distributed") is None:
            raise missing_extra("--scheduler", "dask")
        from harness.runner.cluster import DaskExecutor

        return DaskExecutor(
            self.scheduler, plan.datasets, plan.environments, plan.spec.cell_timeout
        )
