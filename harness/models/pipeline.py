"""Everything between a table of features and a model, and back to the user's classes and units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.models.base import Model, Sample, Setup, Surrogate
from harness.models.calibration import Calibration, base_rates
from harness.models.constant import Constant
from harness.models.encoding import Code, encode, learn_codes
from harness.models.registry import adapter_for
from harness.spec.knobs import Params
from harness.spec.schema import Space

_SPREAD_ROWS = 2000  # enough to tell how much a model's predictions vary


@dataclass(frozen=True)
class ModelConfig:
    """A model's entry, resolved for one dataset."""

    kind: str
    fixed: Params = field(default_factory=dict)
    space: Space = field(default_factory=dict)
    native: Params = field(default_factory=dict)
    trials: int = 0
    early_stopping: bool = True
    threads: int = 1
    device: str = "cpu"
    quantile: float = 0.5
    monotonic: dict[str, int] = field(default_factory=dict)
    exact: bool = False  # every trial runs in full
    on_surrogate: bool = False
    shared: "ModelConfig | None" = None  # the model that screens the trials of several

    @property
    def adapter(self) -> type[Model]:
        return adapter_for(self.kind)

    @property
    def surrogate(self) -> Surrogate | None:
        return self.adapter.surrogate if self.on_surrogate else None

    @property
    def has_rounds(self) -> bool:
        return "rounds" in self.adapter.defaults

    def held_at(self, params: Params) -> Self:
        """With no search and no early stopping. What the spec fixes stays fixed."""
        return replace(
            self,
            fixed=params | self.fixed,
            space={},
            trials=0,
            early_stopping=False,
            exact=False,
            on_surrogate=False,
            shared=None,
        )


@dataclass(frozen=True)
class Preprocessing:
    codes: list[Code] | None  # None for a model that reads the table itself
    n_labels: int
    classes: Array  # those that training saw
    offset: float = 0.0  # the model learns (y - offset) / scale
    scale: float = 1.0

    def matrix(self, features: pd.DataFrame) -> Any:
        return features if self.codes is None else encode(self.codes, features)

    def restore(self, output: Array) -> Array:
        if not self.n_labels:
            return output * self.scale + self.offset
        if output.shape[1] == self.n_labels:
            return output
        probabilities = np.zeros((len(output), self.n_labels))
        probabilities[:, self.classes] = output
        return probabilities


@dataclass(frozen=True)
class Pipeline:
    preprocessing: Preprocessing
    model: Model
    calibration: Calibration | None = None

    def predict(self, features: pd.DataFrame) -> Array:
        X = self.preprocessing.matrix(features)
        if self.calibration:
            output = self.calibration.apply(self.model.log_probabilities(X))
        else:
            output = self.model.predict(X)
        return self.preprocessing.restore(output)


@dataclass(frozen=True)
class TrainingSet:
    """Training rows, encoded once, from which any number of models can be made."""

    config: ModelConfig
    preprocessing: Preprocessing
    sample: Sample
    seed: int

    @classmethod
    def of(cls, data: Dataset, config: ModelConfig, seed: int) -> Self:
        raw = config.adapter.reads_frames(config.kind, bool(data.labels))
        codes, X = (None, data.features) if raw else learn_codes(data, seed)
        y: Array
        if data.labels:
            classes, y = np.unique(data.y.astype(np.intp), return_inverse=True)
            preprocessing = Preprocessing(codes, len(data.labels), classes)
        else:
            offset, scale = _target_units(data.y, config) if config.adapter.losses else (0.0, 1.0)
            y = (data.y - offset) / scale
            preprocessing = Preprocessing(codes, 0, np.array([]), offset, scale)
        weights = None if data.weights is None else data.weights / data.weights.mean()
        return cls(config, preprocessing, Sample(X, y.astype(np.float64), weights), seed)

    @property
    def defaults(self) -> Params:
        n_classes, n_features = self.preprocessing.n_labels, self.sample.X.shape[1]
        return self.config.adapter.defaults_for(n_classes, n_features) | self.config.fixed

    def model(self, params: Params) -> Model:
        config, monotonic = self.config, self.config.monotonic
        codes = (self.preprocessing.codes or []) if monotonic else []
        setup = Setup(
            kind=config.kind,
            n_classes=len(self.preprocessing.classes),
            params=self.defaults | params,
            native=config.native,
            seed=self.seed,
            threads=config.threads,
            device=config.device,
            quantile=config.quantile,
            monotonic=tuple(monotonic.get(code.name, 0) for code in codes for _ in code.outputs),
        )
        nothing_to_learn = np.ptp(self.sample.y) == 0 and config.adapter.learns
        return (
            Constant(setup) if nothing_to_learn or setup.n_classes == 1 else config.adapter(setup)
        )

    def stages(
        self, params: Params, train: Sample, watch: Sample, rounds: Sequence[int]
    ) -> Iterator[Array]:
        """For a search: the stages of the model's surrogate if it uses one, or else its own."""
        model, surrogate = self.model(params), self.config.surrogate
        if surrogate is None or isinstance(model, Constant):
            return model.stages(train, watch, rounds)
        return surrogate.stages(model.setup, train, watch, rounds)

    def fit(self, params: Params, calibration: Calibration | None = None) -> Pipeline:
        model = self.model(params)
        model.fit(self.sample)
        if calibration:
            X, y, weights = self.sample.X, self.sample.y, self.sample.weights
            rows = np.random.default_rng(self.seed).permutation(len(y))[:_SPREAD_ROWS]
            own = model.predict(X.take(rows, axis=0))
            calibration = calibration.for_refit(own, base_rates(y, weights))
        return Pipeline(self.preprocessing, model, calibration)

    def watch(self, features: pd.DataFrame) -> Sample:
        """Rows to predict while training. Their targets stay out of the library's reach."""
        return Sample(self.preprocessing.matrix(features), np.zeros(len(features)), None)


def _target_units(y: Array, config: ModelConfig) -> tuple[float, float]:
    """Libraries have absolute tolerances and float32 sums, so unusual targets are rescaled."""
    choices = config.space.get("loss")
    losses = {config.fixed.get("loss"), *(choices if isinstance(choices, list) else [])}
    spread = float(y.std()) or 1.0
    scale = 1.0 if 0.1 <= spread <= 1e7 else 10.0 ** np.floor(np.log10(spread))
    far_off = abs(y.mean()) > 1000 * spread and not losses & {"poisson", "gamma"}
    return float(y.mean()) if far_off else 0.0, float(scale)
