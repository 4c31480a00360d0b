"""The common ground of adapters that wrap an estimator with scikit-learn's interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from harness.arrays import Array
from harness.errors import InputError
from harness.metrics import as_output
from harness.models.base import Model, Sample, Setup
from harness.models.native import check_names


class Estimator(Model, ABC):
    libraries: ClassVar[tuple[str, ...]] = ("sklearn.ensemble",)
    fitted: ClassVar[tuple[str, ...]] = ("estimator", "gappy", "medians")
    takes_missing: bool = True
    rounds_name: ClassVar[str] = "n_estimators"
    unused_native: ClassVar[tuple[str, ...]] = ()  # its parameters that would have no effect

    @abstractmethod
    def _class_and_settings(self, n_features: int) -> tuple[Any, dict[str, Any]]:
        """The estimator's class, and the knobs in its own words."""

    def fit(self, train: Sample) -> None:
        self._build(train)
        self._fit(train)

    def predict(self, X: Any) -> Array:
        method = self.estimator.predict_proba if self.setup.n_classes else self.estimator.predict
        return as_output(method(self.filled(X)), self.setup.n_classes)

    def stages(self, train: Sample, watch: Sample, rounds: Sequence[int]) -> Iterator[Array]:
        """These cannot pause, so they grow in ever longer stretches, warm-started if they can."""
        if not self.boosted:
            yield from super().stages(train, watch, rounds)
            return
        self._build(train)
        warm = "warm_start" in self.estimator.get_params()
        X, done = self.filled(watch.X), 0
        while done < len(rounds):
            reach = max(32, rounds[done] * (1.5 if warm else 3))
            stretch = [count for count in rounds[done:] if count <= reach]
            if not warm:
                self._build(train)
            self.estimator.set_params(
                **{self.rounds_name: stretch[-1]}, **{"warm_start": True} if warm else {}
            )
            self._fit(train)
            yield from (
                as_output(stage, self.setup.n_classes) for stage in self._staged(X, stretch)
            )
            done += len(stretch)

    def _staged(self, X: Any, rounds: Sequence[int]) -> Iterator[Array]:
        name = "staged_predict_proba" if self.setup.n_classes else "staged_predict"
        stages, done = getattr(self.estimator, name)(X), 0
        for count in rounds:
            yield next(islice(stages, count - done - 1, None))
            done = count

    def _build(self, train: Sample) -> None:
        self.gappy, self.medians = np.array([], np.intp), np.array([], np.float32)
        if not self.takes_missing:
            self.gappy = np.flatnonzero(np.isnan(train.X).any(axis=0))
            self.medians = np.nanmedian(train.X[:, self.gappy], axis=0)
        kind, settings = self._class_and_settings(train.X.shape[1] + len(self.gappy))
        self.estimator = kind(**settings | self.setup.native)

    def _fit(self, train: Sample) -> None:
        y = train.y.astype(np.intp) if self.setup.n_classes else train.y
        self.estimator.fit(self.filled(train.X), y, **self._weighting(train.weights))

    def _weighting(self, weights: Array | None) -> dict[str, Any]:
        return {} if weights is None else {"sample_weight": weights}

    def filled(self, X: Any) -> Any:
        """For estimators that refuse NaN: the median in its place, and a column that says so."""
        if not len(self.gappy):
            return X
        absent = np.isnan(X[:, self.gappy])
        X = np.hstack([X, absent.astype(np.float32)])
        X[:, self.gappy] = np.where(absent, self.medians, X[:, self.gappy])
        return X

    @classmethod
    def check(cls, setup: Setup) -> None:
        if not setup.native:
            return
        kind, settings = cls(setup)._class_and_settings(1)
        allowed = set(kind._get_param_names()) - set(cls.unused_native)
        check_names(setup.native, allowed, [*settings, "warm_start"], cls.unused_native)
        try:
            kind(**settings | setup.native)._validate_params()
        except ValueError as error:
            raise InputError(str(error), "native") from None


def n_drawn(colsample: float, n_features: int) -> int:
    return max(1, round(colsample * n_features))
