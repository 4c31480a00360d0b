"""The units of work. Each is a pure function of its fields and of the data that it names."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.folds import Split, deal, make_folds, strata
from harness.metrics import Metric, get_metric
from harness.models.pipeline import ModelConfig, Pipeline, TrainingSet
from harness.models.predictor import Interface, Predictor
from harness.runner.probes import corrupt_labels, out_of_bag_score, permutation_importance, shrink
from harness.search.tuner import Tuning, tune
from harness.seeds import seed_for
from harness.spec.knobs import Params


@dataclass(frozen=True)
class Outcome:
    values: dict[str, Any] = field(default_factory=dict)  # as JSON can hold them
    arrays: dict[str, Array] = field(default_factory=dict)
    error: str | None = None
    seconds: float = 0.0  # that a worker spent on it in this run; not stored


@dataclass(frozen=True)
class Fold:
    """A fold by its recipe, which is far smaller than its rows."""

    n_folds: int
    seed: int
    index: int

    def of(self, data: Dataset) -> Split:
        return make_folds(data, self.n_folds, self.seed)[self.index]


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    data: str  # a fingerprint
    config: ModelConfig
    seed: int

    @abstractmethod
    def run(self, data: Dataset) -> Outcome: ...


@dataclass(frozen=True, kw_only=True)
class Tuned(Task, ABC):
    metric: str
    quantile: float
    inner_folds: int

    def _metric(self, data: Dataset) -> Metric:
        return get_metric(self.metric, data.task, self.quantile)

    def _tune_and_fit(self, train: Dataset) -> tuple[TrainingSet, Pipeline, dict[str, Any]]:
        started = time.perf_counter()
        training = TrainingSet.of(train, self.config, self.seed)
        metric = self._metric(train)
        tuning = tune(train, self.config, training.defaults, metric, self.inner_folds, self.seed)
        tuned = time.perf_counter()
        pipeline = training.fit(tuning.params, tuning.calibration)
        seconds = {"tune": tuned - started, "fit": time.perf_counter() - tuned}
        seconds["library"] = tuning.library_seconds + seconds["fit"]
        params, chosen = pipeline.model.setup.params, tuning.params | self.config.fixed
        return (
            training,
            pipeline,
            {
                "params": {
                    knob: value
                    for knob, value in params.items()
                    if value is not None or knob in chosen
                },
                "rounds": params.get("rounds"),
                "seconds": seconds,
                **_record(tuning),
            },
        )


@dataclass(frozen=True, kw_only=True)
class CellTask(Tuned):
    """Tune and refit on an outer fold's training rows, then predict its test rows."""

    fold: Fold
    importance_rows: int = 0
    label_noise: float = 0.0
    train_size: float = 1.0

    def run(self, data: Dataset) -> Outcome:
        return self.run_on(data, self.fold.of(data))

    def run_on(self, data: Dataset, split: Split) -> Outcome:
        train, test = map(data.take, split)
        train = corrupt_labels(
            shrink(train, self.train_size, self.seed), self.label_noise, self.seed
        )
        training, pipeline, values = self._tune_and_fit(train)
        started = time.perf_counter()
        predictions = pipeline.predict(test.features)
        predicted = time.perf_counter()
        if not np.isfinite(predictions).all():
            raise ValueError("the model predicted values that are not finite")
        values["importance"] = permutation_importance(
            pipeline, test, self.importance_rows, self.seed
        )
        # Out-of-bag rows would have their groups, copies or future in the bag.
        if self.importance_rows and train.times is None and train.n_units > 0.99 * len(train):
            values["out_of_bag"] = out_of_bag_score(pipeline, training, train, self._metric(data))
        seconds = values["seconds"]
        seconds |= {"predict": predicted - started, "explain": time.perf_counter() - predicted}
        seconds["library"] += seconds["predict"] + seconds["explain"]
        return Outcome(
            values | {"n_train": len(train)}, {"test": split[1], "predictions": predictions}
        )


@dataclass(frozen=True, kw_only=True)
class HalvesTask(Task):
    """Refit a cell's tuned model on pairs of disjoint halves of its training rows."""

    fold: Fold
    params: Params
    pairs: int

    def run(self, data: Dataset) -> Outcome:
        train, test = map(data.take, self.fold.of(data))

        def predict(half: Array, seed: int) -> Array:
            training = TrainingSet.of(train.take(np.flatnonzero(half)), self.config, seed)
            return training.fit(self.params).predict(test.features)

        pairs = []
        for pair in range(self.pairs):
            side = deal(train.units, strata(train), 2, seed_for(self.seed, "halves", pair))
            pairs.append([predict(side == k, seed_for(self.seed, pair, k)) for k in (0, 1)])
        return Outcome(arrays={"predictions": np.array(pairs)})


@dataclass(frozen=True, kw_only=True)
class FinalTask(Tuned):
    """Tune and refit on all the training rows: the model that is exported and meets the holdout."""

    interface: Interface

    def run(self, data: Dataset) -> Outcome:
        _, pipeline, values = self._tune_and_fit(data)
        content = Predictor(self.interface, pipeline).to_bytes()
        return Outcome(values, {"model": np.frombuffer(content, np.uint8)})


def _record(tuning: Tuning) -> dict[str, Any]:
    """The trials and the winner's curves, in the metric's own sign."""

    def score(loss: float) -> float | None:
        return -tuning.metric.sign * loss if np.isfinite(loss) else None

    trials = [
        {
            "trial": trial.number,
            "state": "complete" if trial.complete else "pruned",
            "chosen": trial is tuning.winner,
            "params": trial.params,
            "screening_score": score(trial.loss),
            "score": score(trial.curve.loss) if trial.curve and trial.complete else None,
            "rounds": trial.curve.rounds[trial.curve.chosen]
            if trial.curve and trial.complete
            else None,
        }
        for trial in tuning.trials
    ]
    curve = tuning.winner and tuning.winner.curve
    curves = curve and {
        "rounds": curve.rounds,
        "validation": list(map(score, curve.valid)),
        "train": list(map(score, curve.train)),
    }
    return {"tuned_on": tuning.metric.name, "trials": trials, "curves": curves}
