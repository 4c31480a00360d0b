"""The GBM as a scikit-learn classifier and regressor."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets

from harness.gbm import losses
from harness.gbm.base import BaseGBM
from harness.gbm.binning import MAX_BINS
from harness.gbm.jit import Array


class GBMRegressor(RegressorMixin, BaseGBM):  # type: ignore[misc]
    """Gradient-boosted regression trees. `alpha` is the quantile for `quantile` and `huber`."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **BaseGBM._parameter_constraints,
        "loss": [StrOptions(set(losses.REGRESSION_LOSSES))],
        "alpha": [Interval(Real, 0, 1, closed="neither")],
    }

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        alpha: float = 0.9,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        max_depth: int | None = 6,
        max_leaves: int | None = None,
        min_samples_leaf: int = 20,
        subsample: float = 1.0,
        colsample: float = 1.0,
        l1_regularization: float = 0.0,
        l2_regularization: float = 0.0,
        leaf_values: str = "newton",
        max_bins: int = MAX_BINS,
        monotonic_cst: Any = None,
        patience: int | None = None,
        validation_fraction: float = 0.1,
        record_curves: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    def _targets(self, y: Array, reset: bool) -> Array:
        y = np.require(y, np.float64, ["C", "W"])
        if not np.isfinite(y).all():
            raise ValueError("Input y contains NaN or infinity.")
        if self.loss == "poisson" and (y.min() < 0 or (reset and not y.any())):
            raise ValueError("The poisson loss needs targets of 0 or more, and not all 0.")
        if self.loss == "gamma" and y.min() <= 0:
            raise ValueError("The gamma loss needs targets above 0.")
        return y

    def make_loss(self, n_classes: int) -> losses.Loss:
        return losses.REGRESSION_LOSSES[self.loss](self.alpha)

    def predict(self, X: Any) -> Array:
        scores = self._scores(X)
        return self.loss_.to_prediction(scores)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Predictions after each round."""
        return self._staged(X)


class GBMClassifier(ClassifierMixin, BaseGBM):  # type: ignore[misc]
    """Gradient-boosted trees for two or more classes."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **BaseGBM._parameter_constraints,
        "loss": [StrOptions({"log_loss"})],
    }

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        max_depth: int | None = 6,
        max_leaves: int | None = None,
        min_samples_leaf: int = 20,
        subsample: float = 1.0,
        colsample: float = 1.0,
        l1_regularization: float = 0.0,
        l2_regularization: float = 0.0,
        leaf_values: str = "newton",
        max_bins: int = MAX_BINS,
        monotonic_cst: Any = None,
        patience: int | None = None,
        validation_fraction: float = 0.1,
        record_curves: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    def _targets(self, y: Array, reset: bool) -> Array:
        if reset:
            check_classification_targets(y)
            self.classes_ = np.unique(y)
            if len(self.classes_) < 2:
                raise ValueError("y holds only one class; a classifier needs at least two.")
        elif not np.isin(y, self.classes_).all():
            raise ValueError("y_val holds a class that y does not.")
        return np.searchsorted(self.classes_, y).astype(np.float64)

    def make_loss(self, n_classes: int) -> losses.Loss:
        return losses.log_loss(n_classes)

    def decision_function(self, X: Any) -> Array:
        scores = self._scores(X)
        return np.asarray(scores[0] if len(scores) == 1 else scores.T)

    def predict_proba(self, X: Any) -> Array:
        scores = self._scores(X)
        return self.loss_.to_prediction(scores)

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """Class probabilities after each round."""
        return self._staged(X)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        return (self.classes_[stage.argmax(axis=1)] for stage in self._staged(X))
