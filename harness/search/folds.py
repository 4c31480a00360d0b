"""The inner folds of one search, on which its candidates are trained and scored."""

import math
import time
from functools import cached_property

import numpy as np

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.folds import TrainTest, make_folds
from harness.metrics import METRICS, Metric
from harness.models.base import Sample
from harness.models.calibration import Calibration, base_rates
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.search.calibrate import BLIND_METRICS, Validated, learn_calibration
from harness.search.coarse import coarsen
from harness.search.curves import SHORTEST_DISTANCE, Curve, checkpoints, should_stop
from harness.spec.knobs import Params

_TRAIN_CURVE_ROWS = 1000


class InnerFolds:
    """`data` holds the outer fold's training rows, and nothing else."""

    def __init__(
        self, data: Dataset, config: ModelConfig, metric: Metric, n_folds: int, seed: int
    ) -> None:
        self.config, self.asked_metric, self.seed = config, metric, seed
        self._data, self._n_folds = data, n_folds
        self.library_seconds = 0.0  # inside the model's library, or its surrogate

    @cached_property
    def _folds(self) -> list["_Fold"]:
        splits = make_folds(self._data, self._n_folds, self.seed)
        # In time order, screen on the latest.
        return [_Fold(self._data, split, self.config, self.seed) for split in splits[::-1]]

    @cached_property
    def metric(self) -> Metric:
        """Ranking metrics need two classes in every fold."""
        y = self._data.y
        if self._data.labels and any(len(np.unique(y[fold.valid])) < 2 for fold in self._folds):
            return METRICS["log_loss"]
        return self.asked_metric

    @property
    def defaults(self) -> Params:
        return self._folds[0].training.defaults

    @property
    def first_trials(self) -> list[Params]:
        adapter = self.config.adapter
        return [self.defaults | change for change in adapter.first_trials if adapter.has_knobs]

    def trace(self, params: Params, n_folds: int | None = None, bar: float = math.inf) -> Curve:
        """A low-fidelity run, on all folds or on the first few."""
        return self._trace(self._folds[:n_folds], params, False, bar)[0]

    def trace_in_full(self, params: Params, bar: float) -> tuple[Curve, list[Array]]:
        """Also returns each fold's output at the chosen point."""
        return self._trace(self._folds, params, True, bar)

    def forget_low_fidelity(self) -> None:
        for fold in self._folds:
            vars(fold).pop("low_fidelity", None)

    def calibration(self, outputs: list[Array]) -> Calibration | None:
        """From the folds whose models know every class, as the refit will."""
        rates = base_rates(self._data.y, self._data.weights)
        pairs = zip(self._folds, outputs, strict=False)  # there are none if no run had a score
        folds = [fold.validated(output) for fold, output in pairs if output.shape[1] == len(rates)]
        boosted = self.config.adapter.boosted
        return learn_calibration(folds, rates, self.metric, boosted) if folds else None

    def _earliest_stop(self, params: Params) -> float:
        """A handful of trees can rank well by the luck of their draws, which a refit will lack."""
        if not self.config.early_stopping:
            return math.inf
        by_rank = self.config.trials and self.metric.name in BLIND_METRICS
        return SHORTEST_DISTANCE / params["learning_rate"] if by_rank else 1.0

    def _trace(
        self, folds: list["_Fold"], params: Params, in_full: bool, bar: float
    ) -> tuple[Curve, list[Array]]:
        """Train the folds in step, until their mean validation curve has told us enough."""
        params = self.defaults | params
        rounds = checkpoints(params, self.config, in_full)
        runs = [
            fold.training.stages(params, *(fold.in_full if in_full else fold.low_fidelity), rounds)
            for fold in folds
        ]
        curve, outputs = Curve(), [np.empty(0)] * len(folds)
        chosen_outputs, earliest_stop = outputs, self._earliest_stop(params)

        def mean_loss(on_train: bool) -> float:
            pairs = zip(folds, outputs, strict=True)
            return sum(fold.loss(self.metric, out, on_train) for fold, out in pairs) / len(folds)

        for count in rounds:
            started = time.perf_counter()
            # A fold with one class has a constant model, which has a single stage.
            outputs = [next(run, last) for run, last in zip(runs, outputs, strict=True)]
            self.library_seconds += time.perf_counter() - started
            curve.add(count, mean_loss(on_train=False), may_stop=count >= earliest_stop)
            if in_full:
                curve.train.append(mean_loss(on_train=True))
            if curve.best_rounds == count:
                chosen_outputs = outputs
            if count < rounds[-1] and should_stop(curve, params, self.config, bar):
                break
        return curve, chosen_outputs


class _Fold:
    """Encoded, and binned by the model's library, once for all trials."""

    def __init__(self, data: Dataset, split: TrainTest, config: ModelConfig, seed: int) -> None:
        self._train, self.valid = split
        self._data, self._config, self._seed = data, config, seed
        self._shown = np.random.default_rng(seed).permutation(self._train)[:_TRAIN_CURVE_ROWS]

    @cached_property
    def training(self) -> TrainingSet:
        return TrainingSet.of(self._data.take(self._train), self._config, self._seed)

    @cached_property
    def in_full(self) -> tuple[Sample, Sample]:
        """The rows to train on, and those to watch."""
        return self._with_watched(np.append(self.valid, self._shown))

    @cached_property
    def low_fidelity(self) -> tuple[Sample, Sample]:
        samples = self._with_watched(self.valid)
        return coarsen(*samples) if self._config.adapter.boosted else samples

    def _with_watched(self, rows: Array) -> tuple[Sample, Sample]:
        return self.training.sample, self.training.watch(self._data.features.iloc[rows])

    def loss(self, metric: Metric, output: Array, on_train: bool) -> float:
        """The metric, signed so that lower is better."""
        rows, n_valid = self._shown if on_train else self.valid, len(self.valid)
        predictions = self.training.preprocessing.restore(
            output[n_valid:] if on_train else output[:n_valid]
        )
        return -metric.sign * metric(self._data.y[rows], predictions, self._data.weights_of(rows))

    def validated(self, output: Array) -> Validated:
        """The validation rows of a full run's output, for a fold that trained on every class."""
        rows, sample = self.valid, self.training.sample
        y = np.searchsorted(self.training.preprocessing.classes, self._data.y[rows])
        rates = base_rates(sample.y, sample.weights)
        on_valid, on_train = np.split(output, [len(rows)])
        return Validated(on_valid, y, self._data.weights_or_ones[rows], rates, on_train)
