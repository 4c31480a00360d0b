"""scikit-learn's AdaBoost: SAMME for classes, AdaBoost.R2 for numbers."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from harness.arrays import Array
from harness.models.base import Booster, Cost, Sample, booster_defaults
from harness.models.estimator import Estimator
from harness.spec.knobs import Params
from harness.spec.schema import Range, Space


class AdaBoost(Estimator, Booster):
    defaults: ClassVar[Params] = booster_defaults("subsample", "colsample", "l2", "loss") | {
        "learning_rate": 0.3,
        "rounds": 300,
        "max_depth": 3,
        "patience": 50,
    }
    space: ClassVar[Space] = {
        "learning_rate": Range(low=0.05, high=1.0, log=True),
        "rounds": Range(low=50, high=500),
        "max_depth": Range(low=1, high=8),
        "min_samples_leaf": Range(low=2, high=100, log=True),
    }
    first_trials: ClassVar[tuple[Params, ...]] = ({}, {"max_depth": 1}, {"max_depth": 7})
    takes_missing = False
    cost = Cost(1e-3, 150e-9)

    def _class_and_settings(self, n_features: int) -> tuple[Any, dict[str, Any]]:
        from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        params, classify = self.setup.params, self.setup.n_classes > 0
        tree = (DecisionTreeClassifier if classify else DecisionTreeRegressor)(
            max_depth=params["max_depth"],
            max_leaf_nodes=params["max_leaves"],
            min_samples_leaf=params["min_samples_leaf"],
        )
        return AdaBoostClassifier if classify else AdaBoostRegressor, {
            "estimator": tree,
            "n_estimators": params["rounds"],
            "learning_rate": params["learning_rate"],
            "random_state": self.setup.seed,
        }

    def _fit(self, train: Sample) -> None:
        # It refuses a first tree that is no better than chance, so classes must never tie exactly.
        nudge = 1 + 1e-9 * (np.arange(len(train.y)) == 0)
        super()._fit(
            replace(train, weights=nudge * (1 if train.weights is None else train.weights))
        )

    def _staged(self, X: Any, rounds: Sequence[int]) -> Iterator[Array]:
        # Its own stages end where it stopped by itself, and take quadratic time in regression.
        for count in rounds:
            part = copy.copy(self.estimator)
            part.estimators_ = part.estimators_[:count]
            part.estimator_weights_ = part.estimator_weights_[:count]
            yield part.predict_proba(X) if self.setup.n_classes else part.predict(X)
