"""Questions put to a fold's fitted model. A change to one of them retunes nothing."""

import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset
from harness.engine.neighbours import neighbours_means
from harness.engine.task import ResultOf, Task
from harness.engine.training import Encoded, Fit
from harness.explain.effects import Effects, shares
from harness.explain.shapley import (
    MOST_FEATURES,
    WALKS,
    PredictHybrids,
    contributions,
    of_matrix,
    of_table,
)
from harness.explain.smoothing import Blur, blur
from harness.metrics import as_numbers
from harness.models.pipeline import Pipeline
from harness.models.random_forest import RandomForest

# By default a fold's model makes the fewest predictions, and more for each further training row.
# On a small table, the fixed costs of explaining leave no room for more.
_FEWEST_PREDICTIONS, _PREDICTIONS_PER_ROW, _MOST_PREDICTIONS = 5000, 4, 160_000


@dataclass(frozen=True)
class Probed:
    effects: Effects
    out_of_bag: float | None  # a score, where the model has one
    seconds: float
    blur: Blur | None  # of a forest


@dataclass(frozen=True, eq=False)
class Probe(Task[Probed]):
    stores = Probed

    fit: Fit
    importance_rows: int | None

    def run(self, data: Dataset, result_of: ResultOf) -> Probed:
        pipeline, encoded = result_of(self.fit).pipeline, result_of(self.fit.encode)
        train, test, started = encoded.train, encoded.test, time.perf_counter()
        assert test is not None
        n_rows = self.importance_rows or _affordable_rows(train)
        effects = _effects(pipeline, test, data, n_rows, self.fit.encode.seed)
        # Out-of-bag rows would have their groups, copies or future in the bag.
        independent = train.times is None and train.n_units > 0.99 * len(train)
        output = pipeline.model.out_of_bag(encoded.training.sample) if independent else None
        score = None
        if output is not None:
            known = ~np.isnan(output.reshape(len(output), -1)[:, 0])
            predictions = pipeline.preprocessing.restore(output[known])
            metric = self.fit.tune.inner.metric_for(data)
            score = metric(train.y[known], predictions, train.weights_of(known))
        blurred = _blur(pipeline, encoded, list(shares([effects])), self.fit.encode.seed)
        return Probed(effects, score, time.perf_counter() - started, blurred)


def _blur(pipeline: Pipeline, encoded: Encoded, drivers: list[str], seed: int) -> Blur | None:
    train, test, forest = encoded.train, encoded.test, pipeline.model
    if not isinstance(forest, RandomForest) or test is None or not drivers:
        return None
    matrices = encoded.training.sample.X, pipeline.preprocessing.matrix(test.features)
    features = pd.concat([train.features[drivers], test.features[drivers]])
    shape = (len(train), len(train.labels)) if train.labels else len(train)
    targets = as_numbers(train.y, np.empty(shape))[0]
    of_neighbours = partial(neighbours_means, forest, *matrices)
    return blur(features, targets, train.weights_or_ones, bool(train.labels), of_neighbours, seed)


def _affordable_rows(train: Dataset) -> int:
    further = _PREDICTIONS_PER_ROW * max(len(train) - _FEWEST_PREDICTIONS, 0)
    predictions = min(_FEWEST_PREDICTIONS + further, _MOST_PREDICTIONS)
    return int(predictions // (WALKS * (min(train.features.shape[1], MOST_FEATURES) + 1)))


def _effects(pipeline: Pipeline, test: Dataset, data: Dataset, n_rows: int, seed: int) -> Effects:
    rows = np.random.default_rng(seed).permutation(len(test))[:n_rows]
    names, weights = list(test.features), test.weights_or_ones
    found = contributions(_hybrids(pipeline, test.features), names, weights, rows, seed + 1)
    return Effects.of(found, test.features.iloc[rows], weights[rows], data.features)


def _hybrids(pipeline: Pipeline, features: pd.DataFrame) -> PredictHybrids:
    """Rows are encoded once, before they are mixed: on wide data that is most of the work."""
    preprocessing = pipeline.preprocessing
    if preprocessing.codes is None:
        return of_table(pipeline.predict, features)
    encoded = replace(pipeline, preprocessing=replace(preprocessing, codes=None))
    widths = [len(code.outputs) for code in preprocessing.codes]
    return of_matrix(encoded.predict, preprocessing.matrix(features), widths)
