"""One encoding for every model, learned from training rows, so that it cannot decide a verdict."""

import sys
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.folds import deal, strata
from harness.metrics import as_numbers
from harness.models.units import feature_units
from harness.text import label_key

MAX_ONE_HOT = 12
LARGEST = 1e30  # stands in for infinity; libraries work in float32
POLICY = f"one-hot up to {MAX_ONE_HOT} levels, else cross-fitted target means"
_CROSS_FOLDS = 5


@dataclass(frozen=True)
class NumberCode:
    name: str
    fill: float  # for missing values; NaN where training saw some, and models learn their meaning
    offset: float = 0.0  # models see (value - offset) / scale
    scale: float = 1.0

    @property
    def is_plain(self) -> bool:
        return (self.offset, self.scale) == (0, 1)

    @property
    def outputs(self) -> list[str]:
        return [self.name]

    def apply(self, column: pd.Series) -> Array:
        values = column.to_numpy(float)
        values = np.where(np.isnan(values), self.fill, values)
        with np.errstate(over="ignore"):
            return np.clip((values - self.offset) / self.scale, -LARGEST, LARGEST)[:, None]


@dataclass(frozen=True)
class CategoryCode:
    name: str
    levels: list[str]  # as spelt in training; missing is the level ""
    table: Array  # a row for each level, and a last one for unseen levels
    outputs: list[str]

    def apply(self, column: pd.Series) -> Array:
        return np.asarray(self.table[level_numbers(column, self.levels)])


Code = NumberCode | CategoryCode


def encode(codes: list[Code], features: pd.DataFrame) -> Array:
    return _side_by_side([code.apply(features[code.name]).astype(np.float32) for code in codes])


def learn_codes(data: Dataset, seed: int) -> tuple[list[Code], Array]:
    """The codes, and the training rows encoded such that none sees its own target."""
    codes: list[Code] = []
    blocks = []
    for name, column in data.features.items():
        code: Code
        block = None
        if column.dtype != "category":
            code = _number_code(name, column)
        elif len(levels := _levels(column)) <= MAX_ONE_HOT:
            code = _one_hot(name, levels)
        else:
            code, block = _target_means(name, levels, level_numbers(column, levels), data, seed)
        codes.append(code)
        blocks.append((code.apply(column) if block is None else block).astype(np.float32))
    return codes, _side_by_side(blocks)


def _side_by_side(blocks: list[Array]) -> Array:
    return np.ascontiguousarray(np.concatenate([block.T for block in blocks]).T)


def _number_code(name: str, column: pd.Series) -> NumberCode | CategoryCode:
    values = column.to_numpy(float)
    absent = np.isnan(values)
    if absent.all():
        return CategoryCode(name, [], np.zeros((1, 1)), [name])  # nothing to learn: always 0
    offset, scale = feature_units(values)
    bound = min(LARGEST * scale, sys.float_info.max)
    fill = np.nan if absent.any() else float(np.median(values.clip(offset - bound, offset + bound)))
    return NumberCode(name, fill, offset, scale)


def _levels(column: pd.Series) -> list[str]:
    names = [*column.cat.categories, ""]
    return [names[code] for code in np.unique(column.cat.codes)]


def level_numbers(column: pd.Series, levels: list[str]) -> Array:
    """Each row's level, by its exact spelling or else by its key; len(levels) if it has none."""
    if not levels:  # a column of numbers that was empty in training
        return np.zeros(len(column), np.intp)
    exact, by_key = {level: number for number, level in enumerate(levels)}, unique_keys(levels)
    known = [
        exact[name] if name in exact else by_key.get(label_key(name), len(levels))
        for name in [*column.cat.categories, ""]
    ]
    return np.asarray(np.array(known)[column.cat.codes])


def unique_keys(levels: list[str]) -> dict[str, int]:
    """The levels' numbers by `label_key`, without the keys that several share, as AA and Aa do."""
    keys = [label_key(level) for level in levels]
    counts = Counter(keys)
    return {key: number for number, key in enumerate(keys) if counts[key] == 1}


def _one_hot(name: str, levels: list[str]) -> CategoryCode:
    skipped = int(len(levels) == 2)  # the second column would mirror the first
    table = np.eye(len(levels) + 1, len(levels))[:, skipped:]
    return CategoryCode(name, levels, table, [f"{name}={level}" for level in levels[skipped:]])


def _target_means(
    name: str, levels: list[str], numbers: Array, data: Dataset, seed: int
) -> tuple[CategoryCode, Array]:
    """Each level's standardised mean target, shrunk by how much of its spread is chance."""
    shape = (len(data), len(data.labels)) if data.labels else len(data)
    targets = as_numbers(data.y, np.empty(shape))[0]
    weights = data.weights_or_ones / data.weights_or_ones.mean()
    targets = targets - np.average(targets, axis=0, weights=weights)
    spread = np.sqrt(np.average(targets**2, axis=0, weights=weights))
    targets = targets / np.where(spread > 0, spread, 1)

    def totals(used: Array) -> tuple[Array, Array]:
        sums = [np.bincount(numbers, used * column, len(levels) + 1) for column in targets.T]
        return np.column_stack(sums), np.bincount(numbers, used, len(levels) + 1)[:, None]

    sums, counts = totals(weights)
    # By chance alone this is chi-squared. Within two standard errors of that, the column is noise.
    between, chance = (sums[:-1] ** 2 / counts[:-1]).sum(axis=0), len(levels) - 1
    useful = between > chance + 2 * np.sqrt(2 * chance)
    signal = np.clip((between - chance) / len(data), 1e-9, 0.99)
    prior_rows = np.where(useful, (1 - signal) / signal, np.inf)

    folds = deal(data.units, strata(data), _CROSS_FOLDS, seed)
    block = np.empty(targets.shape)
    for fold in range(_CROSS_FOLDS):
        other_sums, other_counts = totals(weights * (folds != fold))
        block[folds == fold] = (other_sums / (other_counts + prior_rows))[numbers[folds == fold]]
    outputs = [f"{name} (mean {index})" for index in range(targets.shape[1])]
    return CategoryCode(name, levels, sums / (counts + prior_rows), outputs), block
