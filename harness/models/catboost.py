"""CatBoost, from the `catboost` extra. It gets the same encoded categories as the others."""

import importlib.util
import inspect
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from harness.arrays import Array
from harness.errors import missing_extra
from harness.models.base import Booster, Setup, booster_defaults, check_native
from harness.models.estimator import Estimator
from harness.spec.knobs import Params


class CatBoost(Estimator, Booster):
    defaults: ClassVar[Params] = booster_defaults("max_leaves", "min_samples_leaf")
    losses = ("squared_error", "absolute_error", "quantile")
    libraries = ("catboost",)
    supports_monotonic = True
    rounds_name = "iterations"
    cost = 6.0

    def _class_and_settings(self, n_features: int) -> tuple[Any, dict[str, Any]]:
        from catboost import CatBoostClassifier, CatBoostRegressor

        setup, params = self.setup, self.setup.params
        settings = {
            "iterations": params["rounds"],
            "learning_rate": params["learning_rate"],
            "depth": params["max_depth"] or 16,
            "bootstrap_type": "Bernoulli",
            "subsample": params["subsample"],
            "rsm": params["colsample"],
            "l2_leaf_reg": params["l2"],
            "leaf_estimation_iterations": 1,  # its default changes with the number of rounds
            "monotone_constraints": list(setup.monotonic) or None,
            "model_shrink_rate": 0,
            "random_seed": setup.seed,
            "thread_count": setup.threads,
            "logging_level": "Silent",
            "allow_writing_files": False,
        }
        if setup.n_classes:
            return CatBoostClassifier, settings
        losses = {"absolute_error": "MAE", "quantile": f"Quantile:alpha={setup.quantile}"}
        return CatBoostRegressor, settings | {"loss_function": losses.get(params["loss"], "RMSE")}

    def _staged(self, X: Any, rounds: Sequence[int]) -> Iterator[Array]:
        method = self.estimator.predict_proba if self.setup.n_classes else self.estimator.predict
        return (method(X, ntree_end=count, thread_count=self.setup.threads) for count in rounds)

    @classmethod
    def check(cls, setup: Setup) -> None:
        if importlib.util.find_spec("catboost") is None:
            raise missing_extra("catboost", "catboost")
        if setup.native:
            kind, settings = cls(setup)._class_and_settings(1)
            check_native(setup, inspect.signature(kind).parameters, settings)
