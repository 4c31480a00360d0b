"""scikit-learn's histogram gradient boosting."""

import inspect
from typing import Any, ClassVar

from harness.models.base import Booster, Cost, Sample, booster_defaults
from harness.models.estimator import Estimator
from harness.models.scratch_surrogate import ScratchSurrogate
from harness.spec.knobs import Params


class HistGBM(Estimator, Booster):
    defaults: ClassVar[Params] = booster_defaults("subsample")
    library_defaults: ClassVar[Params] = {
        "learning_rate": 0.1,
        "rounds": 100,
        "max_depth": None,
        "max_leaves": 31,
        "l2": 0.0,
    }
    losses = ("squared_error", "absolute_error", "quantile", "poisson", "gamma")
    supports_monotonic = True
    surrogate = ScratchSurrogate(columns_by_split=True)
    rounds_name = "max_iter"
    unused_native = ("validation_fraction", "n_iter_no_change", "tol", "scoring")
    cost = Cost(7e-4, 13e-9)

    def _fit(self, train: Sample) -> None:
        """Left alone, it would bin the rows again for every trial and every warm start."""
        if not _bins_as_expected(self.estimator):
            super()._fit(train)
            return
        estimator, bin_data = self.estimator, self.estimator._bin_data

        def bin_once(*arguments: Any, **keywords: Any) -> Any:
            if "hist_gbm" not in train.cache:
                train.cache["hist_gbm"] = bin_data(*arguments, **keywords), estimator._bin_mapper
            binned, estimator._bin_mapper = train.cache["hist_gbm"]
            return binned

        estimator._bin_data = bin_once
        try:
            super()._fit(train)
        finally:
            del estimator._bin_data

    def _class_and_settings(self, n_features: int) -> tuple[Any, dict[str, Any]]:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        params = self.setup.params
        same = ("learning_rate", "max_depth", "min_samples_leaf")
        settings = {knob: params[knob] for knob in same} | {
            "max_iter": params["rounds"],
            "max_leaf_nodes": params["max_leaves"],  # left alone, it would be 31
            "max_features": params["colsample"],
            "l2_regularization": params["l2"],
            "monotonic_cst": self.setup.monotonic or None,
            "early_stopping": False,  # left alone, it would withhold rows from large data
            "random_state": self.setup.seed,
        }
        if self.setup.n_classes:
            return HistGradientBoostingClassifier, settings
        settings |= {"loss": params["loss"] or "squared_error", "quantile": self.setup.quantile}
        return HistGradientBoostingRegressor, settings


def _bins_as_expected(estimator: Any) -> bool:
    """Whether the private method that `_fit` wraps is the one that it was written for."""
    method = getattr(type(estimator), "_bin_data", None)
    if not inspect.isfunction(method):
        return False
    arguments = list(inspect.signature(method).parameters)
    expected = ["self", "X", "sample_weight", "is_training_data"]
    return arguments == expected and "_bin_mapper" in method.__code__.co_names
