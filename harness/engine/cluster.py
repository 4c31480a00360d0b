"""Run jobs on a Dask cluster, whose workers need no disk in common with us.

A dataset lies in the scheduler's metadata while it has jobs, and a worker fetches it from there.
As a task's dependency it would tie jobs to the few workers that hold it, and be lost with them.
"""

import asyncio
import pickle
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import distributed
from distributed.utils import sync

from harness.engine.environment import Environment, environment, training_code
from harness.engine.jobs import Batch, Outcome
from harness.engine.store import Views
from harness.engine.worker import Worker
from harness.errors import InputError


class _Outpost(distributed.WorkerPlugin):
    """Travels once to each Dask worker, late joiners too. Its threads each get a `Worker`."""

    def __init__(self, name: str, environments: Mapping[str, Environment]):
        self.name, self.environments = name, environments

    def setup(self, worker: Any) -> None:
        self.host, self.fetching = worker, threading.Lock()
        self.held: dict[int, tuple[str, Views]] = {}  # by thread: the dataset of its latest batch
        self.workers: dict[int, Worker] = {}
        self.closed = False
        self.mismatch = _mismatch(self.environments)

    def teardown(self, worker: Any) -> None:
        self.closed, self.held = True, {}
        for child in list(self.workers.values()):
            child.close()

    def run(self, batch: Batch, timeout: float | None) -> Outcome:
        if self.mismatch:
            return Outcome(error=f"a worker that joined later {self.mismatch}")
        worker = self.workers.setdefault(threading.get_ident(), Worker())
        if self.closed:
            worker.close()
        return worker.run(batch, self._views_of(batch.dataset)[batch.data], timeout)

    def _views_of(self, dataset: str) -> Views:
        """Threads share one copy, which goes when the last of them has moved on."""
        with self.fetching:
            views = dict(self.held.values()).get(dataset)
            self.held.pop(threading.get_ident(), None)
            if views is None:
                ask = self.host.scheduler.get_metadata
                views = pickle.loads(sync(self.host.loop, ask, keys=[self.name, dataset]))
            self.held[threading.get_ident()] = dataset, views
            return views


class _Cleaner(distributed.SchedulerPlugin):
    """Removes a client's datasets and outposts when it leaves, since a killed client cannot."""

    def __init__(self, client: str, outpost: str) -> None:
        self.client, self.outpost = client, outpost

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            self.cleaning = asyncio.create_task(self._clean(scheduler))

    async def _clean(self, scheduler: Any) -> None:
        scheduler.task_metadata.pop(self.outpost, None)
        try:
            if self.outpost in scheduler.worker_plugins:
                await scheduler.unregister_worker_plugin(None, self.outpost)
        finally:
            scheduler.remove_plugin(self.outpost)


class DaskExecutor:
    def __init__(
        self, address: str, environments: Mapping[str, Environment], timeout: float | None
    ) -> None:
        # Only the hash of this machine's code travels, for each worker to compare with its own.
        environments = {
            k: Environment(training_code(e), e.versions) for k, e in environments.items()
        }
        self._timeout, self._name = timeout, f"harness-{uuid.uuid4().hex}"
        try:
            self._client: Any = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=60)
            for worker, mismatch in self._client.run(_mismatch, environments).items():
                if mismatch:
                    raise InputError(f"the worker at {worker} {mismatch}")
            self._client.register_plugin(_Cleaner(self._client.id, self._name), name=self._name)
            self._client.register_plugin(_Outpost(self._name, environments), name=self._name)
        except Exception as error:  # such as a worker without harness
            self._client.close()
            raise InputError(f"cannot use the cluster at {address}: {error}") from None
        self._batches: dict[distributed.Future[Outcome], Batch] = {}
        self._ended = distributed.as_completed(loop=self._client.loop)

    def n_workers(self) -> int:
        with _connected():
            return max(1, sum(self._client.nthreads().values()))

    def hold(self, dataset: str, views: Views) -> None:
        content = pickle.dumps(views, pickle.HIGHEST_PROTOCOL)
        with _connected():
            self._client.set_metadata([self._name, dataset], content)

    def release(self, dataset: str) -> None:
        with _connected():
            self._client.set_metadata([self._name, dataset], None)

    def submit(self, batch: Batch, rank: int) -> None:
        key = f"{self._name}-{batch.key}-{uuid.uuid4().hex[:8]}"
        with _connected():
            future = self._client.submit(
                _run, self._name, batch, self._timeout, priority=-rank, key=key
            )
        self._batches[future] = batch
        self._ended.add(future)

    def has_outcome(self) -> bool:
        return bool(self._ended.has_ready())

    def next_outcome(self) -> tuple[Batch, Outcome]:
        future = next(self._ended)
        try:
            outcome = future.result()
        except Exception as error:  # Dask gave up on it, or the scheduler is gone
            outcome = Outcome(error=f"{type(error).__name__}: {error}")
        batch = self._batches.pop(future)
        future.release()
        return batch, outcome

    def close(self) -> None:
        self._client.close()


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a client that has lost its scheduler fails in many ways
        raise ConnectionError(f"the Dask scheduler does not answer ({error!r:.200})") from error


def _run(name: str, batch: Batch, timeout: float | None) -> Outcome:
    outpost = distributed.get_worker().plugins[name]
    assert isinstance(outpost, _Outpost)
    return outpost.run(batch, timeout)


def _mismatch(environments: Mapping[str, Environment]) -> str | None:
    for kind, ours in environments.items():
        theirs = environment(kind)
        for library, version in ours.versions.items():
            if (other := theirs.versions.get(library)) != version:
                return f"has {library} {other}, where this machine has {version}."
        if training_code(theirs) != ours.code:
            return f"has other code for {kind} than this machine."
    return None
