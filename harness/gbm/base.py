"""What the two estimators share: input checks, validation data and early stopping."""

from collections.abc import Iterator, Mapping
from itertools import islice
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from harness.gbm import losses
from harness.gbm.binning import MAX_BINS, bin_data
from harness.gbm.boosting import Settings
from harness.gbm.jit import Array
from harness.gbm.printing import format_tree
from harness.gbm.tables import commonest_categories, with_times_as_days
from harness.gbm.team import Team
from harness.gbm.training import Training

_FLOATS = (np.float64, np.float32)
_COUNT = Interval(Integral, 1, None, closed="left")
_SHARE = Interval(Real, 0, 1, closed="right")
_PENALTY = Interval(Real, 0, None, closed="left")

Rows = tuple[Array, Array, Array | None]  # X, y and weights


class BaseGBM(BaseEstimator):  # type: ignore[misc]
    """docs/gbm.md describes the parameters."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_estimators": [_COUNT],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "max_depth": [_COUNT, None],
        "max_leaves": [Interval(Integral, 2, None, closed="left"), None],
        "min_samples_leaf": [_COUNT],
        "subsample": [_SHARE],
        "colsample": [_SHARE],
        "l1_regularization": [_PENALTY],
        "l2_regularization": [_PENALTY],
        "leaf_values": [StrOptions({"newton", "gradient"})],
        "max_bins": [Interval(Integral, 2, MAX_BINS, closed="both")],
        "monotonic_cst": ["array-like", dict, None],
        "patience": [_COUNT, None],
        "validation_fraction": [Interval(Real, 0, 1, closed="neither")],
        "record_curves": ["boolean"],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }
    _times_are_days = False  # a model saved by 0.2.0 learned from raw ticks

    def _keep(self, arguments: dict[str, Any]) -> None:
        for name in self._parameter_constraints:
            setattr(self, name, arguments[name])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit, and with `patience` stop early, on `X_val` or on a share of the rows."""
        self._validate_params()
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        rng = check_random_state(self.random_state)
        self.categories_, self._times_are_days = commonest_categories(X), True
        train = self._rows(X, y, sample_weight, reset=True)
        valid = None if X_val is None else self._rows(X_val, y_val, sample_weight_val, reset=False)
        if valid is None and self.patience:
            train, valid = self._hold_out(train, rng)
        self.loss_ = self.make_loss(len(getattr(self, "classes_", ())))
        settings = self.settings(self._directions(), int(rng.randint(2**31 - 1)))
        self._threads = joblib.effective_n_jobs(-1 if self.n_jobs is None else self.n_jobs)
        with Team(self._threads) as team:
            self._train(train, valid, settings, team)
        return self

    def _train(self, train: Rows, valid: Rows | None, settings: Settings, team: Team) -> None:
        X, y, weights = train
        categorical = np.isin(np.arange(X.shape[1]), list(self.categories_))
        data = bin_data(X, categorical, self.max_bins, team)
        training = Training(data, y, weights, self.loss_, settings, team)
        if valid:
            valid_scores = training.watch(data.bins.apply(valid[0], team))
        train_curve, valid_curve, best = [], [], 1
        for done in islice(training, self.n_estimators):
            if valid or self.record_curves:
                train_curve.append(self._mean_loss(train, training.scores))
            if valid:
                valid_curve.append(self._mean_loss(valid, valid_scores()))
            if not self.patience or valid_curve[-1] < valid_curve[best - 1]:
                best = done
            elif done - best >= self.patience:
                break
        self.n_estimators_, self.ensemble_ = best, training.ensemble(best)
        self.train_loss_, self.validation_loss_ = np.array(train_curve), np.array(valid_curve)

    def _mean_loss(self, rows: Rows, scores: Array) -> float:
        return float(np.average(self.loss_.of_rows(rows[1], scores), weights=rows[2]))

    def settings(self, monotonic: Array, seed: int) -> Settings:
        """The parameters as the engine takes them."""
        return Settings(
            learning_rate=self.learning_rate,
            max_depth=self.max_depth,
            max_leaves=self.max_leaves,
            min_samples_leaf=self.min_samples_leaf,
            subsample=self.subsample,
            colsample=self.colsample,
            l1=self.l1_regularization,
            l2=self.l2_regularization,
            newton=self.leaf_values == "newton",
            monotonic=monotonic,
            seed=seed,
        )

    def _directions(self) -> Array:
        given, names = self.monotonic_cst, self._feature_names()
        if given is None:
            given = [0] * len(names)
        elif isinstance(given, Mapping):
            if unknown := set(given) - set(names):
                raise ValueError(f"monotonic_cst names unknown features: {sorted(unknown)}.")
            given = [given.get(name, 0) for name in names]
        if np.shape(given) != (len(names),) or not np.isin(given, (-1, 0, 1)).all():
            raise ValueError("monotonic_cst needs -1, 0 or 1 for each feature.")
        directions = np.array(given, np.int64)
        if directions[list(self.categories_)].any():
            raise ValueError("A categorical feature cannot have a monotonic constraint.")
        if directions.any() and self.loss_.n_outputs > 1:
            raise ValueError("Monotonic constraints are not defined for more than two classes.")
        return directions

    def _feature_names(self) -> list[str]:
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _matrix(self, X: Any, reset: bool = False) -> Array:
        """X as floats, with categories as the codes that they had in training."""
        if not reset and type(X) is np.ndarray and X.dtype in _FLOATS and X.ndim == 2:
            unnamed = not self.categories_ and not hasattr(self, "feature_names_in_")
            if unnamed and len(X) and X.shape[1] == self.n_features_in_:
                return X  # the usual checks would take ten times as long as scoring one row
        if self._times_are_days:
            X = with_times_as_days(X)
        if self.categories_:
            return self._with_codes(X, reset)
        checked = validate_data(self, X, reset=reset, dtype=_FLOATS, ensure_all_finite=False)
        return np.asarray(checked)

    def _with_codes(self, frame: Any, reset: bool) -> Array:
        if not hasattr(frame, "iloc") or not len(frame):
            raise ValueError("The model has categorical features, so X must be a table of rows.")
        validate_data(self, frame, reset=reset, skip_check_array=True)
        X = np.empty(frame.shape, order="F")
        for index, (_, column) in enumerate(frame.items()):
            if (codes := self.categories_.get(index)) is None:
                X[:, index] = column.to_numpy(np.float64, na_value=np.nan)
                continue
            numbers, levels = column.factorize()
            known = [codes.get(level, np.nan) for level in levels.tolist()]
            X[:, index] = np.array([*known, np.nan])[numbers]
        return X

    def _rows(self, X: Any, y: Any, weights: Any, reset: bool) -> Rows:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        X = self._matrix(X, reset)
        y = self._targets(column_or_1d(y, warn=True), reset)
        check_consistent_length(X, y)
        if weights is None:
            return X, y, None
        weights = np.array(
            _check_sample_weight(weights, X, dtype=np.float64, ensure_non_negative=True)
        )
        return (X, y, weights) if weights.all() else _take((X, y, weights), weights > 0)

    def _hold_out(self, rows: Rows, rng: np.random.RandomState) -> tuple[Rows, Rows]:
        """Take the same share of each class, and leave a class of one row to training."""
        y = rows[1]
        strata = y if isinstance(self, ClassifierMixin) else np.zeros(len(y))
        held = np.zeros(len(y), np.bool_)
        for stratum in np.unique(strata):
            own = rng.permutation(np.flatnonzero(strata == stratum))
            held[own[: min(max(1, round(self.validation_fraction * len(own))), len(own) - 1)]] = (
                True
            )
        if not held.any():
            raise ValueError("Too few rows to set some aside for early stopping.")
        return _take(rows, ~held), _take(rows, held)

    def _scores(self, X: Any) -> Array:
        if not hasattr(self, "ensemble_"):
            check_is_fitted(self, "ensemble_")
        return self.ensemble_.scores(self._matrix(X), self._threads)

    def _staged(self, X: Any) -> Iterator[Array]:
        check_is_fitted(self)
        return map(self.loss_.to_prediction, self.ensemble_.staged_scores(self._matrix(X)))

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the gain of all splits."""
        check_is_fitted(self)
        gains = self.ensemble_.gain_by_feature()
        return np.asarray(gains / (gains.sum() or 1.0))

    def format_tree(self, index: int = 0) -> str:
        """One tree as text. With K > 2 classes, round r has the trees r * K to r * K + K - 1."""
        check_is_fitted(self)
        tree = self.ensemble_.trees()[index]
        thresholds = self.ensemble_.thresholds(tree)
        return format_tree(tree, thresholds, self._feature_names(), self.categories_)

    def _targets(self, y: Array, reset: bool) -> Array:
        raise NotImplementedError

    def make_loss(self, n_classes: int) -> losses.Loss:
        raise NotImplementedError


def _take(rows: Rows, mask: Array) -> Rows:
    X, y, weights = rows
    return X[mask], y[mask], None if weights is None else weights[mask]
