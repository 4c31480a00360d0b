"""Which rows a model trains on and is tested on, as a recipe that is far smaller than the rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.folds import deal, make_folds, strata


@dataclass(frozen=True)
class OuterFold:
    n_folds: int
    seed: int
    index: int

    def of(self, data: Dataset) -> tuple[Dataset, Dataset]:
        train, test = make_folds(data, self.n_folds, self.seed)[self.index]
        return data.take(train), data.take(test)


@dataclass(frozen=True)
class Half:
    """One side of a random split into disjoint halves."""

    seed: int
    side: int

    def of(self, train: Dataset) -> Dataset:
        sides = deal(train.units, strata(train), 2, self.seed)
        return train.take(np.flatnonzero(sides == self.side))


@dataclass(frozen=True)
class Selection:
    data: str  # a fingerprint
    fold: OuterFold | None = None  # None to train on every row
    half: Half | None = None
    train_size: float = 1.0
    label_noise: float = 0.0

    def of(self, data: Dataset, seed: int) -> tuple[Dataset, Dataset | None]:
        """The training rows, and the test rows."""
        train, test = self.fold.of(data) if self.fold else (data, None)
        train = self.half.of(train) if self.half else train
        return _corrupt_labels(_shrink(train, self.train_size, seed), self.label_noise, seed), test


def _shrink(train: Dataset, size: float, seed: int) -> Dataset:
    """Whole units, up to a share of the rows (size <= 1) or a number of them."""
    n_rows = round(size * len(train)) if size <= 1 else int(size)
    if n_rows >= len(train):
        return train
    units = pd.factorize(train.units)[0]
    shuffled = np.random.default_rng(seed).permutation(units.max() + 1)[units]
    return train.take(np.flatnonzero(shuffled <= np.sort(shuffled)[max(n_rows - 1, 0)]))


def _corrupt_labels(train: Dataset, share: float, seed: int) -> Dataset:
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
