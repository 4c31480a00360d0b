"""Hand datasets to an executor one after another: early enough to keep its workers busy, and so
late that only a few are in memory."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import count

from harness.engine.jobs import Job, Outcome
from harness.engine.scheduler import Executor, JobQueue, OnEnd, Scheduler
from harness.engine.store import DatasetStore
from harness.errors import InputError

Stages = Iterator[list[Job]]  # of one dataset; the next is asked for once all of these have ended


class Feed:
    """A dataset is open until its last job ends. With N workers, at most N + 1 are open."""

    def __init__(
        self, scheduler: Scheduler, executor: Executor, store: DatasetStore, on_end: OnEnd
    ) -> None:
        self._scheduler, self._executor = scheduler, executor
        self._store, self._on_end = store, on_end
        self._open: dict[str, JobQueue] = {}  # by dataset, the newest last
        # A later stage goes ahead of all else, since its dataset stays in memory until it ends.
        self._ranks, self._urgent_ranks = count(), count(-(2**31))

    def complete(self, stages: Mapping[str, Stages]) -> None:
        """The datasets are opened in the order given."""
        waiting = deque(stages)
        while waiting or self._open:
            if waiting and self._wants_more():
                name = waiting.popleft()
                self._begin(name, stages[name])
                continue
            batch, outcome = self._executor.next_outcome()
            queue = self._open[batch.dataset]
            self._scheduler.record(queue, batch, outcome, self._on_end)
            if not queue.running:
                self._end_the_rest(queue)
                self._go_on(batch.dataset, stages[batch.dataset], self._urgent_ranks)

    def _wants_more(self) -> bool:
        """Once the workers have reached the newest dataset, the next is read while they work."""
        ahead = sum(len(queue.running) for queue in list(self._open.values())[:-1])
        return not self._executor.has_outcome() and ahead < self._executor.n_workers()

    def _begin(self, name: str, stages: Stages) -> None:
        try:
            self._executor.hold(name, self._store.take(name))
        except InputError as error:
            for job in (job for jobs in stages for job in jobs):
                self._scheduler.outcomes.errors[job] = str(error)
                self._on_end(job, Outcome(error=str(error)))
        else:
            self._go_on(name, stages, self._ranks)

    def _go_on(self, name: str, stages: Stages, ranks: Iterator[int]) -> None:
        for jobs in stages:
            self._open[name] = queue = self._scheduler.start(jobs, ranks, self._executor)
            if queue.running:
                return
            self._end_the_rest(queue)
        self._open.pop(name, None)
        self._executor.release(name)

    def _end_the_rest(self, queue: JobQueue) -> None:
        """With nothing running, the jobs that are left were done by others, or need what failed."""
        for job in queue.ranks:
            self._on_end(job, None)
