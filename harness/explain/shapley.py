"""Each feature's contribution to a row's prediction, as a sampled Shapley value.

A walk starts at a reference row and takes on the row's own values, one feature at a time in random
order. A feature's contribution is the mean step that it causes. That estimates what interventional
TreeSHAP computes, but for any model, in the user's columns, and at a cost that can be capped.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.explain.link import as_columns

# Predicts hybrids of pairs of rows. It is given each pair's start and end (n_pairs,), and which
# features come from the end: (n_pairs, n_hybrids, n_features).
PredictHybrids = Callable[[Array, Array, Array], Array]

MOST_FEATURES = 32  # any others take one step together
WALKS = 4  # for each row
_SCREENING_WALKS, _SCREENING_STEPS, _SCREENED_OUT = 120, 12, 0.75
_BATCH_VALUES = 5_000_000


@dataclass(frozen=True, eq=False)
class Contributions:
    features: list[str]
    values: Array  # (n_rows, n_features + 1, n_outputs); last come all other features together


def contributions(
    predict: PredictHybrids, features: list[str], weights: Array, rows: Array, seed: int
) -> Contributions:
    """Of some rows, against references that are drawn from all rows by their `weights`."""
    walker = _Walker(predict, len(features), weights / weights.sum(), np.random.default_rng(seed))
    chosen = np.arange(len(features))
    while len(chosen) > MOST_FEATURES:
        chosen = walker.screen(chosen)
    n_steps, ends = len(chosen) + (len(chosen) < len(features)), np.repeat(rows, WALKS)
    orders = walker.rng.permuted(np.tile(np.arange(n_steps), (len(ends), 1)), axis=1)
    turns = np.repeat(orders[:, -1:], len(features), axis=1)
    turns[:, chosen] = orders[:, : len(chosen)]
    steps = np.take_along_axis(walker.walk(ends, turns, n_steps), orders[:, :, None], axis=1)
    values = np.zeros((len(rows), len(chosen) + 1, steps.shape[2]))
    values[:, :n_steps] = steps.reshape(len(rows), WALKS, n_steps, -1).mean(axis=1)
    return Contributions([features[index] for index in chosen], values)


@dataclass(frozen=True)
class _Walker:
    predict: PredictHybrids
    n_features: int
    chances: Array
    rng: np.random.Generator

    def screen(self, columns: Array) -> Array:
        """Group testing: a feature matters if the steps that it shares with others are large."""
        ends = self.rng.choice(len(self.chances), _SCREENING_WALKS, p=self.chances)
        turns = np.full((len(ends), self.n_features), -1)
        turns[:, columns] = self.rng.integers(_SCREENING_STEPS, size=(len(ends), len(columns)))
        sizes = np.sqrt(np.abs(self.walk(ends, turns, _SCREENING_STEPS)).sum(axis=2))
        scores = np.take_along_axis(sizes, turns[:, columns], axis=1).mean(axis=0)
        n_kept = max(MOST_FEATURES, math.floor(len(columns) * (1 - _SCREENED_OUT)))
        return np.sort(columns[np.argsort(-scores, kind="stable")[:n_kept]])

    def walk(self, ends: Array, turns: Array, n_steps: int) -> Array:
        """Each step's change of prediction. `turns` (n_walks, n_columns) is when a column moves."""
        starts = self.rng.choice(len(self.chances), len(ends), p=self.chances)
        n_batches = min(len(ends), math.ceil(turns.size * (n_steps + 1) / _BATCH_VALUES))
        stops, changes = np.arange(n_steps + 1), []
        for batch in np.array_split(np.arange(len(ends)), n_batches):
            moved = turns[batch, None, :] < stops[:, None]
            outputs = as_columns(self.predict(starts[batch], ends[batch], moved))
            changes.append(np.diff(outputs.reshape(len(batch), n_steps + 1, -1), axis=1))
        return np.concatenate(changes)


def of_matrix(predict: Callable[[Array], Array], X: Array, widths: list[int]) -> PredictHybrids:
    """For encoded rows, in which each feature takes up `widths` columns."""

    def hybrids(starts: Array, ends: Array, moved: Array) -> Array:
        mixed = np.where(moved.repeat(widths, axis=2), X[ends, None], X[starts, None])
        return predict(mixed.reshape(-1, X.shape[1]))

    return hybrids


def of_table(predict: Callable[[pd.DataFrame], Array], table: pd.DataFrame) -> PredictHybrids:
    def hybrids(starts: Array, ends: Array, moved: Array) -> Array:
        sources = np.where(moved, ends[:, None, None], starts[:, None, None])
        columns = zip(table.items(), sources.reshape(-1, table.shape[1]).T, strict=True)
        return predict(pd.DataFrame({name: own.array.take(rows) for (name, own), rows in columns}))

    return hybrids
