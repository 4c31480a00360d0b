"""Run a plan's jobs on the right executor, and show how far they have come."""

import importlib.util
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field

import joblib
from rich.console import Console

from harness.analysis.comparisons import may_be_real
from harness.commands.loading import Loaded
from harness.commands.progress import Tally, progress
from harness.engine.cache import Cache
from harness.engine.feed import Feed, Stages
from harness.engine.forecast import job_seconds
from harness.engine.jobs import Job, Outcome
from harness.engine.local import LocalExecutor, default_workers
from harness.engine.scheduler import Executor, Outcomes, Scheduler
from harness.errors import missing_extra
from harness.study.assembling import Trained, gap_plan, model_study
from harness.study.protocol import Protocol
from harness.study.study import ModelStudy


def _ignore(*_: object) -> None:
    pass


@dataclass
class Trainer:
    loaded: Loaded
    cache: Cache | None  # None to train everything afresh and keep nothing
    console: Console
    workers: int | None = None
    scheduler: str | None = None  # a Dask scheduler's address
    meanwhile: Callable[[], object] = _ignore  # called as jobs end, once a core is spare
    trained: int = field(default=0, init=False)
    began: float | None = field(default=None, init=False)  # the first cell, by `perf_counter`
    spare_core: threading.Event = field(default_factory=threading.Event, init=False)

    def train_models(self, on_model: Callable[[Protocol, ModelStudy], None] = _ignore) -> Trained:
        """Each dataset's models, then its gap. Each model is handed over as soon as it is done."""
        plan, protocols, scheduler = self.loaded.plan, self.loaded.protocols, Scheduler(self.cache)
        plans = {(each.dataset.name, each.model.name): each for each in plan.models}
        left, done, gaps = {names: set(each.jobs) for names, each in plans.items()}, {}, {}

        def on_end(job: Job) -> None:
            left[names := (job.dataset, job.model)].discard(job)
            if not left[names] and names not in done:
                done[names] = model_study(plans[names], protocols[job.dataset], scheduler.outcomes)
                on_model(protocols[job.dataset], done[names])

        def stages(name: str) -> Stages:
            jobs = [job for model in plan.models_on(name) for job in model.jobs]
            yield jobs
            gap = gap_plan(plan, protocols[name], done)
            pair = [done[name, model] for model in (gap.winner, gap.loser)] if gap else []
            if gap and may_be_real(protocols[name], plan.spec, *pair):
                gaps[name] = gap
                yield gap.jobs
            scheduler.outcomes.forget(jobs)  # the study has its part; a final model can be large

        self.work_through({name: stages(name) for name in sorted(protocols)}, scheduler, on_end)
        return Trained(done, gaps, scheduler.outcomes)

    def complete(self, jobs: list[Job]) -> Outcomes:
        by_dataset, scheduler = defaultdict[str, list[Job]](list), Scheduler(self.cache)
        for job in jobs:
            by_dataset[job.dataset].append(job)
        self.work_through({name: iter([own]) for name, own in by_dataset.items()}, scheduler)
        return scheduler.outcomes

    def work_through(
        self,
        stages: Mapping[str, Stages],
        scheduler: Scheduler,
        on_end: Callable[[Job], None] = _ignore,
    ) -> None:
        """`stages` is by dataset. That with the longest job goes first."""
        later = {name: self._unfinished(own, scheduler, on_end) for name, own in stages.items()}
        first = {name: jobs for name, own in later.items() if (jobs := next(own, None))}
        todo = [job for jobs in first.values() for job in jobs]
        if not todo:
            self.spare_core.set()
            return
        order = sorted(first, key=lambda name: job_seconds(first[name][0]), reverse=True)
        with (
            closing(self._executor(todo)) as executor,
            progress(self.console, len(todo), sum(map(job_seconds, todo))) as tally,
        ):

            def note(job: Job, outcome: Outcome | None) -> None:
                self._note_outcome(job, outcome)
                tally.advance(job_seconds(job))
                on_end(job)
                self._note_load(tally.jobs_left)
                if self.spare_core.is_set():
                    self.meanwhile()

            self._note_load(len(todo))
            feed = Feed(scheduler, executor, self.loaded.plan.datasets, note)
            feed.complete({name: self._counted(first[name], later[name], tally) for name in order})
        self.began = scheduler.began

    def _unfinished(
        self, stages: Stages, scheduler: Scheduler, on_end: Callable[[Job], None]
    ) -> Stages:
        """Longest first, and without the jobs that the cache has, which end at once."""
        for jobs in stages:
            todo = sorted(scheduler.recall(jobs), key=job_seconds, reverse=True)
            left = set(todo)
            for job in (job for job in jobs if job not in left):
                on_end(job)
            if todo:
                yield todo

    def _counted(self, first: list[Job], later: Stages, tally: Tally) -> Stages:
        yield first
        for jobs in later:
            tally.expect(len(jobs), sum(map(job_seconds, jobs)))
            yield jobs

    def _note_outcome(self, job: Job, outcome: Outcome | None) -> None:
        if outcome is None:
            return
        if outcome.error:
            self.console.print(f"Failed: {job}: {outcome.error}")
        self.trained += job.trains

    def _note_load(self, jobs_left: int) -> None:
        if self.scheduler or min(jobs_left, self.workers or 0) < joblib.cpu_count():
            self.spare_core.set()

    def _executor(self, jobs: list[Job]) -> Executor:
        plan, timeout = self.loaded.plan, self.loaded.spec.cell_timeout
        if self.scheduler is None:
            self.workers = self.workers or default_workers(jobs)
            return LocalExecutor(self.workers, timeout, self.loaded.document.folder)
        if importlib.util.find_spec("distributed") is None:
            raise missing_extra("--scheduler", "dask")
        from harness.engine.cluster import DaskExecutor

        return DaskExecutor(self.scheduler, plan.environments, timeout)
