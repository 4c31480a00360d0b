"""Get jobs done: from the cache where it has them, else on an executor, dependencies first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from harness.engine.cache import Cache
from harness.engine.jobs import Batch, Job, Outcome
from harness.engine.task import Result, Task


class Executor(Protocol):
    def run(self, batches: list[Batch]) -> Iterator[tuple[Batch, Outcome]]:
        """Yield each batch as it ends, starting them in the order given."""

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


class Scheduler:
    """A failure is recorded but not cached, so that the next run tries again."""

    def __init__(self, cache: Cache | None) -> None:
        self._cache, self.outcomes = cache, Outcomes()

    def recall(self, jobs: list[Job]) -> list[Job]:
        """Read what the cache has, and return the jobs that still have work."""
        for task in (task for job in jobs for task in self.outcomes.missing(job)):
            assert task.stores
            if self._cache and (result := self._cache.get(task.key, task.stores)):
                self.outcomes.results[task.key] = result
        return list(filter(self.outcomes.missing, jobs))

    def complete(
        self, jobs: list[Job], executor: Executor, on_end: Callable[[Job, Outcome | None], None]
    ) -> None:
        """Each job ends once. It has no outcome if others did its work, or failed before it."""
        while wave := self._next_wave(jobs):
            for batch, outcome in executor.run(list(wave)):
                self._keep(wave[batch], outcome)
                on_end(wave[batch], outcome)
            ended = set(wave.values())
            jobs = [job for job in jobs if job not in ended]
        for job in jobs:
            on_end(job, None)

    def _next_wave(self, jobs: list[Job]) -> dict[Batch, Job]:
        """The jobs whose dependencies are met. Of those that share a task, one goes first."""
        wave, taken, results = {}, set[str](), self.outcomes.results
        for job in jobs:
            tasks = self.outcomes.missing(job)
            own = {task.key for task in tasks}
            needed = {needs.key for task in tasks for needs in task.stored_dependencies()} - own
            if own and not own & taken and needed <= results.keys():
                wave[Batch(job.data, job.config, tasks, {k: results[k] for k in needed})] = job
                taken |= own
        return wave

    def _keep(self, job: Job, outcome: Outcome) -> None:
        for key, result in outcome.results.items() if self._cache else ():
            assert self._cache
            self._cache.put(key, result)
        self.outcomes.results |= outcome.results
        if outcome.error:
            self.outcomes.errors[job] = outcome.error
