"""A study as the tabular result files."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.folds import Fold
from harness.files import as_csv
from harness.models.predictor import prediction_columns
from harness.records import as_plain
from harness.search.history import TrialResult
from harness.study.protocol import Context, Protocol
from harness.study.study import Cell, Failure, Study

_PLACE = ["dataset", "model", "repeat", "fold"]
_TRIAL = [
    "trial",
    "state",
    "chosen",
    "params",
    "screening_score",
    "score",
    "rounds",
    "screening_params",
]


PlacedCell = tuple[Protocol, str, Fold, Cell | Failure]  # with its model's name


def table_files(study: Study) -> dict[str, bytes]:
    files = cell_files(_cells(study))
    if sweep := list(_sweep_rows(study)):
        files["sweep.csv"] = _fold_file(sweep)
    if holdout := list(_holdout_predictions(study)):
        files["holdout_predictions.parquet"] = _parquet(holdout)
    return files


def cell_files(cells: Iterable[PlacedCell]) -> dict[str, bytes]:
    folds, timings, trials, predictions = (list[Any]() for _ in range(4))
    for protocol, model, fold, cell in cells:
        folds.append(_fold_row(protocol, model, fold, cell))
        if isinstance(cell, Cell):
            place = _place(protocol, model, fold)
            timings.append(place | _timing_row(cell))
            trials += [place | _trial_row(trial) for trial in cell.search.trials]
            rows = protocol.rows.take(fold.test)
            predictions.append(_predictions(place, protocol, rows, cell.predictions))
    return {
        "folds.csv": _fold_file(folds),
        "timings.csv": as_csv(pd.DataFrame(timings, columns=None if timings else _PLACE)),
        "trials.parquet": pd.DataFrame(trials, columns=_PLACE + _TRIAL).to_parquet(),
        "predictions.parquet": _parquet(predictions),
    }


def _fold_file(rows: list[dict[str, Any]]) -> bytes:
    return as_csv(pd.DataFrame(rows).astype({"rounds": "Int64"}))


def _fold_row(protocol: Protocol, model: str, fold: Fold, cell: Cell | Failure) -> dict[str, Any]:
    row = _place(protocol, model, fold)
    row |= {"status": "failed", "n_train": fold.n_train, "n_test": len(fold.test)}
    row |= {"rounds": None, "params": "{}", **dict.fromkeys(protocol.metrics)}
    if isinstance(cell, Cell):
        row |= {"status": "ok", "n_train": cell.n_train, "rounds": cell.rounds}
        row |= {"params": _as_text(cell.params), **cell.scores}
    return row


def _cells(study: Study) -> Iterator[PlacedCell]:
    for dataset in study.by_name:
        for model in dataset.models.values():
            for fold, cell in zip(dataset.protocol.folds, model.cells, strict=True):
                yield dataset.protocol, model.name, fold, cell


def _sweep_rows(study: Study) -> Iterator[dict[str, Any]]:
    for dataset in study.by_name:
        for model in dataset.models.values():
            for point in model.sweep:
                for fold, cell in zip(dataset.protocol.folds, point.cells, strict=True):
                    row = _fold_row(dataset.protocol, model.name, fold, cell)
                    yield {"value": str(point.value), **row}


def _holdout_predictions(study: Study) -> Iterator[pd.DataFrame]:
    for dataset in study.by_name:
        protocol = dataset.protocol
        for model in dataset.models.values():
            if protocol.holdout and model.holdout:
                place = {"dataset": protocol.name, "model": model.name}
                table = _predictions(place, protocol, protocol.holdout, model.holdout.predictions)
                yield table.assign(row=table["row"] - protocol.holdout_start)


def _place(protocol: Protocol, model: str, fold: Fold) -> dict[str, Any]:
    return dict(zip(_PLACE, (protocol.name, model, fold.repeat, fold.index), strict=True))


def _trial_row(trial: TrialResult) -> dict[str, Any]:
    screened = None if trial.screening_params is None else _as_text(trial.screening_params)
    return {**as_plain(trial), "params": _as_text(trial.params), "screening_params": screened}


def _timing_row(cell: Cell) -> dict[str, Any]:
    row = {"rounds": cell.rounds or 0, **as_plain(cell.timing)}
    machines = row.pop("machines")
    return row | {"machine": "; ".join(map(str, machines))}


def _as_text(params: dict[str, Any]) -> str:
    return json.dumps(params, sort_keys=True, default=as_plain)


def _predictions(
    place: dict[str, Any], protocol: Protocol, rows: Context, outputs: Array
) -> pd.DataFrame:
    """Classes are under `label` and `predicted_label`; numbers under `target` and `prediction`."""
    labels = protocol.about.labels
    table = pd.DataFrame(place | {"row": rows.source_rows, "target": rows.y})
    if rows.ids is not None:
        table.insert(len(place) + 1, "id", np.strings.decode(rows.ids))
    columns = prediction_columns(outputs, labels)
    if labels:
        table["label"] = pd.array(labels, dtype="str").take(rows.y.astype(int))
        columns = columns.rename(columns={"prediction": "predicted_label"})
    if protocol.about.task == "binary":
        table["prediction"] = outputs[:, 1]
    return pd.concat([table, columns], axis=1)


def _parquet(parts: list[pd.DataFrame]) -> bytes:
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=[*_PLACE, "row"])
    return bytes(table.to_parquet())
