"""An exported model as users hold it: a fitted scikit-learn estimator that reads their table."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from harness.arrays import Array
from harness.data.grid import RawTable
from harness.errors import InputError
from harness.export.batch import ScoredBatch
from harness.export.scoring import Scoring
from harness.frames import as_frame, as_pandas
from harness.models.pipeline import Pipeline
from harness.models.predictor import Interface, Predictor
from harness.spec.schema import Reading

if TYPE_CHECKING:
    from harness.export.reasons import Explainer


class ExportedModel(BaseEstimator):  # type: ignore[misc]
    """`X` is a DataFrame with the model's columns, or an array in the order of their names.

    Methods take a spec's reading keys as `settings`, such as `as_is=["region"]`. For tools that
    cannot pass them, use `set_params(settings={...})`.
    """

    def __init__(
        self, predictor: Predictor, scoring: Scoring, settings: dict[str, object] | None = None
    ) -> None:
        self.predictor, self.scoring, self.settings = predictor, scoring, settings

    @staticmethod
    def of(predictor: Predictor, scoring: Scoring) -> "ExportedModel":
        kind = ExportedClassifier if predictor.interface.labels else ExportedRegressor
        return kind(predictor, scoring)

    @property
    def interface(self) -> Interface:
        return self.predictor.interface

    @property
    def pipeline(self) -> Pipeline:
        return self.predictor.pipeline

    @property
    def feature_names_in_(self) -> Array:
        return np.array([column.name for column in self.interface.columns], object)

    @property
    def n_features_in_(self) -> int:
        return len(self.interface.columns)

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        raise InputError(
            "an exported model cannot be fitted again. For a tool that calls `fit`, wrap it in "
            "sklearn.frozen.FrozenEstimator."
        )

    def predict(self, X: Any, **settings: object) -> Array:
        """Values, or labels: by the cut-off if there is one, and otherwise the likeliest."""
        return np.asarray(self.predict_frame(X, **settings)["prediction"])

    def predict_frame(self, X: Any, **settings: object) -> pd.DataFrame:
        """`prediction`, and any `probability_<label>` and `decision`, with the index of `X`."""
        return self._batch(X, settings).scores.set_axis(_index_of(X))

    def reasons(
        self, X: Any, n: int = 3, *, shapley: bool | None = None, **settings: object
    ) -> pd.DataFrame:
        """`reason_1`, `contribution_1` and so on: the columns that raise each row's score most."""
        if n < 1:
            raise InputError(f"ask for at least one reason, not {n}.")
        batch = self._batch(X, settings)
        found = self.explainer.reasons(batch.features, batch.classes_to_explain(), n, shapley)
        return found.set_axis(_index_of(X))

    def contributions(
        self, X: Any, label: object = None, *, shapley: bool | None = None, **settings: object
    ) -> pd.DataFrame:
        """A column for each of the model's, and `(base)`. Each row adds up to its score.

        The score is that of `label`: by default the positive class of two, or the predicted class
        of more. A large forest follows each row's paths, unless `shapley` is True.
        """
        batch = self._batch(X, settings)
        classes = batch.classes_to_explain(label)
        return self.explainer.contributions(batch.features, classes, shapley).set_axis(_index_of(X))

    def shift(self, X: Any, **settings: object) -> pd.DataFrame:
        """The PSI of the scores and of each feature against training, and its size in words."""
        if not (self.scoring.scores or self.scoring.features):
            raise InputError(" ".join(self.scoring.lacks))
        return self._batch(X, settings).shift()

    @cached_property
    def explainer(self) -> "Explainer":
        from harness.export.reasons import Explainer  # Numba is slow to import

        return Explainer(self.predictor)

    def _batch(self, X: Any, settings: dict[str, object]) -> ScoredBatch:
        reading = Reading.model_validate((self.settings or {}) | settings)
        table = RawTable.of(self._as_frame(X))
        try:
            return ScoredBatch(
                self.predictor, self.scoring, self.interface.features_of(table, reading)
            )
        except InputError as error:
            error.add_note("Pass a spec's line as an argument, or with set_params(settings={...}).")
            raise

    def _as_frame(self, X: Any) -> pd.DataFrame:
        if isinstance(X := as_pandas(X), pd.DataFrame):
            return X
        frame = as_frame(X) if np.ndim(X) == 2 else None
        if frame is not None and frame.shape[1] == self.interface.array_width:
            return frame  # it may have columns that the model does not use
        if frame is None or frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"pass a DataFrame, or rows of {self.n_features_in_} values in the order of "
                "`feature_names_in_`."
            )
        return frame.set_axis(self.feature_names_in_, axis=1)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.predictor, self.scoring, self.settings)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def __repr__(self) -> str:
        kind = self.pipeline.model.setup.kind
        return f"<{type(self).__name__}: {kind} on {self.n_features_in_} columns>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self)}

    _repr_html_ = None  # scikit-learn's diagram would list every stored value as a parameter


class ExportedRegressor(RegressorMixin, ExportedModel):  # type: ignore[misc]
    pass


class ExportedClassifier(ClassifierMixin, ExportedModel):  # type: ignore[misc]
    @property
    def classes_(self) -> Array:
        """Sorted, as scikit-learn's metrics assume. Earlier exports keep their own order."""
        return np.asarray(self.predictor.classes_[self._order])

    def predict_proba(self, X: Any, **settings: object) -> Array:
        """A column for each of `classes_`."""
        return np.asarray(self._batch(X, settings).outputs[:, self._order])

    @cached_property
    def _order(self) -> Array:
        classes = self.predictor.classes_
        return np.argsort(classes) if self.interface.sorts_classes else np.arange(len(classes))

    def __sklearn_tags__(self) -> Any:
        if list(self.classes_) != sorted(self.classes_):
            raise InputError(
                f"this model of an earlier version has its classes in the order {self.classes_}, "
                "which scikit-learn's metrics would misread. Run its spec and export it again."
            )
        return super().__sklearn_tags__()


def _index_of(X: Any) -> pd.Index:
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(as_frame(X)))
