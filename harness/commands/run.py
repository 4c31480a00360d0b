"""Run or resume a spec: train what is missing, store the study, then judge, report and log it."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.analysis.summarising import summarise
from harness.commands.console import make_console, show_summary
from harness.commands.loading import load
from harness.commands.report import judged_files, renderer
from harness.commands.training import Trainer
from harness.engine.cache import Cache
from harness.engine.inputs import check_devices
from harness.errors import InputError
from harness.spec.loading import SpecLike, load_spec
from harness.study.folder import STUDY_FILE, check_free, exclusive, publish, result_files
from harness.study.looks import record_looks
from harness.study.origin import input_files, origin_files
from harness.study.snapshot import Snapshot
from harness.study.tables import table_files
from harness.tracking.tracker import Tracker


def run_all(
    specs: Sequence[SpecLike],
    out: Path,
    workers: int | None,
    scheduler: str | None,
    quiet: bool,
    data: Mapping[str, Any] | None = None,
) -> list[Snapshot]:
    """`data` holds the `X` and `y` of specs that name no source themselves."""
    if out.resolve().parts[-2:] == ("results", "reference"):
        raise InputError("runs never write to the reference results; choose another --out.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is not a folder; choose another --out.")
    every = [load(*load_spec(spec, data)) for spec in specs]  # a late slip costs no training
    name, count = Counter(loaded.spec.name for loaded in every).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} specs are called '{name}', and would share a results folder.")
    inputs = [
        path for each in every for path in input_files(each.spec.datasets, each.document.folder)
    ]
    for loaded in every:
        check_free(out / loaded.spec.name, result_files(loaded.spec), inputs)
        if scheduler is None:
            check_devices(loaded.spec, loaded.document)
    console, results = make_console(quiet), []
    for loaded in every:
        with exclusive(folder := out / loaded.spec.name, console.print):
            _run(Trainer(loaded, Cache(folder), console, workers, scheduler, renderer), folder)
            results.append(Snapshot.of(folder))
    return results


def _run(trainer: Trainer, folder: Path) -> None:
    loaded, plan, console = trainer.loaded, trainer.loaded.plan, trainer.console
    console.print(f"{loaded.spec.name}: {plan.n_cells:,} cells", style="bold")
    for name, protocol in loaded.protocols.items():
        for remark in protocol.about.remarks:
            console.print(f"{name}: {remark.text}")
    for name, why in loaded.problems.items():
        console.print(f"The run goes on without {name}, which cannot be loaded. {why}")
    manifest, started = loaded.manifest(folder), time.perf_counter()
    origin = origin_files(loaded.spec, loaded.document, manifest)
    tracker = Tracker(manifest, list(loaded.protocols.values()), folder, trainer.spare_core)
    try:
        models = trainer.train_models(tracker.log)
        trained = time.perf_counter()
        looks = record_looks(folder.parent, plan, loaded.protocols.values())
        study = loaded.study(manifest, models, looks)
        summary = summarise(study)
        files = {STUDY_FILE: study.to_bytes(), "manifest.json": manifest.to_bytes()}
        files |= table_files(study) | judged_files(summary, manifest) | origin
        publish(folder, files, manifest.revision, console.print)
        reported = time.perf_counter()
        show_summary(console, summary, loaded.spec)
        problem = tracker.finish(summary)
    finally:
        tracker.abandon()
    if problem:
        console.print(f"MLflow's log is incomplete, and the next run will complete it: {problem}")
    for title, link in tracker.links.items():
        console.print(f"MLflow, {title}: {link}", soft_wrap=True)
    began = trainer.began or started
    console.print(
        f"Trained {trainer.trained:,} new cells in {trained - began:.1f} s; workers' start-up "
        f"{began - started:.1f} s; report {reported - trained:.1f} s; waited for MLflow "
        f"{time.perf_counter() - reported:.1f} s."
    )
    console.print(f"Report: {folder / 'report.html'}\n")
