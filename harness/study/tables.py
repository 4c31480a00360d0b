"""A study as the tabular result files."""

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from harness.arrays import Array
from harness.data.folds import Fold
from harness.files import as_csv
from harness.models.predictor import prediction_columns
from harness.records import as_plain
from harness.search.history import TrialResult
from harness.study.protocol import Protocol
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


@dataclass(frozen=True)
class _Predicted:
    """A part of a file of predictions, before it becomes a table, which is far larger."""

    place: dict[str, Any]
    protocol: Protocol
    fold: Fold | None  # None for the holdout
    outputs: Array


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
            predictions.append(_Predicted(place, protocol, fold, cell.predictions))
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


def _holdout_predictions(study: Study) -> Iterator[_Predicted]:
    for dataset in study.by_name:
        protocol = dataset.protocol
        for model in dataset.models.values():
            if protocol.holdout and model.holdout:
                place = {"dataset": protocol.name, "model": model.name}
                yield _Predicted(place, protocol, None, model.holdout.predictions)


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


def _predictions(part: _Predicted) -> pa.Table:
    """Classes are under `label` and `predicted_label`; numbers under `target` and `prediction`."""
    place, protocol, outputs = part.place, part.protocol, part.outputs
    rows = protocol.rows.take(part.fold.test) if part.fold else protocol.holdout
    assert rows is not None
    labels, first_row = protocol.about.labels, 0 if part.fold else protocol.holdout_start
    table = pd.DataFrame(place | {"row": rows.source_rows - first_row, "target": rows.y})
    if rows.ids is not None:
        table.insert(len(place) + 1, "id", np.strings.decode(rows.ids))
    columns = prediction_columns(outputs, labels)
    if labels:
        table["label"] = pd.array(labels, dtype="str").take(rows.y.astype(int))
        columns = columns.rename(columns={"prediction": "predicted_label"})
    if protocol.about.task == "binary":
        table["prediction"] = outputs[:, 1]
    table = pd.concat([table, columns], axis=1)
    return pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()


def _parquet(parts: list[_Predicted]) -> bytes:
    """One model at a time: every dataset's classes add columns, so the whole can be vast."""
    if not parts:
        return bytes(pd.DataFrame(columns=[*_PLACE, "row"]).to_parquet())
    examples = {part.protocol.name: part for part in parts}.values()
    schema = pa.unify_schemas([_predictions(part).schema for part in examples])
    with parquet.ParquetWriter(buffer := io.BytesIO(), schema) as writer:
        for _, own in groupby(parts, lambda part: (part.protocol.name, part.place["model"])):
            tables = [schema.empty_table(), *map(_predictions, own)]
            writer.write_table(pa.concat_tables(tables, promote_options="default"))
    return buffer.getvalue()
