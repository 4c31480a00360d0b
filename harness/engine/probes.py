"""Questions put to a fold's fitted model. A change to one of them retunes nothing."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset
from harness.engine.task import ResultOf, Task
from harness.engine.training import Fit
from harness.metrics import squared_metric
from harness.models.pipeline import Pipeline

_BATCH_VALUES = 5_000_000


@dataclass(frozen=True)
class Probed:
    importance: dict[str, float]
    out_of_bag: float | None  # a score, where the model has one
    seconds: float


@dataclass(frozen=True, eq=False)
class Probe(Task[Probed]):
    stores = Probed

    fit: Fit
    importance_rows: int

    def run(self, data: Dataset, result_of: ResultOf) -> Probed:
        pipeline, encoded = result_of(self.fit).pipeline, result_of(self.fit.encode)
        train, test, started = encoded.train, encoded.test, time.perf_counter()
        assert test is not None
        importance = _importance(pipeline, test, self.importance_rows, self.fit.encode.seed)
        # Out-of-bag rows would have their groups, copies or future in the bag.
        independent = train.times is None and train.n_units > 0.99 * len(train)
        output = pipeline.model.out_of_bag(encoded.training.sample) if independent else None
        score = None
        if output is not None:
            known = ~np.isnan(output.reshape(len(output), -1)[:, 0])
            predictions = pipeline.preprocessing.restore(output[known])
            metric = self.fit.tune.metric_for(data)
            score = metric(train.y[known], predictions, train.weights_of(known))
        return Probed(importance, score, time.perf_counter() - started)


def _importance(pipeline: Pipeline, test: Dataset, n_rows: int, seed: int) -> dict[str, float]:
    """How much the squared error (Brier score) of test rows rises when a feature is shuffled."""
    rng, metric = np.random.default_rng(seed), squared_metric(test.task)
    test = test.take(rng.permutation(len(test))[:n_rows])
    rows, names = np.arange(len(test)), [None, *test.features]
    step, losses = max(1, _BATCH_VALUES // test.features.size), []
    for first in range(0, len(names), step):  # few large predictions beat many small ones
        batch = names[first : first + step]
        stacked = {
            name: column.array.take(np.concatenate([np.roll(rows, name == b) for b in batch]))
            for name, column in test.features.items()
        }
        for predictions in np.split(pipeline.predict(pd.DataFrame(stacked)), len(batch)):
            losses.append(metric(test.y, predictions, test.weights))
    return {name: loss - losses[0] for name, loss in zip(test.features, losses[1:], strict=True)}
