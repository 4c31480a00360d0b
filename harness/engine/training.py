"""The chain at the heart of every cell: encode, screen, tune, fit, predict."""

import time
from dataclasses import dataclass

import numpy as np

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.engine.environment import Environment
from harness.engine.selection import Selection
from harness.engine.task import ResultOf, Task
from harness.machine import Machine, this_machine
from harness.metrics import Metric, get_metric
from harness.models.calibration import Calibration
from harness.models.pipeline import ModelConfig, Pipeline, TrainingSet
from harness.search.folds import InnerFolds
from harness.search.history import SearchHistory, history_of
from harness.search.screening import Screening, screen
from harness.search.tuner import tune
from harness.spec.knobs import Params


@dataclass(frozen=True)
class Encoded:
    train: Dataset
    test: Dataset | None
    training: TrainingSet
    seconds: float


@dataclass(frozen=True, eq=False)
class Encode(Task[Encoded]):
    """The root of every chain, so its fields are in every key."""

    rows: Selection
    config: ModelConfig
    environment: Environment
    seed: int

    def run(self, data: Dataset, result_of: ResultOf) -> Encoded:
        train, test = self.rows.of(data, self.seed)
        started = time.perf_counter()
        training = TrainingSet.of(train, self.config, self.seed)
        return Encoded(train, test, training, time.perf_counter() - started)


@dataclass(frozen=True)
class InnerProtocol:
    """How the candidates of a search are scored."""

    metric: str
    quantile: float
    n_folds: int

    def metric_for(self, data: Dataset) -> Metric:
        return get_metric(self.metric, data.task, self.quantile)

    def folds(self, train: Dataset, config: ModelConfig, seed: int) -> InnerFolds:
        return InnerFolds(train, config, self.metric_for(train), self.n_folds, seed)


@dataclass(frozen=True)
class Screened:
    screening: Screening
    seconds: float
    library_seconds: float


@dataclass(frozen=True, eq=False)
class Screen(Task[Screened]):
    """The first stage of a search. Boosters with the same space and rows have the same one."""

    stores = Screened
    awaited = True

    encode: Encode
    inner: InnerProtocol

    def run(self, data: Dataset, result_of: ResultOf) -> Screened:
        started = time.perf_counter()
        folds = self.inner.folds(result_of(self.encode).train, self.encode.config, self.encode.seed)
        screening = screen(folds)
        return Screened(screening, time.perf_counter() - started, folds.library_seconds)


@dataclass(frozen=True)
class Tuned:
    chosen: Params  # by the search; `rounds` is the count to use
    params: Params  # those, with the fixed ones and the defaults
    calibration: Calibration | None
    history: SearchHistory
    n_train: int
    seconds: float
    library_seconds: float
    machine: Machine
    shared_seconds: float = 0.0  # the part of `seconds` that a shared screening took


@dataclass(frozen=True, eq=False)
class Tune(Task[Tuned]):
    stores = Tuned

    encode: Encode
    inner: InnerProtocol
    screen: Screen | None = None  # without one, it screens its own trials

    def run(self, data: Dataset, result_of: ResultOf) -> Tuned:
        encoded, config = result_of(self.encode), self.encode.config
        shared = result_of(self.screen) if self.screen else None
        shared_seconds = shared.seconds if shared else 0.0
        defaults, started = encoded.training.defaults, time.perf_counter()
        folds = self.inner.folds(encoded.train, config, self.encode.seed)
        tuning = tune(folds, defaults, shared.screening if shared else None)
        named = tuning.params | config.fixed
        return Tuned(
            chosen=tuning.params,
            params={
                knob: value
                for knob, value in (defaults | tuning.params).items()
                if value is not None or knob in named
            },
            calibration=tuning.calibration,
            history=history_of(tuning, config),
            n_train=len(encoded.train),
            seconds=encoded.seconds + shared_seconds + time.perf_counter() - started,
            library_seconds=folds.library_seconds + (shared.library_seconds if shared else 0.0),
            machine=this_machine(),
            shared_seconds=shared_seconds,
        )


@dataclass(frozen=True)
class Fitted:
    pipeline: Pipeline
    seconds: float


@dataclass(frozen=True, eq=False)
class Fit(Task[Fitted]):
    """Not kept: a forest is far larger than its predictions, and quicker to refit than to tune."""

    encode: Encode
    tune: Tune
    calibrated: bool = True

    def run(self, data: Dataset, result_of: ResultOf) -> Fitted:
        training, tuned = result_of(self.encode).training, result_of(self.tune)
        calibration = tuned.calibration if self.calibrated else None
        if calibration and len(calibration.intercepts) != len(training.preprocessing.classes):
            calibration = None  # half of the rows can lack a rare class
        started = time.perf_counter()
        pipeline = training.fit(tuned.chosen, calibration)
        return Fitted(pipeline, time.perf_counter() - started)


@dataclass(frozen=True)
class Predicted:
    values: Array
    fit_seconds: float
    seconds: float
    machine: Machine


@dataclass(frozen=True, eq=False)
class Predict(Task[Predicted]):
    """The fold's test rows."""

    stores = Predicted

    fit: Fit

    def run(self, data: Dataset, result_of: ResultOf) -> Predicted:
        fitted, test = result_of(self.fit), result_of(self.fit.encode).test
        assert test is not None
        return predict(fitted.pipeline, test, fitted.seconds)


def predict(pipeline: Pipeline, rows: Dataset, fit_seconds: float) -> Predicted:
    started = time.perf_counter()
    values = pipeline.predict(rows.features)
    seconds = time.perf_counter() - started
    if not np.isfinite(values).all():
        raise ValueError("the model predicted values that are not finite")
    return Predicted(values, fit_seconds, seconds, this_machine())
