"""A final model that takes a table as users have it. This is what `harness export` saves."""

import io
from dataclasses import dataclass
from typing import Self

import joblib
import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.columns import Column, ColumnReader, to_features
from harness.data.dataset import Dataset
from harness.data.grid import Table
from harness.data.prepare import Prepared
from harness.errors import InputError, listed
from harness.models.pipeline import Pipeline
from harness.spec.schema import Reading
from harness.text import label_key

MODEL_FORMAT = 1


@dataclass(frozen=True)
class Interface:
    """What a model needs to know of the table that it was trained on."""

    columns: list[Column]
    features: list[str]
    labels: tuple[str, ...]
    missing: list[str]

    @classmethod
    def of(cls, prepared: Prepared, training: Dataset) -> Self:
        return cls(
            prepared.columns, list(training.features), training.labels, prepared.spec.missing
        )


@dataclass(frozen=True)
class Predictor:
    interface: Interface
    pipeline: Pipeline
    format: int = MODEL_FORMAT

    @property
    def classes_(self) -> Array:
        return np.array(self.interface.labels, object)

    def predict(self, frame: pd.DataFrame) -> Array:
        """Labels, or values."""
        return np.asarray(self.predict_frame(frame)["prediction"])

    def predict_proba(self, frame: pd.DataFrame) -> Array:
        """A column for each of `classes_`."""
        return np.asarray(self.predict_frame(frame).iloc[:, 1:])

    def predict_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`prediction` and, for classes, `probability_<label>`, with the rows in their order."""
        return self.score(Table.of(frame), Reading()).set_axis(frame.index)

    def score(self, table: Table, reading: Reading) -> pd.DataFrame:
        outputs = self.pipeline.predict(self._features(table, reading))
        return prediction_columns(outputs, self.interface.labels)

    def features_of(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self._features(Table.of(frame), Reading())

    def _features(self, table: Table, reading: Reading) -> pd.DataFrame:
        columns, present = self.interface.columns, set(map(label_key, table.frame))
        if absent := [column.name for column in columns if label_key(column.name) not in present]:
            raise InputError(f"the model needs columns that are not there: {listed(absent)}.")
        missing = self.interface.missing + reading.missing
        reader = ColumnReader(table, reading.model_copy(update={"missing": missing}))
        values = {
            column.name: reader.read(reader.find(column.name), column)[0] for column in columns
        }
        return to_features(values)[self.interface.features]

    def to_bytes(self) -> bytes:
        joblib.dump(self, buffer := io.BytesIO())
        return buffer.getvalue()

    @staticmethod
    def from_bytes(content: bytes) -> "Predictor":
        predictor = joblib.load(io.BytesIO(content))
        if not isinstance(predictor, Predictor) or predictor.format > MODEL_FORMAT:
            raise InputError(
                "this model was not exported by this or an earlier version of harness."
            )
        return predictor


def prediction_columns(outputs: Array, labels: tuple[str, ...]) -> pd.DataFrame:
    if not labels:
        return pd.DataFrame({"prediction": outputs})
    probabilities = {f"probability_{label}": outputs[:, k] for k, label in enumerate(labels)}
    likeliest = pd.array(labels, dtype="str").take(outputs.argmax(axis=1))
    return pd.DataFrame({"prediction": likeliest, **probabilities})
