"""Logistic or ridge regression on standardised features: what do the trees add?"""

from typing import Any, ClassVar

import numpy as np

from harness.models.base import Cost, Sample
from harness.models.estimator import Estimator
from harness.spec.knobs import Params
from harness.spec.schema import Range, Space


class Linear(Estimator):
    defaults: ClassVar[Params] = {"l2": 1.0}
    space: ClassVar[Space] = {"l2": Range(low=0.001, high=1000.0, log=True)}
    library_defaults: ClassVar[Params] = {}
    libraries = ("sklearn.linear_model",)
    takes_missing = False
    cost = Cost(5e-3, 200e-9)
    fitted = (*Estimator.fitted, "low", "high", "mean", "spread")

    def _build(self, train: Sample) -> None:
        super()._build(train)
        X = super().filled(train.X).astype(np.float64)
        # A line has no answer to infinity or to wild extrapolation: hold values to a sane range.
        sane = np.ma.masked_outside(X, -1e29, 1e29)
        self.low, self.high = sane.min(axis=0).filled(0), sane.max(axis=0).filled(0)
        X = X.clip(self.low, self.high)
        self.mean, self.spread = X.mean(axis=0), np.where(self.high > self.low, X.std(axis=0), 1)

    def filled(self, X: Any) -> Any:
        return (super().filled(X).clip(self.low, self.high) - self.mean) / self.spread

    def _class_and_settings(self, n_features: int) -> tuple[Any, dict[str, Any]]:
        from sklearn.linear_model import LogisticRegression, Ridge

        l2 = max(self.setup.params["l2"], 1e-8)
        if not self.setup.n_classes:
            return Ridge, {"alpha": l2}
        # scikit-learn 1.10 replaces `C` by `alpha`, and warns at every fit that is given `C`.
        penalty = {"alpha": l2} if "alpha" in LogisticRegression().get_params() else {"C": 1 / l2}
        return LogisticRegression, penalty | {"max_iter": 2000}
