"""Run jobs on this machine's cores."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Empty, PriorityQueue, SimpleQueue

import joblib
import psutil

from harness.engine.jobs import Batch, Job, Outcome
from harness.engine.store import Views
from harness.engine.worker import Worker

# A worker's peak, as measured: its libraries, plus the copies of the data that tuning holds.
_BASE_BYTES, _BYTES_PER_VALUE = 400e6, 56


class LocalExecutor:
    def __init__(self, workers: int, timeout: float | None, home: Path) -> None:
        """`home` is the folder in which workers look first for a team's modules."""
        self._n_workers, self._timeout, self._home = workers, timeout, home.resolve()
        self._datasets: dict[str, Views] = {}
        self._threads = ThreadPoolExecutor(workers)  # each only waits for its process
        self._workers: dict[int, Worker] = {}
        self._waiting = PriorityQueue[tuple[int, Batch]]()  # no two have the same rank
        self._ended = SimpleQueue[Future[tuple[Batch, Outcome]]]()
        self._closed = False

    def n_workers(self) -> int:
        return self._n_workers

    def hold(self, dataset: str, views: Views) -> None:
        self._datasets[dataset] = views

    def release(self, dataset: str) -> None:
        del self._datasets[dataset]

    def submit(self, batch: Batch, rank: int) -> None:
        self._waiting.put((rank, batch))
        self._threads.submit(self._run_first).add_done_callback(self._ended.put)

    def has_outcome(self) -> bool:
        return not self._ended.empty()

    def next_outcome(self) -> tuple[Batch, Outcome]:
        # Once Polars is imported, Ctrl-C no longer breaks into a wait that has no time limit.
        while True:
            with suppress(Empty):
                ended = self._ended.get(timeout=1)
                break
        return ended.result()

    def _run_first(self) -> tuple[Batch, Outcome]:
        _, batch = self._waiting.get()
        worker = self._workers.setdefault(threading.get_ident(), Worker(self._home))
        if self._closed:
            worker.close()
        return batch, worker.run(batch, self._datasets[batch.dataset][batch.data], self._timeout)

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        workers = list(self._workers.values())
        # All are killed before any is waited for: a notebook lives on after a second Ctrl-C.
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.close()


def default_workers(jobs: list[Job]) -> int:
    """A worker for each core, or as many as fit in the free memory."""

    def need(job: Job) -> float:
        data, config = job.outline, job.config
        model = config.adapter.fit_bytes(config.fixed, config.space, data.n_rows, len(data.labels))
        return float(_BASE_BYTES + _BYTES_PER_VALUE * data.n_values + model)

    cores = joblib.cpu_count() // max(job.config.threads for job in jobs)
    return max(1, min(cores, int(psutil.virtual_memory().available // max(map(need, jobs)))))
