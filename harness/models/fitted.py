"""A model that was fitted elsewhere. `production.py` scores the rows once, before any training."""

from typing import Any

from harness.arrays import Array
from harness.models.base import Sample
from harness.models.incumbent import Incumbent


class AlreadyFitted(Incumbent):
    """Its features are its own predictions. A bare decision function is treated as points are."""

    def fit(self, train: Sample) -> None:
        self.curve = None
        if train.X.shape[1] == 1:
            super().fit(train)

    def predict(self, X: Any) -> Array:
        return super().predict(X) if X.shape[1] == 1 else X.to_numpy(float)
