"""Train a candidate on inner folds in step, and stop as soon as its curve has told us enough."""

import math
import time
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.folds import TrainTest
from harness.metrics import Metric
from harness.models.base import Sample
from harness.models.calibration import base_rates
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.search.calibrate import Validated
from harness.search.coarse import coarsen
from harness.spec.knobs import Params

_TRAIN_CURVE_ROWS = 1000


class InnerFold:
    """Encoded, and binned by the model's library, once for all trials."""

    def __init__(self, data: Dataset, split: TrainTest, config: ModelConfig, seed: int) -> None:
        train, self._valid = split
        self._data = data
        self._shown = np.random.default_rng(seed).permutation(train)[:_TRAIN_CURVE_ROWS]
        self.training = TrainingSet.of(data.take(train), config, seed)

    def samples(self, final: bool) -> tuple[Sample, Sample]:
        """The rows to train on and to watch, in a full run or in a low-fidelity one."""
        return self._in_full if final else self._low_fidelity

    def forget_low_fidelity(self) -> None:
        vars(self).pop("_low_fidelity", None)

    @cached_property
    def _in_full(self) -> tuple[Sample, Sample]:
        return self._with_watched(np.append(self._valid, self._shown))

    @cached_property
    def _low_fidelity(self) -> tuple[Sample, Sample]:
        samples = self._with_watched(self._valid)
        return coarsen(*samples) if self.training.config.adapter.boosted else samples

    def _with_watched(self, rows: Array) -> tuple[Sample, Sample]:
        return self.training.sample, self.training.watch(self._data.features.iloc[rows])

    def loss(self, metric: Metric, output: Array, on_train: bool = False) -> float:
        """The metric, signed so that lower is better."""
        rows, n_valid = self._shown if on_train else self._valid, len(self._valid)
        predictions = self.training.preprocessing.restore(
            output[n_valid:] if on_train else output[:n_valid]
        )
        return -metric.sign * metric(self._data.y[rows], predictions, self._data.weights_of(rows))

    def validated(self, output: Array) -> Validated:
        """The validation rows of a full run's output, for a fold that trained on every class."""
        rows, sample = self._valid, self.training.sample
        y = np.searchsorted(self.training.preprocessing.classes, self._data.y[rows])
        rates = base_rates(sample.y, sample.weights)
        on_valid, on_train = np.split(output, [len(rows)])
        return Validated(on_valid, y, self._data.weights_or_ones[rows], rates, on_train)


@dataclass
class Curve:
    """Mean losses over the folds, by rounds."""

    rounds: list[int] = field(default_factory=list)
    valid: list[float] = field(default_factory=list)
    train: list[float] = field(default_factory=list)
    chosen: int = -1  # the point that would be used
    abandoned: bool = False  # it could not have caught up
    seconds: float = 0.0  # inside the model's library

    @property
    def loss(self) -> float:
        return self.valid[self.chosen]


def checkpoints(first: int, rounds: int, growth: float) -> list[int]:
    """Curves are flat near their best, so points a fixed ratio apart lose nothing."""
    points = [min(first, rounds)]
    while points[-1] < rounds:
        points.append(min(rounds, math.ceil(points[-1] * growth)))
    return points


def trace(
    folds: list[InnerFold], params: Params, metric: Metric, final: bool, bar: float = math.inf
) -> tuple[Curve, list[Array]]:
    """Follow the mean validation curve until it ends, stalls, or cannot get under `bar`.

    Also returns each fold's output at the chosen point.
    """
    config = folds[0].training.config
    params = folds[0].training.defaults | params
    staged = "rounds" in config.adapter.defaults
    first = 1 if final or not config.adapter.boosted else math.ceil(0.5 / params["learning_rate"])
    rounds = checkpoints(first, params["rounds"], 1.1 if final else 1.25) if staged else [1]
    runs = [fold.training.model(params).stages(*fold.samples(final), rounds) for fold in folds]
    curve, outputs, improved = Curve(), [np.empty(0)] * len(folds), 0
    chosen_outputs = outputs
    for count in rounds:
        started = time.perf_counter()
        # A fold with one class has a constant model, which has a single stage.
        outputs = [next(run, last) for run, last in zip(runs, outputs, strict=True)]
        curve.seconds += time.perf_counter() - started
        pairs = list(zip(folds, outputs, strict=True))
        loss = sum(fold.loss(metric, output) for fold, output in pairs) / len(folds)
        curve.rounds.append(count)
        curve.valid.append(math.inf if math.isnan(loss) else loss)
        if final:
            curve.train.append(
                sum(f.loss(metric, out, on_train=True) for f, out in pairs) / len(folds)
            )
        if not config.early_stopping:
            chosen_outputs = outputs
            continue
        if len(curve.valid) == 1 or loss <= curve.loss:  # of equals, the later is better calibrated
            improved = count if len(curve.valid) == 1 or loss < curve.loss else improved
            curve.chosen, chosen_outputs = len(curve.valid) - 1, outputs
        if count - improved >= (params["patience"] or _patience(params["learning_rate"], improved)):
            break
        if count < rounds[-1] and _best_case(curve, params["learning_rate"], rounds[-1]) > bar:
            curve.abandoned = True
            break
    return curve, chosen_outputs


def _patience(learning_rate: float, best_rounds: int) -> float:
    """Small steps, and long descents, get longer to show a gain."""
    return max(10, 1.5 / learning_rate, 0.3 * best_rounds)


def _best_case(curve: Curve, learning_rate: float, ceiling: int) -> float:
    """Where the curve would end if each doubling of rounds gained as much as the last one did.

    Once rate x rounds passes 2, gains per doubling shrink, whatever the rate; so this is hopeful.
    """
    count = curve.rounds[-1]
    if count < max(10, 2 / learning_rate):
        return -math.inf
    halfway = int(np.searchsorted(curve.rounds, count / 2, side="right")) - 1
    gain = (min(curve.valid[: halfway + 1]) - curve.loss) / math.log(count / curve.rounds[halfway])
    return curve.loss - gain * math.log(ceiling / count)
