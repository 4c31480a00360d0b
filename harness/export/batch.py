"""Rows that have been read for a model, and what the model says of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.errors import InputError, unknown
from harness.export.scoring import Scoring
from harness.models.predictor import Predictor, prediction_columns


@dataclass(frozen=True, eq=False)
class ScoredBatch:
    predictor: Predictor
    scoring: Scoring
    features: pd.DataFrame

    @cached_property
    def outputs(self) -> Array:
        """Values, or probabilities in the order of the interface's labels."""
        return self.predictor.pipeline.predict(self.features)

    @cached_property
    def scores(self) -> pd.DataFrame:
        labels, label_type = self.predictor.interface.labels, self.predictor.interface.label_type
        if self.scoring.cut_off is None:
            return prediction_columns(self.outputs, labels, label_type)
        refused = (self.outputs[:, 1] > self.scoring.cut_off.probability).astype(np.intp)
        decisions = pd.array(["accept", "refuse"], dtype="str").take(refused)
        table = prediction_columns(self.outputs, labels, label_type, refused)
        return table.assign(decision=decisions)

    def classes_to_explain(self, label: object = None) -> Array:
        """For each row: the `label`'s, else the positive class of two, else the predicted one."""
        labels, n_rows = self.predictor.classes_.tolist(), len(self.features)
        if label is None:
            return self.outputs.argmax(axis=1) if len(labels) > 2 else np.ones(n_rows, np.intp)
        if not labels:
            raise InputError("this model predicts a number, so it has no labels.")
        if label not in labels:
            raise unknown("label", label, labels)
        if labels.index(label) not in self.predictor.pipeline.preprocessing.classes:
            raise InputError(f"no training row had the label '{label}', so it has no score.")
        return np.full(n_rows, labels.index(label))

    def shift(self) -> pd.DataFrame:
        from harness.export.shift import shift  # a served model needs none of the analysis

        return shift(self.scoring, self.scores, self.features)
