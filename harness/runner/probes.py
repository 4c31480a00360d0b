"""Besides fitting, a cell may spoil its training rows for a sweep, and question its model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.metrics import Metric, squared_metric
from harness.models.pipeline import Pipeline, TrainingSet

_BATCH_CELLS = 5_000_000


def shrink(train: Dataset, size: float, seed: int) -> Dataset:
    """Whole units, up to a share of the rows (size <= 1) or a number of them."""
    n_rows = round(size * len(train)) if size <= 1 else int(size)
    if n_rows >= len(train):
        return train
    units = pd.factorize(train.units)[0]
    shuffled = np.random.default_rng(seed).permutation(units.max() + 1)[units]
    return train.take(np.flatnonzero(shuffled <= np.sort(shuffled)[max(n_rows - 1, 0)]))


def corrupt_labels(train: Dataset, share: float, seed: int) -> Dataset:
    """A class becomes another at random; a number is thrown ten standard deviations about."""
    if not share:
        return train
    rng, n_classes = np.random.default_rng([seed, 1]), len(train.labels)
    hit = rng.random(len(train)) < share
    wrong: Array
    if n_classes:
        wrong = (train.y + rng.integers(1, n_classes, len(train))) % n_classes
    else:
        wrong = train.y + rng.normal(0, 10 * train.y.std(), len(train))
    return replace(train, y=np.where(hit, wrong, train.y))


def permutation_importance(
    pipeline: Pipeline, test: Dataset, n_rows: int, seed: int
) -> dict[str, float]:
    """How much the squared error (Brier score) of test rows rises when a feature is shuffled."""
    if not n_rows:
        return {}
    rng, metric = np.random.default_rng(seed), squared_metric(test.task)
    test = test.take(rng.permutation(len(test))[:n_rows])
    rows, names = np.arange(len(test)), [None, *test.features]
    step, losses = max(1, _BATCH_CELLS // test.features.size), []
    for first in range(0, len(names), step):  # few large predictions beat many small ones
        batch = names[first : first + step]
        stacked = {
            name: column.array.take(np.concatenate([np.roll(rows, name == b) for b in batch]))
            for name, column in test.features.items()
        }
        for predictions in np.split(pipeline.predict(pd.DataFrame(stacked)), len(batch)):
            losses.append(metric(test.y, predictions, test.weights))
    return {name: loss - losses[0] for name, loss in zip(test.features, losses[1:], strict=True)}


def out_of_bag_score(
    pipeline: Pipeline, training: TrainingSet, train: Dataset, metric: Metric
) -> float | None:
    output = pipeline.model.out_of_bag(training.sample)
    if output is None:
        return None
    known = ~np.isnan(output.reshape(len(output), -1)[:, 0])
    return metric(
        train.y[known], pipeline.preprocessing.restore(output[known]), train.weights_of(known)
    )
