"""How a dataset's rows were tested, as far as an interval needs to know."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array

_NEIGHBOURING_PERIODS = 0.2  # resemble each other, so their spread understates drift


@dataclass(frozen=True, eq=False)
class Design:
    """The first three fields have one entry for each fold."""

    tests: Sequence[Array]  # positions of its test rows
    n_train: Sequence[int]
    repeats: Sequence[int]  # the repeat that it belongs to, from 0
    units: Array  # by row: rows with one number are not independent
    ordered: bool = False  # the folds run forward in time

    @classmethod
    def holdout(cls, units: Array) -> Self:
        """One test of models that are already fitted, so no training rows vary."""
        return cls([np.arange(len(units))], [0], [0], units)

    @property
    def is_holdout(self) -> bool:
        return not any(self.n_train)

    @property
    def n_repeats(self) -> int:
        return max(self.repeats) + 1

    @property
    def n_folds(self) -> int:
        """In one repeat."""
        return len(self.tests) // self.n_repeats

    @cached_property
    def n_units(self) -> int:
        return len(pd.unique(self.units))

    @cached_property
    def shared(self) -> float:
        """The share of the folds' variance that more of them cannot average away.

        Nadeau and Bengio's term for shared training rows is too small for few groups and for drift.
        """
        overlap = sum(map(len, self.tests)) / sum(self.n_train)
        few_groups = 1 / self.n_units - 1 / len(self.units)
        return overlap + few_groups + _NEIGHBOURING_PERIODS * self.ordered
