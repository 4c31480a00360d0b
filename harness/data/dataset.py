"""Data that is ready to learn from."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.seeds import digest
from harness.spec.schema import TaskType


@dataclass(frozen=True, eq=False)
class Dataset:
    task: TaskType
    features: pd.DataFrame  # float64 and category columns
    y: Array  # float64; a class is its index in `labels`, and the positive class is 1
    labels: tuple[str, ...]
    weights: Array | None
    units: Array  # rows with one number share a fold: a group, or copies of a row
    times: Array | None
    gap: float  # between the last training time and the first test time
    rows: Array  # positions in the source, counted from 0

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def weights_or_ones(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    def weights_of(self, positions: Array) -> Array | None:
        return None if self.weights is None else self.weights[positions]

    def take(self, positions: Array) -> Self:
        return replace(
            self,
            features=self.features.iloc[positions].reset_index(drop=True),
            y=self.y[positions],
            weights=self.weights_of(positions),
            units=self.units[positions],
            times=None if self.times is None else self.times[positions],
            rows=self.rows[positions],
        )

    @cached_property
    def n_units(self) -> int:
        return len(pd.unique(self.units))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that can change a fit."""
        arrays = {"y": self.y, "weights": self.weights, "times": self.times}
        others = pd.DataFrame({"units": pd.factorize(self.units)[0], **arrays})
        labels = len(self.labels)
        return digest(self.task, labels, self.gap, hash_frame(self.features), hash_frame(others))


def hash_frame(frame: pd.DataFrame) -> str:
    rows = np.asarray(pd.util.hash_pandas_object(frame, index=False))
    return digest(list(frame.columns), hashlib.sha256(rows.tobytes()).hexdigest())
