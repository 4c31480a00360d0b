"""scikit-learn's exact gradient boosting."""

from typing import Any, ClassVar

from harness.models.base import Booster, Cost, Setup, booster_defaults
from harness.models.estimator import Estimator, n_drawn
from harness.models.native import check_needs
from harness.models.scratch_surrogate import ScratchSurrogate
from harness.spec.knobs import Params


class SklearnGBM(Estimator, Booster):
    defaults: ClassVar[Params] = booster_defaults("l2")
    library_defaults: ClassVar[Params] = {
        "learning_rate": 0.1,
        "rounds": 100,
        "max_depth": 3,
        "min_samples_leaf": 1,
    }
    losses = ("squared_error", "absolute_error", "huber", "quantile")
    takes_missing = False
    surrogate = ScratchSurrogate(
        columns_by_split=True, first_order_splits=True, softmax_factor="K / (K - 1)"
    )
    unused_native = ("validation_fraction", "tol", "criterion")
    cost = Cost(4e-4, 65e-9)

    def _class_and_settings(self, n_features: int) -> tuple[Any, dict[str, Any]]:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        params = self.setup.params
        same = ("learning_rate", "max_depth", "subsample", "min_samples_leaf")
        settings = {knob: params[knob] for knob in same} | {
            "n_estimators": params["rounds"],
            "max_leaf_nodes": params["max_leaves"],
            "max_features": n_drawn(params["colsample"], n_features),
            "n_iter_no_change": None,
            "random_state": self.setup.seed,
        }
        if self.setup.n_classes:
            return GradientBoostingClassifier, settings
        if params["loss"] == "quantile":
            settings["alpha"] = self.setup.quantile
        return GradientBoostingRegressor, settings | {"loss": params["loss"] or "squared_error"}

    @classmethod
    def check(cls, setup: Setup) -> None:
        super().check(setup)
        check_needs(setup.native, {"`loss: huber`": (setup.params["loss"] == "huber", "alpha")})
