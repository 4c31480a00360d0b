"""A parent that is killed in the middle of a fit leaves nothing behind."""

import os
from pathlib import Path

import distributed
import psutil
import pytest

from tests.helpers import COMMAND, running, wait_until, write_spec

RUN = [*COMMAND, "run", "spec.yaml", "--workers", 1]


@pytest.fixture(autouse=True)
def _hanging_spec(folder, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    write_spec(folder, models=[{"name": "faulty", "model": "tests.faulty:Faulty"}])
    Path("hang").touch()
    yield
    Path("hang").unlink()


def kill_in_a_fit(process):
    wait_until(lambda: any(Path().glob("hanging-*")))
    child = psutil.Process(int(next(Path().glob("hanging-*")).name.partition("-")[2]))
    assert child.pid not in (process.pid, os.getpid())
    process.kill()

    def ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(ended, 30)


def test_a_local_worker_ends_with_its_parent():
    with running(RUN) as process:
        kill_in_a_fit(process)


def test_dask_drops_a_killed_clients_data_and_processes():
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):

        def left():
            (on_worker,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
            names = [*on_worker, *cluster.scheduler.plugins, *cluster.scheduler.worker_plugins]
            names += cluster.scheduler.task_metadata  # the data
            return [name for name in names if name.startswith("harness")]

        with running([*RUN, "--scheduler", cluster.scheduler_address]) as process:
            wait_until(lambda: len(left()) == 4)
            kill_in_a_fit(process)
            wait_until(lambda: not left(), 30)
