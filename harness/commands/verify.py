"""Retrain without the cache, compare with stored results, and say what has changed."""

import io
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console

from harness.commands.console import make_console
from harness.commands.training import Trainer
from harness.runner.plan import Plan
from harness.store.folder import read_json, read_table
from harness.store.manifest import current_spec, make_manifest, original_spec_file
from harness.store.run import Run
from harness.store.tables import table_files

_PLACE = ["dataset", "model", "repeat", "fold", "value", "row"]
_COMPARED = ("folds.csv", "sweep.csv", "predictions.parquet", "holdout_predictions.parquet")


def verify(
    folder: Path, quick: bool, tolerance: float, against: Path | None, workers: int | None
) -> bool:
    console, stored = make_console(), read_json(folder / "manifest.json")
    if against:
        other = against / stored["spec"]["name"]
        manifest = read_json(other / "manifest.json")
        files = {name: (other / name).read_bytes() for name in _COMPARED if (other / name).exists()}
    else:
        manifest, files = _retrain(folder, quick, console, workers)
        if not original_spec_file(folder).is_file():
            manifest["spec"] = stored["spec"]  # it was run from the record, so it cannot differ

    tables, gaps = {name: _read(name, files[name]) for name in _COMPARED if name in files}, {}
    for name in (name for name in _COMPARED if (folder / name).exists()):
        if name in tables:
            before = _read(name, (folder / name).read_bytes())
            gaps[name] = _largest_gap(before, tables[name], quick)
        elif not (quick or against):
            gaps[name] = (np.inf, "nothing was produced this time")
    name, (gap, where) = max(
        gaps.items(), key=lambda item: item[1][0], default=("folds.csv", (np.inf, "it is missing"))
    )
    scope = f"{len(tables['folds.csv'])} cells; {', '.join(gaps)}"
    if gap == 0:
        console.print(f"{folder}: identical ({scope}).")
    elif gap <= tolerance:
        console.print(
            f"{folder}: within the tolerance of {tolerance:g}, at most {gap:.2g} apart ({scope})."
        )
    else:
        console.print(
            f"{folder}: different, beyond the tolerance of {tolerance:g}. In {name}, {where}."
        )
    changes = _changes(stored, manifest)
    for change in changes or (["none of data, spec, code and versions"] if gap else []):
        console.print(f"  Changed: {change}.")
    return gap <= tolerance


def _retrain(
    folder: Path, quick: bool, console: Console, workers: int | None
) -> tuple[dict[str, Any], dict[str, bytes]]:
    run = Run(Plan(*current_spec(folder)))
    for index, (_, entry) in enumerate(run.plan.entries() if quick else ()):
        entry.cells, entry.sweep = [entry.cells[index % len(entry.cells)]], {}
    jobs = [entry.cells[0] for _, entry in run.plan.entries()] if quick else run.plan.jobs()
    with closing(Trainer(run, None, console, workers)) as trainer:
        trainer.complete(jobs)
    with run.plan.modules:
        return make_manifest(run.plan, folder), table_files(run)


def _read(name: str, content: bytes) -> pd.DataFrame:
    table = (read_table if name.endswith(".csv") else pd.read_parquet)(io.BytesIO(content))
    return table.set_index([key for key in _PLACE if key in table])


def _largest_gap(stored: pd.DataFrame, fresh: pd.DataFrame, sample: bool) -> tuple[float, str]:
    """The largest difference relative to its column's size, and where it is."""
    unmatched = (
        fresh.index.difference(stored.index)
        if sample
        else fresh.index.symmetric_difference(stored.index)
    )
    if len(unmatched):
        return np.inf, f"{len(unmatched):,} rows are on one side only, such as {unmatched[0]}"
    stored, largest = stored.loc[fresh.index], (0.0, "")
    for column in fresh.columns.intersection(stored.columns):
        before, after = stored[column], fresh[column]
        differs = ~((before == after) | (before.isna() & after.isna()))
        if not differs.any():
            continue
        gaps = differs * np.finfo(float).max
        if before.dtype.kind == after.dtype.kind == "f":
            size = before.abs().groupby("dataset").transform("max")
            gaps = ((after - before).abs() / size).fillna(np.inf).where(differs, 0)
        at = int(gaps.argmax())
        place = " / ".join(map(str, fresh.index[at]))
        largest = max(
            largest,
            (gaps.iloc[at], f"{column} of {place} was {before.iloc[at]} and is {after.iloc[at]}"),
        )
    return largest


def _changes(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    changes = []
    for part, title in (
        ("data", "data"),
        ("spec", "spec"),
        ("code", "code"),
        ("versions", "library versions"),
    ):
        old, new = before[part], after[part]
        keys = [key for key in old if key in new and old[key] != new[key]]
        if part == "versions":
            keys = [f"{key} {old[key]} to {new[key]}" for key in keys]
        changes += [f"{title} ({', '.join(keys)})"] if keys else []
    machines = [manifest["hardware"]["architecture"] for manifest in (before, after)]
    return changes + [f"processor ({' to '.join(machines)})"] * (machines[0] != machines[1])
