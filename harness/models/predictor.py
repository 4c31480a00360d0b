"""A final model that takes a table as users have it. This is what `harness export` saves."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.columns import Column, ColumnReader, LabelType, to_features
from harness.data.dataset import Dataset
from harness.data.grid import RawTable
from harness.data.prepare import Prepared
from harness.data.profiles import ColumnProfile
from harness.errors import InputError, listed
from harness.models.pipeline import Pipeline
from harness.spec.schema import Reading
from harness.text import label_key

MODEL_FORMAT = 2
_INTEGER = r"0|-?[1-9]\d{0,17}"


@dataclass(frozen=True)
class Interface:
    """What a model needs to know of the rows that it was trained on."""

    columns: list[Column]
    features: list[str]
    labels: tuple[str, ...]
    missing: list[str]
    label_type: LabelType = "text"
    profiles: dict[str, ColumnProfile] | None = None  # by column; models of 0.2.0 have none
    sorts_classes: bool = False  # in a loaded model's `classes_`; earlier ones follow `labels`
    array_width: int | None = None  # of the `X` that it was trained on, if that was an array

    @classmethod
    def of(cls, prepared: Prepared, training: Dataset) -> Self:
        columns = [c for c in prepared.columns if c.features_among(training.features.columns)]
        return cls(
            columns,
            list(training.features),
            training.labels,
            prepared.spec.missing,
            _label_type(training.labels, prepared.target),
            {c.name: ColumnProfile.of(c.values_in(prepared.data.features)) for c in columns},
            sorts_classes=True,
            array_width=prepared.array_width,
        )

    def features_of(self, table: RawTable, reading: Reading) -> pd.DataFrame:
        """Read the model's columns as they were read in training, whatever the others hold."""
        present = set(map(label_key, table.frame))
        if absent := [c.name for c in self.columns if label_key(c.name) not in present]:
            raise InputError(f"the model needs columns that are not there: {listed(absent)}.")
        reading = self.with_missing(reading)
        names = list(map(ColumnReader(table, reading).find, (c.name for c in self.columns)))
        reader = ColumnReader(
            replace(table, frame=table.frame[list(dict.fromkeys(names))]), reading
        )
        values = {
            column.name: self._read(reader, name, column)
            for name, column in zip(names, self.columns, strict=True)
        }
        return to_features(values)[self.features]

    def with_missing(self, reading: Reading) -> Reading:
        return reading.model_copy(update={"missing": self.missing + reading.missing})

    def _read(self, reader: ColumnReader, name: str, column: Column) -> pd.Series:
        if self.profiles is None:
            return reader.read(name, column)[0]
        trained = self.profiles[column.name]
        values = reader.read_as_trained(name, column, trained)
        if not _is_grid_point(values, trained):
            trained.require_alike(name, values, reader.reading.as_is)
        if column.kind == "category" and len(unseen := trained.unseen(values)):
            reader.table.warnings.append(
                f"'{name}' has labels that training did not, in {unseen.sum():,} row(s): "
                f"{listed(unseen.index, 5)}."
            )
        return values


@dataclass(frozen=True)
class Predictor:
    """Its methods take a spec's reading keys as `settings`, such as `as_is=["region"]`."""

    interface: Interface
    pipeline: Pipeline
    team_code: dict[str, str] | None = None  # a digest of each of the team's modules in training
    format: int = MODEL_FORMAT  # of the file that it came from

    @property
    def classes_(self) -> Array:
        return _typed(self.interface.labels, self.interface.label_type).to_numpy()  # type: ignore[no-any-return]

    def predict(self, frame: pd.DataFrame, **settings: object) -> Array:
        """Labels, or values."""
        return np.asarray(self.predict_frame(frame, **settings)["prediction"])

    def predict_proba(self, frame: pd.DataFrame, **settings: object) -> Array:
        """A column for each of `classes_`."""
        return np.asarray(self.predict_frame(frame, **settings).iloc[:, 1:])

    def predict_frame(self, frame: pd.DataFrame, **settings: object) -> pd.DataFrame:
        """`prediction` and, for classes, `probability_<label>`, with the rows in their order."""
        return self.score(RawTable.of(frame), Reading.model_validate(settings)).set_axis(
            frame.index
        )

    def score(self, table: RawTable, reading: Reading) -> pd.DataFrame:
        outputs = self.pipeline.predict(self.interface.features_of(table, reading))
        return prediction_columns(outputs, self.interface.labels, self.interface.label_type)

    def features_of(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self.interface.features_of(RawTable.of(frame), Reading())


def prediction_columns(
    outputs: Array,
    labels: tuple[str, ...],
    label_type: LabelType = "text",
    classes: Array | None = None,
) -> pd.DataFrame:
    """The `prediction` is each row's likeliest class, unless its class is given."""
    if not labels:
        return pd.DataFrame({"prediction": outputs})
    probabilities = {f"probability_{label}": outputs[:, k] for k, label in enumerate(labels)}
    chosen = _typed(labels, label_type).take(outputs.argmax(axis=1) if classes is None else classes)
    return pd.DataFrame({"prediction": chosen, **probabilities})


def _is_grid_point(values: pd.Series, trained: ColumnProfile) -> bool:
    """Partial dependence gives every row one number, which can be tiny where training spans 0."""
    if len(trained.signs) < 2 or values.dtype.kind != "f":
        return False
    return bool(values.iloc[0] != 0 and (values == values.iloc[0]).all())


def _typed(labels: tuple[str, ...], label_type: LabelType) -> pd.Index:
    if label_type == "boolean":
        return pd.Index([label_key(label) == "true" for label in labels])
    dtype = {"text": "str", "integer": "int64", "float": "float64"}[label_type]
    return pd.Index(labels, dtype="str").astype(dtype)


def _label_type(labels: tuple[str, ...], target: Column) -> LabelType:
    """A DataFrame's own type, or for a file the one that pandas would read."""
    if not labels or target.label_type == "text":
        return "text"
    if set(map(label_key, labels)) == {"true", "false"}:
        return "boolean"
    if target.label_type != "float" and all(re.fullmatch(_INTEGER, label) for label in labels):
        return "integer"
    numeric = target.kind == "number" or target.label_type == "float"
    return (
        "float"
        if numeric and pd.to_numeric(pd.Series(labels), errors="coerce").notna().all()
        else "text"
    )
