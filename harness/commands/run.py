"""Run or resume a spec: train what is missing, then derive the tables, the report and the log."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from rich.console import Console

from harness.analysis.claims import Case, cases
from harness.commands.console import make_console, show_summary
from harness.commands.training import Trainer
from harness.errors import InputError
from harness.runner.plan import Job, Plan
from harness.spec.loading import SpecLike, load_spec
from harness.store.cells import CellStore
from harness.store.files import as_csv, as_json
from harness.store.folder import Results, publish
from harness.store.ledger import record_look
from harness.store.manifest import make_manifest, remember_origin
from harness.store.run import Run
from harness.store.tables import table_files
from harness.tracking.tracker import Tracker


def run(
    spec: SpecLike,
    out: str | PathLike[str] = "results",
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> Results:
    """Run a spec, given as a path, a dictionary or a `Spec`. A dataset's `frame` is a DataFrame.

    Raises `InputError` for a bad spec or bad data. Failed fits are in `Results.failures`.
    """
    return run_all([spec], Path(out), workers, scheduler, quiet)[0]


def run_all(
    specs: Sequence[SpecLike], out: Path, workers: int | None, scheduler: str | None, quiet: bool
) -> list[Results]:
    if out.resolve().parts[-2:] == ("results", "reference"):
        raise InputError("runs never write to the reference results; choose another --out.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is not a folder; choose another --out.")
    plans = [Plan(*load_spec(spec)) for spec in specs]  # a slip in the last costs no training
    claims = list(map(cases, plans))
    name, count = Counter(plan.spec.name for plan in plans).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} specs are called '{name}', and would share a results folder.")
    for plan in plans if scheduler is None else []:
        plan.check_devices()
    console, results = make_console(quiet), []
    for plan, own_claims in zip(plans, claims, strict=True):
        folder = out / plan.spec.name
        with exclusive(folder, console), plan.modules:
            trainer = Trainer(Run(plan), CellStore(folder), console, workers, scheduler)
            _run_plan(trainer, own_claims, folder)
        results.append(Results(folder))
    return results


@contextmanager
def exclusive(folder: Path, console: Console) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        console.print(f"Another run is using {folder}; waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _run_plan(trainer: Trainer, claims: list[Case], folder: Path) -> None:
    run, plan, console = trainer.run, trainer.run.plan, trainer.console
    console.print(f"{plan.spec.name}: {len(plan.jobs()):,} cells", style="bold")
    for name, comparison in plan.comparisons.items():
        for remark in comparison.prepared.remarks:
            console.print(f"{name}: {remark.text}")
    manifest, started = make_manifest(plan, folder), time.perf_counter()
    tracker = Tracker(run, folder.parent, manifest, trainer.spare_core)
    try:
        with closing(trainer):
            _train(trainer, tracker)
        trained = time.perf_counter()
        summary = _write_results(run, claims, manifest, folder)
        reported = time.perf_counter()
        show_summary(console, summary)
        problem = tracker.finish(folder)
    finally:
        tracker.abandon()
    if problem:
        console.print(f"MLflow's log is incomplete, and the next run will complete it: {problem}")
    began = trainer.began or started
    console.print(
        f"Trained {trainer.trained:,} new cells in {trained - began:.1f} s; workers' start-up "
        f"{began - started:.1f} s; report {reported - trained:.1f} s; waited for MLflow "
        f"{time.perf_counter() - reported:.1f} s."
    )
    console.print(f"Report: {folder / 'report.html'}\n")


def _train(trainer: Trainer, tracker: Tracker) -> None:
    run, plan = trainer.run, trainer.run.plan
    left = Counter((job.dataset, job.model) for job in plan.jobs())

    def log_when_whole(job: Job) -> None:
        left[job.dataset, job.model] -= 1
        if not left[job.dataset, job.model]:
            comparison = plan.comparisons[job.dataset]
            tracker.log(comparison, comparison.entries[job.model])

    trainer.complete(plan.jobs(), log_when_whole)
    for _, entry in plan.entries() if plan.spec.explain.bias_variance else ():
        first_repeat = entry.cells[: plan.spec.cv.folds] if run.ok(entry.cells) else []
        entry.halves = [plan.halves(job, run.values(job)["params"]) for job in first_repeat]
    trainer.complete([job for _, entry in plan.entries() for job in entry.halves])


def _write_results(
    run: Run, claims: list[Case], manifest: dict[str, Any], folder: Path
) -> dict[str, Any]:
    from harness.analysis.summary import summarise
    from harness.report.render import report_files

    looks = {
        name: record_look(folder.parent, comparison, comparison.prepared.holdout)
        for name, comparison in run.plan.comparisons.items()
        if comparison.prepared.holdout
    }
    files = table_files(run) | {
        "summary.json": as_json(summarise(run, claims, looks)),
        "manifest.json": as_json(manifest),
    }
    summary: dict[str, Any] = json.loads(files["summary.json"])  # just as `harness report` sees it
    if summary["holdout"]:
        holdout = pd.DataFrame(summary["holdout"])
        files["holdout.csv"] = as_csv(holdout.assign(params=holdout["params"].map(json.dumps)))
    remember_origin(run.plan, folder)
    publish(folder, files | report_files(summary, manifest), manifest["revision"])
    return summary
