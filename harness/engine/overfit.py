"""A fold's model scored on rows that it was trained on, to set beside its held-out score."""

from dataclasses import dataclass

import numpy as np

from harness.data.dataset import Dataset
from harness.engine.task import ResultOf, Task
from harness.engine.training import Fit

_ROWS = 1000


@dataclass(frozen=True)
class TrainingScore:
    score: float


@dataclass(frozen=True, eq=False)
class ScoreTrainingRows(Task[TrainingScore]):
    stores = TrainingScore

    fit: Fit

    def run(self, data: Dataset, result_of: ResultOf) -> TrainingScore:
        train = result_of(self.fit.encode).train
        rows = train.take(
            np.random.default_rng(self.fit.encode.seed).permutation(len(train))[:_ROWS]
        )
        predictions = result_of(self.fit).pipeline.predict(rows.features)
        return TrainingScore(
            self.fit.tune.inner.metric_for(data)(rows.y, predictions, rows.weights)
        )
