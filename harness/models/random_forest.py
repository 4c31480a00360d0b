"""scikit-learn's random forest."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np

from harness.arrays import Array
from harness.metrics import as_output
from harness.models.base import Cost, Sample
from harness.models.estimator import Estimator, n_drawn
from harness.models.forest_surrogate import ForestSurrogate
from harness.spec.knobs import Params
from harness.spec.schema import Range, Space

_NODE_BYTES, _VALUE_BYTES = 64, 8  # in scikit-learn's trees; a node has a value for each class


class RandomForest(Estimator):
    defaults: ClassVar[Params] = {
        "rounds": 300,
        "max_depth": None,
        "max_leaves": None,
        "subsample": 1.0,
        "colsample": None,
        "min_samples_leaf": 1,
        "loss": None,
    }
    space: ClassVar[Space] = {
        "colsample": Range(low=0.05, high=1.0, log=True),
        "min_samples_leaf": Range(low=1, high=50, log=True),
        "subsample": Range(low=0.3, high=1.0),
        "max_depth": [None, 16, 8],
    }
    first_trials: ClassVar[tuple[Params, ...]] = (
        {},
        {"min_samples_leaf": 5},
        {"min_samples_leaf": 2, "colsample": 0.4},
    )
    library_defaults: ClassVar[Params] = {"rounds": 100}
    losses = ("squared_error", "absolute_error", "poisson")
    libraries = ("sklearn.ensemble", "numba")
    supports_monotonic = True
    surrogate = ForestSurrogate()
    cost = Cost(1e-3, 110e-9)

    @classmethod
    def defaults_for(cls, n_classes: int, n_features: int) -> Params:
        return cls.defaults | {
            "colsample": math.isqrt(n_features) / n_features if n_classes else 1.0
        }

    @classmethod
    def fit_bytes(cls, fixed: Params, space: Space, n_rows: int, n_classes: int) -> float:
        """The trees, grown as far as a target of pure noise would grow them."""

        def reach(knob: str) -> list[float]:
            values = space.get(knob, [(cls.defaults | fixed)[knob]])
            ends = (values.low, values.high) if isinstance(values, Range) else values
            return [math.inf if value is None else float(value) for value in ends]

        distinct_rows = n_rows * (1 - math.exp(-max(reach("subsample"))))
        # A leaf ends above its least size, and neighbours of one class share a leaf.
        leaf_rows = max(1.4 * min(reach("min_samples_leaf")) - 0.4, 1 + 2 / (n_classes or math.inf))
        by_depth = 2 ** min(max(reach("max_depth")), 64)
        leaves = min(distinct_rows / leaf_rows, by_depth, max(reach("max_leaves")))
        return max(reach("rounds")) * 2 * leaves * (_NODE_BYTES + _VALUE_BYTES * (n_classes or 1))

    def fit(self, train: Sample) -> None:
        super().fit(train)
        self.estimator.n_jobs = 1  # threads would add up the trees in the order that they finish

    def stages(self, train: Sample, watch: Sample, rounds: Sequence[int]) -> Iterator[Array]:
        self.fit(train)
        votes = (self._vote(tree, watch.X) for tree in self.estimator.estimators_)
        for count, total in enumerate(accumulate(votes), 1):
            if count in rounds:
                yield as_output(total / count, self.setup.n_classes)

    def out_of_bag(self, train: Sample) -> Array | None:
        if not self.estimator.bootstrap:
            return None
        n_rows, n_classes = len(train.y), self.setup.n_classes
        total, votes = np.zeros((n_rows, n_classes) if n_classes else n_rows), np.zeros(n_rows)
        for tree, seen in zip(
            self.estimator, self.estimator._get_estimators_indices(), strict=True
        ):
            unseen = np.flatnonzero(np.bincount(seen, minlength=n_rows) == 0)
            total[unseen] += self._vote(tree, train.X[unseen])
            votes[unseen] += 1
        return np.asarray((total.T / np.where(votes, votes, np.nan)).T)

    def _vote(self, tree: Any, X: Array) -> Array:
        values = tree.tree_.value[tree.tree_.apply(X), 0]
        return np.asarray(values if self.setup.n_classes else values[:, 0])

    def _class_and_settings(self, n_features: int) -> tuple[Any, dict[str, Any]]:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        params = self.setup.params
        settings = {
            "n_estimators": params["rounds"],
            "max_depth": params["max_depth"],
            "max_leaf_nodes": params["max_leaves"],
            "max_samples": params["subsample"] if params["subsample"] < 1 else None,
            "max_features": n_drawn(params["colsample"], n_features),
            "min_samples_leaf": params["min_samples_leaf"],
            "monotonic_cst": self.setup.monotonic or None,
            "n_jobs": self.setup.threads,
            "random_state": self.setup.seed,
        }
        if self.setup.n_classes:
            return RandomForestClassifier, settings
        return RandomForestRegressor, settings | {"criterion": params["loss"] or "squared_error"}
