"""Run jobs on this machine's cores."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Protocol

import joblib
import psutil

from harness.data.dataset import Dataset
from harness.runner.plan import Job
from harness.runner.tasks import Outcome
from harness.runner.worker import Worker

# A worker's peak, as measured: its libraries, plus the copies of the data that tuning holds.
_BASE_BYTES, _BYTES_PER_VALUE = 400e6, 56
_FOREST_BYTES_PER_ROW_AND_TREE = 100


class Executor(Protocol):
    def run(self, jobs: list[Job]) -> Iterator[tuple[Job, Outcome]]:
        """Yield each job as it ends, starting them in the order given."""

    def close(self) -> None: ...


class LocalExecutor:
    def __init__(
        self, datasets: Mapping[str, Dataset], workers: int, timeout: float | None, home: Path
    ) -> None:
        """`home` is the folder in which workers look first for a team's modules."""
        self._datasets, self._timeout, self._home = datasets, timeout, home.resolve()
        self._threads = ThreadPoolExecutor(workers)  # each only waits for its process
        self._workers: dict[int, Worker] = {}
        self._closed = False

    def run(self, jobs: list[Job]) -> Iterator[tuple[Job, Outcome]]:
        futures = {self._threads.submit(self._run, job): job for job in jobs}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()

    def _run(self, job: Job) -> Outcome:
        worker = self._workers.setdefault(threading.get_ident(), Worker(self._home))
        if self._closed:
            worker.close()
        return worker.run(job.task, self._datasets[job.task.data], self._timeout)

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(self._workers.values()):
            worker.close()


def default_workers(jobs: list[Job], datasets: Mapping[str, Dataset]) -> int:
    """A worker for each core, or as many as fit in the free memory."""

    def need(job: Job) -> float:
        data, config = datasets[job.task.data], job.task.config
        trees = config.fixed.get("rounds", 300) if config.kind == "random_forest" else 0
        forest = _FOREST_BYTES_PER_ROW_AND_TREE * trees * len(data)
        return float(_BASE_BYTES + _BYTES_PER_VALUE * data.features.size + forest)

    cores = joblib.cpu_count() // max(job.task.config.threads for job in jobs)
    return max(1, min(cores, int(psutil.virtual_memory().available // max(map(need, jobs)))))
