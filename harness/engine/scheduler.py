"""Get jobs done: from the cache where it has them, else on an executor, dependencies first."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from harness.engine.cache import Cache
from harness.engine.jobs import Batch, Job, Outcome
from harness.engine.store import Views
from harness.engine.task import Result, Task

OnEnd = Callable[[Job, Outcome | None], None]  # None if others did its work, or failed before it


class Executor(Protocol):
    def n_workers(self) -> int:
        """How many batches it can run at once, and at least 1."""

    def hold(self, dataset: str, views: Views) -> None:
        """Before the dataset's first batch is submitted."""

    def release(self, dataset: str) -> None:
        """After its last has ended."""

    def submit(self, batch: Batch, rank: int) -> None:
        """Of the batches that wait for a worker, that with the lowest rank starts first."""

    def has_outcome(self) -> bool: ...

    def next_outcome(self) -> tuple[Batch, Outcome]:
        """Wait until one of the submitted batches ends."""

    def close(self) -> None: ...


@dataclass
class Outcomes:
    """What the jobs have come to so far."""

    results: dict[str, Any] = field(default_factory=dict)  # by key
    errors: dict[Job, str] = field(default_factory=dict)

    def of(self, task: Task[Result] | None) -> Result | None:
        return self.results.get(task.key) if task else None

    def missing(self, job: Job) -> list[Task[Any]]:
        return [task for task in job.tasks if task.key not in self.results]

    def forget(self, jobs: list[Job]) -> None:
        for task in (task for job in jobs for task in job.tasks):
            self.results.pop(task.key, None)


class Scheduler:
    """A failure is recorded but not cached, so that the next run tries again."""

    def __init__(self, cache: Cache | None) -> None:
        self._cache, self.outcomes = cache, Outcomes()
        self.began: float | None = None  # the first batch, by `perf_counter`

    def recall(self, jobs: list[Job]) -> list[Job]:
        """Read what the cache has, and return the jobs that still have work."""
        for task in (task for job in jobs for task in self.outcomes.missing(job)):
            assert task.stores
            if self._cache and (result := self._cache.get(task.key, task.stores)):
                self.outcomes.results[task.key] = result
        return list(filter(self.outcomes.missing, jobs))

    def start(self, jobs: list[Job], ranks: Iterator[int], executor: Executor) -> "JobQueue":
        """Jobs start in the order given, each as soon as it can."""
        queue = JobQueue(dict(zip(jobs, ranks, strict=False)), self.outcomes, executor)
        for job in jobs:
            queue.offer(job)
        return queue

    def record(self, queue: "JobQueue", batch: Batch, outcome: Outcome, on_end: OnEnd) -> None:
        began = time.perf_counter() - outcome.seconds  # after its worker had started up
        self.began = min(began, self.began or began)
        job = queue.running[batch]
        self._keep(job, outcome)
        ended = bool(outcome.error) or not self.outcomes.missing(job)
        queue.release(batch, ended)
        if ended:
            on_end(job, outcome)

    def _keep(self, job: Job, outcome: Outcome) -> None:
        for key, result in outcome.results.items() if self._cache else ():
            assert self._cache
            self._cache.put(key, result)
        self.outcomes.results |= outcome.results
        if outcome.error:
            self.outcomes.errors[job] = outcome.error


class JobQueue:
    """Hands each job to the executor once its dependencies are met. No task runs twice at once."""

    def __init__(self, ranks: dict[Job, int], outcomes: Outcomes, executor: Executor) -> None:
        self._outcomes, self._executor = outcomes, executor
        self.ranks = ranks  # of the jobs that have not ended
        self.running: dict[Batch, Job] = {}
        self._taken = set[str]()  # the keys of running tasks
        self._waiting = defaultdict[str, list[Job]](list)  # by the key that they wait for

    def offer(self, job: Job) -> None:
        tasks, results = self._outcomes.missing(job), self._outcomes.results
        tasks = tasks[: next((i + 1 for i, task in enumerate(tasks) if task.awaited), None)]
        own = {task.key for task in tasks}
        needed = {needs.key for task in tasks for needs in task.stored_dependencies()} - own
        if blockers := (own & self._taken) | {key for key in needed if key not in results}:
            self._waiting[min(blockers)].append(job)
        elif tasks:
            known = {key: results[key] for key in needed}
            batch = Batch(job.dataset, job.data, job.config, tasks, known)
            self.running[batch] = job
            self._taken |= own
            self._executor.submit(batch, self.ranks[job])

    def release(self, batch: Batch, ended: bool) -> None:
        """Offer the jobs that waited for a batch's tasks, and its own job if that has more."""
        job, keys = self.running.pop(batch), {task.key for task in batch.tasks}
        self._taken -= keys
        woken = [waiter for key in keys for waiter in self._waiting.pop(key, [])]
        if ended:
            del self.ranks[job]
        for each in sorted(woken if ended else [job, *woken], key=self.ranks.__getitem__):
            self.offer(each)
