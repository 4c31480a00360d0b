"""The mean, or the classes' shares: what a model must beat to be of any use."""

from typing import Any

import numpy as np

from harness.arrays import Array
from harness.models.base import Cost, Model, Sample


class Constant(Model):
    cost = Cost(0.0, 0.0)
    fitted = ("value",)

    def fit(self, train: Sample) -> None:
        n_classes = self.setup.n_classes
        targets = np.eye(n_classes)[train.y.astype(np.intp)] if n_classes else train.y
        self.value = np.average(targets, axis=0, weights=train.weights)

    def predict(self, X: Any) -> Array:
        return np.repeat([self.value], len(X), axis=0)
