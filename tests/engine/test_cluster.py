"""What a Dask cluster holds of a run's data, and when."""

from contextlib import closing

import distributed
import pytest

from harness.commands.loading import load
from harness.engine.cluster import DaskExecutor
from harness.engine.feed import Feed
from harness.engine.scheduler import Scheduler
from harness.spec.loading import load_spec
from tests.helpers import loans, spec_of, wait_until


def test_a_worker_fetches_only_the_datasets_of_its_jobs_and_lets_them_go():
    datasets = [{"name": f"d{n}", "frame": loans(100, n), "target": "status"} for n in range(5)]
    plan = load(*load_spec(spec_of(datasets=datasets, models=["constant"]))).plan
    jobs, scheduler, fetched = [model.cells[0].job for model in plan.models], Scheduler(None), []
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, processes=False, **options
    ) as cluster:
        stored, handlers = cluster.scheduler.task_metadata, cluster.scheduler.handlers
        give = handlers["get_metadata"]
        handlers["get_metadata"] = lambda keys: fetched.append(keys[-1]) or give(keys)
        with closing(DaskExecutor(cluster.scheduler_address, plan.environments, None)) as executor:
            feed = Feed(scheduler, executor, plan.datasets, lambda *_: None)
            feed.complete({job.dataset: iter([[job]]) for job in jobs})
            (name,) = (key for key in stored if key.startswith("harness"))
            assert not any(stored[name].values())
            outposts = [worker.plugins[name] for worker in cluster.workers.values()]
            assert [len(outpost.held) for outpost in outposts] == [1, 1]
        wait_until(lambda: name not in stored, 30)
    assert not any(map(scheduler.outcomes.missing, jobs))
    assert sorted(fetched) == [job.dataset for job in jobs]
    with pytest.raises(ConnectionError, match="scheduler does not answer"):
        executor.hold("d0", {})
