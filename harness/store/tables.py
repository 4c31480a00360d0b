"""The tabular result files."""

import json
from typing import Any

import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.models.predictor import prediction_columns
from harness.store.files import as_csv
from harness.store.run import Run

_CELL = ["dataset", "model", "repeat", "fold"]
_TRIAL = ["trial", "state", "chosen", "params", "screening_score", "score", "rounds"]


def fold_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows).astype({"rounds": "Int64"})


def table_files(run: Run) -> dict[str, bytes]:
    folds, sweep, timings, trials, predictions, holdout = (list[Any]() for _ in range(6))
    for comparison, entry in run.plan.entries():
        prepared = comparison.prepared
        folds += map(run.row, entry.cells)
        for value, cells in entry.sweep.items():
            sweep += [{"value": str(value), **run.row(job)} for job in cells]
        for job in (job for job in entry.cells if run.ok([job])):
            timings.append(job.names | run.costs(job))
            trials += [
                job.names | trial | {"params": json.dumps(trial["params"], sort_keys=True)}
                for trial in run.values(job)["trials"]
            ]
            predictions.append(_predictions(job.names, prepared.data, *run.predictions(job)))
        outputs = run.holdout_predictions(comparison, entry)
        if prepared.holdout and outputs is not None:
            names = {"dataset": comparison.name, "model": entry.name}
            table = _predictions(names, prepared.holdout, slice(None), outputs)
            holdout.append(table.assign(row=table["row"] - prepared.holdout_start))
    files = {
        "folds.csv": as_csv(fold_table(folds)),
        "timings.csv": as_csv(pd.DataFrame(timings, columns=None if timings else _CELL)),
        "trials.parquet": pd.DataFrame(trials, columns=_CELL + _TRIAL).to_parquet(),
        "predictions.parquet": _parquet(predictions),
    }
    if sweep:
        files["sweep.csv"] = as_csv(fold_table(sweep))
    if holdout:
        files["holdout_predictions.parquet"] = _parquet(holdout)
    return files


def _predictions(
    names: dict[str, Any], data: Dataset, test: Array | slice, outputs: Array
) -> pd.DataFrame:
    """Classes are under `label` and `predicted_label`; numbers under `target` and `prediction`."""
    table = pd.DataFrame(names | {"row": data.rows[test], "target": data.y[test]})
    columns = prediction_columns(outputs, data.labels)
    if data.labels:
        table["label"] = pd.array(data.labels, dtype="str").take(data.y[test].astype(int))
        columns = columns.rename(columns={"prediction": "predicted_label"})
    if data.task == "binary":
        table["prediction"] = outputs[:, 1]
    return pd.concat([table, columns], axis=1)


def _parquet(parts: list[pd.DataFrame]) -> bytes:
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=[*_CELL, "row"])
    return bytes(table.to_parquet())
