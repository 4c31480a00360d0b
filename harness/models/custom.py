"""A team's own scikit-learn estimator, named as package.module:Class or module:function."""

import inspect
import pkgutil
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from harness.arrays import Array
from harness.errors import InputError, unknown
from harness.models.base import Sample, Setup
from harness.models.estimator import Estimator
from harness.models.team_code import team_code
from harness.models.team_factory import task_argument


class Custom(Estimator):
    """Its `params` and `space` use the estimator's own names."""

    libraries = ("sklearn",)
    has_knobs = False
    cost = 5.0

    def _class_and_settings(self, n_features: int) -> tuple[Any, dict[str, Any]]:
        return self._assemble, self.setup.params

    def _assemble(self, **params: Any) -> Any:
        from sklearn.calibration import CalibratedClassifierCV

        estimator = _create(self.setup, params)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, self.setup.seed))
        if self.setup.n_classes and not hasattr(estimator, "predict_proba"):
            return CalibratedClassifierCV(estimator, cv=3, ensemble=False)
        return estimator

    def _build(self, train: Sample) -> None:
        from sklearn.utils import get_tags

        estimator = _create(self.setup, self.setup.params | self.setup.native)
        self.takes_missing = hasattr(train.X, "columns") or get_tags(estimator).input_tags.allow_nan
        super()._build(train)

    def predict(self, X: Any) -> Array:
        with self.modules or nullcontext():
            return super().predict(X)

    def _weighting(self, weights: Array | None) -> dict[str, Any]:
        if weights is not None and hasattr(self.estimator, "steps"):
            return {f"{self.estimator.steps[-1][0]}__sample_weight": weights}
        return super()._weighting(weights)

    @classmethod
    def reads_frames(cls, kind: str, classifies: bool) -> bool:
        """A pipeline that picks columns or encodes categories expects the table itself."""
        factory = _resolve(kind)
        if inspect.isclass(factory):
            return bool(getattr(factory, "reads_frames", False))
        try:
            estimator = factory(**task_argument(factory, classifies))
        except TypeError as error:
            raise InputError(
                f"{error}. Every argument but `task` needs a default.", "model"
            ) from None
        parts = [type(part).__name__ for part in estimator.get_params().values()]
        return any(name == "ColumnTransformer" or name.endswith("Encoder") for name in parts)

    @classmethod
    def check(cls, setup: Setup) -> None:
        from sklearn.base import is_classifier, is_regressor

        estimator = _create(setup, setup.params | setup.native)
        cls.reads_frames(setup.kind, bool(setup.n_classes))  # for its errors
        if is_regressor(estimator) if setup.n_classes else is_classifier(estimator):
            wanted = "classifier" if setup.n_classes else "regressor"
            raise InputError(
                f"this target needs a {wanted}, which {setup.kind} is not. One function can give "
                "either: its argument `task` is set to 'classification' or 'regression'.",
                "model",
            )

    @classmethod
    def outside_code(cls, kind: str) -> tuple[list[Path], list[str]]:
        code = team_code(kind)
        return code.files, code.distributions

    @classmethod
    def team_modules(cls, kind: str) -> dict[str, Path]:
        return team_code(kind).sources

    @classmethod
    def bundled_files(cls, kind: str) -> dict[Path, Path]:
        return team_code(kind).bundled()


def _resolve(kind: str) -> Any:
    if kind.startswith("__main__"):
        raise InputError("workers cannot import __main__; move the class to a module.", "model")
    try:
        return pkgutil.resolve_name(kind)
    except Exception as error:  # importing runs the team's code
        raise InputError(f"cannot import {kind}: {error}", "model") from None


def _refuse_frozen(kind: str, parts: list[Any]) -> None:
    """Refitting changes nothing in one, so the folds would test it on rows that it may know."""
    from sklearn.frozen import FrozenEstimator

    if any(isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in parts):
        raise InputError(
            f"{kind} is already fitted, and may have seen these rows. Write `fitted: {kind}` in "
            "place of `model`, to score it as it is.",
            "model",
        )


def _create(setup: Setup, params: dict[str, Any]) -> Any:
    kind, factory = setup.kind, _resolve(setup.kind)
    _refuse_frozen(kind, [factory])
    try:
        params = task_argument(factory, bool(setup.n_classes)) | params
        named = inspect.signature(factory).parameters
        estimator = factory(**{name: value for name, value in params.items() if name in named})
        known = estimator.get_params()
    except Exception as error:  # this runs the team's code
        raise InputError(
            f"{kind} does not give a scikit-learn estimator: {error!r}", "model"
        ) from None
    _refuse_frozen(kind, [estimator, *known.values()])
    for name in params.keys() - known.keys() - named.keys():
        raise unknown(f"parameter of {type(estimator).__name__}:", name, known)
    return estimator.set_params(**{name: params[name] for name in params.keys() - named.keys()})
