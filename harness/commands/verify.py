"""Retrain without the cache, compare with stored results, and say what has changed."""

import json
from pathlib import Path

from rich.console import Console

from harness.analysis.summarising import summarise
from harness.analysis.summary_file import summary_files
from harness.commands.console import make_console
from harness.commands.differences import Difference, between_summaries, between_tables
from harness.commands.loading import Loaded, load
from harness.commands.training import Trainer
from harness.study.assembling import cell_of
from harness.study.edits import Edit, Part, by_part, edits_between
from harness.study.folder import STUDY_FILE, own_files, read_json, read_manifest
from harness.study.manifest import Manifest
from harness.study.origin import current_spec, spec_file
from harness.study.results import read_table
from harness.study.study import Study, Unloaded
from harness.study.tables import cell_files, table_files

_TABLES = ("folds.csv", "sweep.csv", "predictions.parquet", "holdout_predictions.parquet")
_SUMMARY = "summary.json"


def verify(
    folder: Path, quick: bool, tolerance: float, against: Path | None, workers: int | None
) -> bool:
    console, stored = make_console(), read_manifest(folder)
    unloaded = [Unloaded(**each) for each in read_json(folder / _SUMMARY).get("unloaded", [])]
    if against:
        other = against / stored.spec["name"]
        manifest = read_manifest(other)
        fresh = {
            name: (other / name).read_bytes()
            for name in own_files(other)
            if (other / name).exists()
        }
    else:
        loaded = load(*current_spec(folder, stored), without=unloaded)
        loaded.require_all()
        manifest, trainer = loaded.manifest(folder), Trainer(loaded, None, console, workers)
        fresh = _retrain_a_sample(loaded, trainer) if quick else _retrain(loaded, trainer, manifest)
    # A spec that was run from the record cannot differ from it.
    changes = _changes(stored, manifest, bool(against) or spec_file(folder, stored).is_file())

    found = _table_differences(folder, fresh, sample=quick, needs_all=not (quick or against))
    found |= _summary_difference(folder, fresh)
    scope = f"{len(read_table('folds.csv', fresh['folds.csv']))} cells; {', '.join(found)}"
    name, largest = max(found.items(), key=lambda item: item[1].size)
    _show(console, f"{folder}", name, largest, tolerance, scope)
    for change in changes or (["none of data, spec, code and versions"] if largest.size else []):
        console.print(f"  Changed: {change}.")
    for each in unloaded:
        console.print(f"  Not verified: {each.name}, which that run could not load.")
    return largest.size <= tolerance


def _retrain(loaded: Loaded, trainer: Trainer, manifest: Manifest) -> dict[str, bytes]:
    study = loaded.study(manifest, trainer.train_models(), looks={})
    return table_files(study) | summary_files(summarise(study))


def _retrain_a_sample(loaded: Loaded, trainer: Trainer) -> dict[str, bytes]:
    """One cell of each model, each on another fold."""
    picks = [(model, n % len(model.cells)) for n, model in enumerate(loaded.plan.models)]
    outcomes = trainer.complete([model.cells[index].job for model, index in picks])
    cells = []
    for model, index in picks:
        protocol = loaded.protocols[model.dataset.name]
        fold = protocol.folds[index]
        cell = cell_of(model.cells[index], fold, protocol, outcomes)
        cells.append((protocol, model.model.name, fold, cell))
    return cell_files(cells)


def _table_differences(
    folder: Path, fresh: dict[str, bytes], sample: bool, needs_all: bool
) -> dict[str, Difference]:
    found = {"folds.csv": Difference.total("it is missing")}
    for name in (name for name in _TABLES if name in own_files(folder)):
        if not (folder / name).exists():
            continue
        if name in fresh:
            before = read_table(name, (folder / name).read_bytes())
            found[name] = between_tables(before, read_table(name, fresh[name]), sample)
        elif needs_all:
            found[name] = Difference.total("nothing was produced this time")
    return found


def _summary_difference(folder: Path, fresh: dict[str, bytes]) -> dict[str, Difference]:
    """It must follow from the stored study, and, but for timings, from the fresh results too."""
    stored, found = read_json(folder / _SUMMARY), []
    if (folder / STUDY_FILE).exists():
        implied = summary_files(summarise(Study.read(folder / STUDY_FILE)))[_SUMMARY]
        found.append(between_summaries(stored, json.loads(implied), same_run=True))
    if _SUMMARY in fresh:
        found.append(between_summaries(stored, json.loads(fresh[_SUMMARY]), same_run=False))
    return {_SUMMARY: max(found, key=lambda each: each.size)} if found else {}


def _show(
    console: Console, folder: str, name: str, largest: Difference, tolerance: float, scope: str
) -> None:
    if largest.size == 0:
        console.print(f"{folder}: identical ({scope}).")
    elif largest.size <= tolerance:
        apart = f"at most {largest.size:.2g} apart"
        console.print(f"{folder}: within the tolerance of {tolerance:g}, {apart} ({scope}).")
    else:
        where = f"In {name}, {largest.where}"
        console.print(f"{folder}: different, beyond the tolerance of {tolerance:g}. {where}.")


def _changes(before: Manifest, after: Manifest, with_spec: bool) -> list[str]:
    edits = [edit for edit in edits_between(before, after) if with_spec or edit.part != "spec"]
    changes = [_in_words(part, own) for part, own in by_part(edits).items()]
    machines = [manifest.hardware.architecture for manifest in (before, after)]
    return changes + [f"processor ({' to '.join(machines)})"] * (machines[0] != machines[1])


def _in_words(part: Part, edits: list[Edit]) -> str:
    texts = "; ".join(edit.text for edit in edits)
    if part == "library versions":
        return f"{part} ({texts})"
    return f"{part} ({', '.join(dict.fromkeys(edit.subject for edit in edits))}); {texts}"
